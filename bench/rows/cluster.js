'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const timers = require('node:timers/promises');
const { atMost, times } = require('../figures');
const {
  built,
  get,
  node,
  only,
  peer,
  pm2,
  residentMegabytes,
  run,
  timed,
  underLoad,
  until,
  withServer,
} = require('../tools');

const WORKERS = 2;

/** `measure` is also given the supervisor's `command`, and the `pid` of its process. */
function supervisors(measure, workers = WORKERS) {
  const under = (start, more, env) =>
    withServer(
      () => [...start, peer('app.js')],
      { workers, env },
      (server) => measure({ ...server, ...more?.() }),
    );
  const own = [node, peer('primary.js')];
  return {
    Brood: () =>
      under([built('brood'), 'cluster', '-w', workers, '--node', node], () => ({ command: [built('brood')] })),
    pm2() {
      const command = pm2();
      const daemon = () => ({
        command,
        pid: Number(fs.readFileSync(path.join(process.env.PM2_HOME, 'pm2.pid'), 'utf8')),
      });
      return under(['sh', '-c', '"$@" && exec sleep 600', 'sh', ...command, 'start', '-i', workers], daemon);
    },
    "Node's cluster": () => under(own),
    "limit: Node's unbalanced policy": () => under(own, undefined, { NODE_CLUSTER_SCHED_POLICY: 'none' }),
  };
}

const besidePm2 = (measure, workers) => only(supervisors(measure, workers), 'Brood', 'pm2');
const besideBoth = (measure) => only(supervisors(measure), 'Brood', 'pm2', "Node's cluster");

const oneShotLoad = (port) =>
  underLoad(`http://127.0.0.1:${port}/`, [], ['--connections', '32', '--header', 'Connection: close']);

async function connectionRate({ port }) {
  const { value: rate } = await oneShotLoad(port);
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
  return { value: Math.max(...waits), 'over 100 ms': waits.filter((wait) => wait > 100).length };
}

async function memoryAfterLoad({ port, pid }) {
  await oneShotLoad(port);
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

const logOptions = ['--plain', '--min-uptime', '1ms', '--log-max-size', '1G'];

module.exports = [
  {
    name: 'connections',
    work: 'New connections/s to an app with 2 workers',
    contenders: supervisors(connectionRate),
    targets: [times(0.95, 'limit'), atMost(10, '% off an even share')],
    chart: 'New connections to a Node app',
    busy: true,
  },
  {
    name: 'blocked',
    work: 'Longest wait of 200 new connections while one worker is blocked for 1 s, ms',
    lessIsBetter: true,
    contenders: besideBoth(waitsBehindBlockedWorker),
    targets: [atMost(0, 'over 100 ms')],
  },
  {
    name: 'memory',
    work: "The supervisor's memory after load, MB",
    lessIsBetter: true,
    contenders: besideBoth(memoryAfterLoad),
    targets: [atMost(10, 'peak'), atMost(1.5, 'private')],
    rounds: 1,
  },
  {
    name: 'status',
    work: 'The `status` command, ms',
    lessIsBetter: true,
    contenders: besidePm2(statusTime),
    targets: [times(20)],
  },
  {
    name: 'reload',
    work: 'Requests that fail over ten reloads, with 20 keep-alive clients',
    lessIsBetter: true,
    contenders: besidePm2(failuresOverReloads),
    targets: [atMost(0)],
    rounds: 1,
  },
  {
    name: 'crash',
    work: 'From killing the only worker to the next answer, ms',
    lessIsBetter: true,
    contenders: besidePm2(timeFromCrashToServing, 1),
    targets: [times(1)],
  },
  {
    name: 'logs',
    work: 'Starting an app and logging its million lines, s',
    lessIsBetter: true,
    contenders: {
      Brood: logLines((log) => [
        built('brood'),
        'cluster',
        '-w1',
        '--node',
        node,
        '--detach',
        ...logOptions,
        '--log',
        log,
      ]),
      pm2: logLines((log) => [...pm2(), 'start', '--output', log]),
    },
    targets: [times(1)],
  },
];
