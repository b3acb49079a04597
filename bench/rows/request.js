'use strict';
// `--policy request`, beside the other ways to spread keep-alive traffic.
const fs = require('node:fs');
const { format, times } = require('../figures');
const { openLoad } = require('../open_load');
const { built, cores, node, npmPackage, only, peer, pm2, underLoad, withServer } = require('../tools');

const DEFAULT_POLICY = 'Brood, with the default policy';
const SHARED = 'a shared socket';
const PROXIES = ['HAProxy', 'nginx'];

function spreaders(app, workers, measure, envOf) {
  const under =
    (start, more = {}) =>
    () =>
      withServer(
        () => [...start(), peer(app)],
        { workers, env: { ...envOf?.(), ...more.env } },
        (server) => measure({ ...server, ...more }),
      );
  const brood =
    (...args) =>
    () => [built('brood'), 'cluster', '--node', node, '-w', workers, ...args];
  const script =
    (name, ...args) =>
    () => [node, peer(name), ...args];
  return {
    Brood: under(brood('--policy', 'request')),
    [DEFAULT_POLICY]: under(brood()),
    "Node's cluster": under(script('primary.js')),
    pm2: under(() => ['sh', '-c', '"$@" && exec sleep 600', 'sh', ...pm2(), 'start', '-i', workers]),
    HAProxy: under(script('proxy.js', 'haproxy'), { isProxy: true }),
    nginx: under(script('proxy.js', 'nginx'), { isProxy: true }),
    [SHARED]: under(script('primary.js'), { oneShot: true, env: { NODE_CLUSTER_SCHED_POLICY: 'none' } }),
  };
}

/** The sorted times of the requests that do not block, after a warm-up. */
async function lightTimes({ port, oneShot }, perSecond, pathOf, seconds) {
  await openLoad(port, { perSecond: 2000, seconds: 1, pathOf: () => '/0/0/0', oneShot });
  const results = await openLoad(port, { perSecond, seconds, pathOf, oneShot });
  return results
    .filter((result) => result.path.split('/')[2] === '0')
    .map((result) => result.milliseconds)
    .sort((a, b) => a - b);
}

const withSomeBlocking = (io) => (draw) => `/${io}/${draw < 0.03 ? 100 : 0}/0`;
const p99Of = (sorted) => ({ value: sorted[Math.floor(sorted.length * 0.99)], median: sorted[sorted.length >> 1] });

function tail(name, perSecond, { names = ['Brood', "Node's cluster", ...PROXIES], ...more } = {}) {
  const measure = async (server) => p99Of(await lightTimes(server, perSecond, withSomeBlocking(0), 6));
  return {
    name,
    work: `p99 of light requests when 3% of ${format(perSecond)} requests/s block for 100 ms, ms`,
    lessIsBetter: true,
    contenders: only(spreaders('renderer.js', 8, measure), ...names),
    load: perSecond,
    targets: [],
    rounds: 1,
    ...more,
  };
}

async function shareOver50(server) {
  const sorted = await lightTimes(server, 700, withSomeBlocking(10), 8);
  return (100 * sorted.filter((time) => time > 50).length) / sorted.length;
}

function underFullLoad({ port, pid, isProxy }, ...args) {
  const dispatcher = isProxy
    ? fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ').at(-1)
    : pid;
  return underLoad(`http://127.0.0.1:${port}/`, [dispatcher], ['--connections', 64, ...args], { warmUpSeconds: 2 });
}

async function dispatchCost(server) {
  const { value, 'CPU µs each': cost } = await underFullLoad(server);
  return { value: cost, 'requests/s': value };
}

const tailOfComputing = async (server) => p99Of(await lightTimes(server, 70 * cores, () => '/0/0/10', 12));
const oneShotRate = (server) => underFullLoad(server, '--header', 'Connection: close');
const manyClientsRate = (server) => underFullLoad(server, '--connections', 640);
const withExpress = () => ({ EXPRESS: npmPackage('express') });

module.exports = [
  tail('request-tail-350', 350),
  tail('request-tail', 700, {
    names: ['Brood', DEFAULT_POLICY, "Node's cluster", 'pm2', ...PROXIES, SHARED],
    targets: [times(8, "Node's cluster")],
    chart: 'p99 with --policy request',
    busy: true,
  }),
  tail('request-tail-1400', 1400),
  tail('request-tail-2100', 2100),
  {
    name: 'request-io',
    work: 'Light requests that take over 50 ms, when each first waits 10 ms for I/O, %',
    lessIsBetter: true,
    contenders: spreaders('renderer.js', 8, shareOver50),
    targets: [times(2)],
    rounds: 1,
  },
  {
    name: 'request-cpu',
    work: 'p99 when every request takes 10 ms of CPU, at 70% load, ms',
    lessIsBetter: true,
    contenders: spreaders('renderer.js', cores, tailOfComputing),
    targets: [times(1), times(1.5, "Node's cluster", 'pm2')],
    rounds: 1,
  },
  {
    name: 'request-cost',
    work: "The dispatcher's CPU time for a request, µs",
    lessIsBetter: true,
    contenders: only(spreaders('renderer.js', 2, dispatchCost), 'Brood', ...PROXIES),
    targets: [times(1)],
  },
  {
    name: 'request-many',
    work: 'Requests/s from 640 keep-alive clients',
    contenders: only(spreaders('renderer.js', 2, manyClientsRate), 'Brood', DEFAULT_POLICY, ...PROXIES),
    targets: [times(1)],
  },
  {
    name: 'request-one-shot',
    work: 'Requests/s, each on a new connection',
    contenders: only(spreaders('renderer.js', 2, oneShotRate), 'Brood', DEFAULT_POLICY, ...PROXIES),
    targets: [times(1)],
    chart: 'Dispatching new connections',
  },
  {
    name: 'request-express',
    work: 'Requests/s to an Express app with 2 workers',
    contenders: only(spreaders('express_app.js', 2, underFullLoad, withExpress), 'Brood', DEFAULT_POLICY, ...PROXIES),
    targets: [times(0.8, DEFAULT_POLICY)],
  },
];
