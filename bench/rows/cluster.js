'use strict';
const timers = require('node:timers/promises');
const { built, get, nodes, peer, residentMegabytes, withServer, wrk } = require('../tools');

const WORKERS = 2;

function supervisors(node, measure, { withLimit = false } = {}) {
  const under = (command, env) => () => withServer([...command, peer('app.js')], { workers: WORKERS, env }, measure);
  const own = [node, peer('primary.js')];
  return {
    Brood: under([built('brood'), 'cluster', '-w', String(WORKERS), '--node', node]),
    "Node's cluster": under(own),
    ...(withLimit && { "limit: Node's unbalanced policy": under(own, { NODE_CLUSTER_SCHED_POLICY: 'none' }) }),
  };
}

const oneShotLoad = (port, seconds) => wrk(`http://127.0.0.1:${port}/`, seconds, ['--connections', '32', '--header', 'Connection: close']);

async function connectionRate({ port }) {
  await oneShotLoad(port, 1);
  const { rate } = await oneShotLoad(port, 3);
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
  await oneShotLoad(port, 1);
  return residentMegabytes(pid);
}

module.exports = [
  ...Object.entries(nodes).map(([version, node]) => ({
    name: 'connections',
    title: `new connections/s, one app on ${WORKERS} workers of ${version}`,
    contenders: supervisors(node, connectionRate, { withLimit: true }),
    targets: (rate, details) => [
      { what: "times Node's cluster", value: rate.Brood / rate["Node's cluster"], atLeast: 2 },
      { what: '% off an even share', value: details.Brood['% off an even share'], atMost: 10 },
    ],
  })),
  {
    name: 'blocked',
    title: 'of 200 new connections, those that wait over 100 ms while one worker is blocked for 1 s',
    contenders: supervisors(process.execPath, waitsBehindBlockedWorker),
    targets: (late) => [{ what: 'late connections', value: late.Brood, atMost: 0 }],
  },
  {
    name: 'memory',
    title: "the supervisor's resident MB, after load",
    contenders: supervisors(process.execPath, memoryAfterLoad),
    targets: (megabytes) => [{ what: 'MB', value: megabytes.Brood, atMost: 6 }],
  },
];
