'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const timers = require('node:timers/promises');
const {
  built,
  get,
  isQuick,
  least,
  nodes,
  peer,
  pm2,
  residentMegabytes,
  run,
  timed,
  until,
  withServer,
  wrk,
} = require('../tools');

const WORKERS = 2;

/** `measure` is also given the supervisor's `command`, and the `pid` of its process. */
function supervisors(node, measure, { workers = WORKERS, withNode = true, withLimit = false } = {}) {
  const under = (start, more, env) =>
    withServer([...start, peer('app.js')], { workers, env }, (server) => measure({ ...server, ...more() }));
  const own = [node, peer('primary.js')];
  return {
    Brood: () =>
      under([built('brood'), 'cluster', '-w', workers, '--node', node], () => ({ command: [built('brood')] })),
    pm2() {
      const command = pm2(node);
      const daemon = () => ({
        command,
        pid: Number(fs.readFileSync(path.join(process.env.PM2_HOME, 'pm2.pid'), 'utf8')),
      });
      return under(['sh', '-c', '"$@" && exec sleep 600', 'sh', ...command, 'start', '-i', workers], daemon);
    },
    ...(withNode && { "Node's cluster": () => under(own, () => ({})) }),
    ...(withLimit && {
      "limit: Node's unbalanced policy": () => under(own, () => ({}), { NODE_CLUSTER_SCHED_POLICY: 'none' }),
    }),
  };
}

const oneShotLoad = (port, seconds) =>
  wrk(`http://127.0.0.1:${port}/`, seconds, ['--connections', '32', '--header', 'Connection: close']);

async function connectionRate({ port }) {
  await oneShotLoad(port, isQuick ? 2 : 1);
  const { rate } = await oneShotLoad(port, 2);
  const served = new Map();
  for (let tries = 0; served.size < WORKERS && tries < 100; tries++) {
    const answers = await Promise.all(Array.from({ length: 8 }, () => get(port, '/served')));
    for (const answer of answers) served.set(...answer.split(' ').map(Number));
  }
  const even = [...served.values()].reduce((sum, count) => sum + count) / WORKERS;
  return { value: rate, '% off an even share': (Math.max(...served.values()) / even - 1) * 100 };
}

async function waitsBehindBlockedWorker({ port }) {
  const blocked = get(port, '/block');
  await timers.setTimeout(20);
  const pending = [];
  for (let count = 0; count < 200; count++) {
    const start = performance.now();
    pending.push(get(port, '/').then(() => performance.now() - start));
    await timers.setTimeout(3);
  }
  const waits = await Promise.all(pending);
  await blocked;
  return { value: waits.filter((wait) => wait > 100).length, 'longest ms': Math.max(...waits) };
}

async function memoryAfterLoad({ port, pid }) {
  await timers.setTimeout(1100); // Until the app counts as up.
  await oneShotLoad(port, 1);
  return {
    value: residentMegabytes(pid),
    peak: residentMegabytes(pid, 'VmHWM'),
    private: residentMegabytes(pid, 'RssAnon'),
  };
}

async function statusTime({ command }) {
  const { seconds, output } = await timed([...command, 'status']);
  assert.match(String(output), /app/);
  return seconds * 1000;
}

async function failuresOverReloads({ port, command: [program, ...words] }) {
  const counts = { value: 0, 'of requests': 0 };
  let isLoading = true;
  const client = async () => {
    const agent = new http.Agent({ keepAlive: true });
    for (; isLoading && counts['of requests'] < 1e7; counts['of requests']++)
      await get(port, '/', agent).catch(() => counts.value++);
    agent.destroy();
  };
  const clients = Array.from({ length: 20 }, client);
  for (let count = 0; count < 10; count++) await run(program, [...words, 'reload', 'app']);
  isLoading = false;
  await Promise.all(clients);
  return counts;
}

async function timeFromCrashToServing({ port, pids: [worker] }) {
  await timers.setTimeout(1500); // Both hold back a worker that dies young.
  const began = performance.now();
  process.kill(worker, 'SIGKILL');
  await until(() =>
    Promise.race([get(port, '/pid'), timers.setTimeout(5, worker)]).then(
      (pid) => Number(pid) !== worker,
      () => false,
    ),
  );
  return performance.now() - began;
}

function logLines(start) {
  return async () => {
    const log = path.join(fs.mkdtempSync(path.join(process.env.BROOD_HOME, 'log-')), 'out.log');
    const ending = Buffer.alloc(14);
    const hasEnded = () => {
      const size = fs.statSync(log, { throwIfNoEntry: false })?.size ?? 0;
      if (size < ending.length) return false;
      const file = fs.openSync(log);
      fs.readSync(file, ending, 0, ending.length, size - ending.length);
      fs.closeSync(file);
      return String(ending) === 'the last line\n';
    };
    const [program, ...words] = start(log);
    const began = performance.now();
    await run(program, [...words, peer('chatter.js')], { env: { ...process.env, LINES: 1e6 } });
    await until(hasEnded);
    const seconds = (performance.now() - began) / 1000;
    assert.equal(Number(await run('grep', ['--count', 'GET /orders', log])), 1e6);
    return seconds;
  };
}

module.exports = [
  ...Object.entries(nodes).map(([version, node], index, all) => ({
    name: `connections-${version.split(' ')[1]}`,
    title: `new connections/s, one app on ${WORKERS} workers of ${version}`,
    contenders: supervisors(node, connectionRate, { withLimit: true }),
    long: index < all.length - 1,
    alsoRan: /pm2|limit/,
    targets: (rate, details) => [
      {
        what: 'times the best peer',
        value: rate.Brood / Math.max(rate["Node's cluster"], rate.pm2 ?? 0),
        atLeast: 2,
        chart: `New connections, ${version}`,
      },
      { what: '% off an even share', value: details.Brood['% off an even share'], atMost: 10 },
    ],
  })),
  {
    name: 'blocked',
    title: 'of 200 new connections, those that wait over 100 ms while one worker is blocked for 1 s',
    contenders: supervisors(process.execPath, waitsBehindBlockedWorker),
    alsoRan: /pm2|Node/,
    targets: (late) => [{ what: 'late', value: late.Brood, atMost: 0 }],
  },
  {
    name: 'memory',
    title: "the supervisor's resident MB, after load",
    contenders: supervisors(process.execPath, memoryAfterLoad),
    alsoRan: /pm2|Node/,
    targets: (megabytes, details) => [
      { what: 'peak MB', value: details.Brood.peak, atMost: 10 },
      { what: 'private MB', value: details.Brood.private, atMost: 1.5 },
    ],
  },
  {
    name: 'status',
    title: 'ms for the `status` command',
    contenders: supervisors(process.execPath, statusTime, { withNode: false }),
    targets: (time) => [{ what: 'times pm2', value: time.pm2 / time.Brood, atLeast: 20, chart: 'The status command' }],
  },
  {
    name: 'reload',
    title: 'requests that fail over ten reloads, under 20 keep-alive clients',
    contenders: supervisors(process.execPath, failuresOverReloads, { withNode: false }),
    long: true,
    targets: (failed) => [{ what: 'failed', value: failed.Brood, atMost: 0 }],
  },
  {
    name: 'crash',
    title: 'ms from killing the only worker to an answer from its replacement',
    contenders: supervisors(process.execPath, timeFromCrashToServing, { workers: 1, withNode: false }),
    long: true,
    targets: (time) => [{ what: 'times pm2', value: time.pm2 / time.Brood, atLeast: 1 }],
  },
  {
    name: 'logs',
    title: 'seconds to start an app and pass its million lines to a file',
    contenders: {
      Brood: logLines((log) => [
        built('brood'),
        'cluster',
        '-w1',
        '--detach',
        '--plain',
        '--min-uptime',
        '1ms',
        '--log',
        log,
        '--log-max-size',
        '1G',
      ]),
      pm2: logLines((log) => [...pm2(process.execPath), 'start', '--output', log]),
    },
    long: true,
    targets: (time) => [{ what: 'times pm2', value: least(time, 'pm2') / time.Brood, atLeast: 1 }],
  },
];
