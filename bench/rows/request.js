'use strict';
// `--policy request`, beside the other ways to spread keep-alive traffic.
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { openLoad } = require('../open_load');
const { besideBusyCores, best, built, isQuick, least, npmPackage, peer, pm2, withServer, wrk } = require('../tools');

const SHARED = 'a new connection each, to a shared socket';
const PEERS = ["Node's cluster", 'pm2', 'HAProxy', 'nginx'];

function spreaders(app, workers, measure, env) {
  const under =
    (start, more = {}) =>
    () =>
      withServer([...start(), peer(app)], { workers, env: { ...env, ...more.env } }, (server) =>
        measure({ ...server, ...more }),
      );
  const node =
    (script, ...args) =>
    () => [process.execPath, peer(script), ...args];
  return {
    Brood: under(() => [built('brood'), 'cluster', '-w', workers, '--policy', 'request']),
    'Brood, default policy': under(() => [built('brood'), 'cluster', '-w', workers]),
    "Node's cluster": under(node('primary.js')),
    pm2: under(() => ['sh', '-c', '"$@" && exec sleep 600', 'sh', ...pm2(process.execPath), 'start', '-i', workers]),
    HAProxy: under(node('proxy.js', 'haproxy'), { isProxy: true }),
    nginx: under(node('proxy.js', 'nginx'), { isProxy: true }),
    [SHARED]: under(node('primary.js'), { oneShot: true, env: { NODE_CLUSTER_SCHED_POLICY: 'none' } }),
  };
}

const only = (contenders, ...names) => Object.fromEntries(names.map((name) => [name, contenders[name]]));

/** The sorted times of the requests that do not block, after a warm-up. */
async function lightTimes({ port, oneShot }, perSecond, pathOf, seconds) {
  await openLoad(port, { perSecond: 2000, seconds: 1, pathOf: () => '/0/0/0', oneShot });
  const results = await openLoad(port, { perSecond, seconds: isQuick ? 2 : seconds, pathOf, oneShot });
  return results
    .filter((result) => result.path.split('/')[2] === '0')
    .map((result) => result.milliseconds)
    .sort((a, b) => a - b);
}

const withSomeBlocking = (io) => (draw) => `/${io}/${draw < 0.03 ? 100 : 0}/0`;
const p99Of = (times) => ({ value: times[Math.floor(times.length * 0.99)], median: times[times.length >> 1] });

const tailBehindBlocks = async (server) => p99Of(await lightTimes(server, 700, withSomeBlocking(0), 10));

async function shareOver50(server) {
  const times = await lightTimes(server, 700, withSomeBlocking(10), 10);
  return (100 * times.filter((time) => time > 50).length) / times.length;
}

/** In microseconds, over all of its threads. */
function cpuTimeOf(pid) {
  const threads = fs.readdirSync(`/proc/${pid}/task`);
  return threads.reduce(
    (sum, thread) => sum + parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10) / 1000,
    0,
  );
}

async function underFullLoad({ port, pid, isProxy }, ...more) {
  const dispatcher = isProxy
    ? fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ').at(-1)
    : pid;
  const load = (seconds) => wrk(`http://127.0.0.1:${port}/`, seconds, ['--connections', '64', ...more]);
  await load(3);
  const before = cpuTimeOf(dispatcher);
  const { rate, requests } = await load(4);
  return { rate, cost: (cpuTimeOf(dispatcher) - before) / requests };
}

const cores = os.availableParallelism();

const express = {
  get EXPRESS() {
    return path.resolve(npmPackage('express'));
  },
};

module.exports = [
  {
    name: 'request-tail',
    title:
      'p99 ms of light requests: 8 workers, 700 requests/s on keep-alive connections, 3% of which block for 100 ms',
    contenders: spreaders('renderer.js', 8, tailBehindBlocks),
    alsoRan: /default|pm2|HAProxy|nginx|shared/,
    targets: (p99) => [{ what: "times Node's cluster", value: p99["Node's cluster"] / p99.Brood, atLeast: 8 }],
  },
  {
    name: 'request-busy',
    title: 'the same, while other processes keep every core busy',
    contenders: only(
      spreaders('renderer.js', 8, (server) => besideBusyCores(() => tailBehindBlocks(server))),
      'Brood',
      "Node's cluster",
      'HAProxy',
      'nginx',
    ),
    long: true,
    targets: (p99) => [{ what: 'times the best peer', value: least(p99, ...PEERS) / p99.Brood, atLeast: 1 }],
  },
  {
    name: 'request-io',
    title: '% of light requests over 50 ms: the first, when every handler first waits 10 ms for I/O',
    contenders: spreaders('renderer.js', 8, shareOver50),
    long: true,
    targets: (share) => [
      { what: 'times the best peer', value: least(share, ...PEERS, SHARED) / share.Brood, atLeast: 2 },
    ],
  },
  {
    name: 'request-cpu',
    title: `p99 ms when every request takes 10 ms of CPU: ${cores} workers at 70% load`,
    contenders: spreaders('renderer.js', cores, async (server) =>
      p99Of(await lightTimes(server, 70 * cores, () => '/0/0/10', 20)),
    ),
    long: true,
    targets: (p99) => [
      { what: "times Node's cluster and pm2", value: least(p99, "Node's cluster", 'pm2') / p99.Brood, atLeast: 1.5 },
      { what: 'times the best peer', value: least(p99, ...PEERS, SHARED) / p99.Brood, atLeast: 1 },
    ],
  },
  {
    name: 'request-cost',
    title: "µs of the dispatcher's CPU for a request: 2 workers, 64 connections at full speed",
    contenders: only(
      spreaders('renderer.js', 2, (server) =>
        underFullLoad(server).then(({ rate, cost }) => ({ value: cost, 'requests/s': rate })),
      ),
      'Brood',
      'HAProxy',
      'nginx',
    ),
    long: true,
    targets: (cost) => [
      { what: 'times the best peer', value: least(cost, 'HAProxy', 'nginx') / cost.Brood, atLeast: 1 },
    ],
  },
  {
    name: 'request-one-shot',
    title: 'requests/s when each has a new connection: 2 workers',
    contenders: only(
      spreaders(
        'renderer.js',
        2,
        async (server) => (await underFullLoad(server, '--header', 'Connection: close')).rate,
      ),
      'Brood',
      'Brood, default policy',
      "Node's cluster",
      'HAProxy',
      'nginx',
    ),
    long: true,
    targets: (rate) => [{ what: 'times the best peer', value: rate.Brood / best(rate, ...PEERS), atLeast: 1 }],
  },
  {
    name: 'request-express',
    title: "an Express app's requests/s: 2 workers, 64 connections",
    contenders: only(
      spreaders('express_app.js', 2, async (server) => (await underFullLoad(server)).rate, express),
      'Brood',
      'Brood, default policy',
      'HAProxy',
      'nginx',
    ),
    long: true,
    targets: (rate) => [
      { what: 'of its rate under the default policy', value: rate.Brood / rate['Brood, default policy'], atLeast: 0.8 },
    ],
  },
];
