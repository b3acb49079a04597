'use strict';
// The npm package's pools and launcher, on the oldest Node and the newest. Its store is in store.js.
const {
  besideBusyCores,
  best,
  isQuick,
  npmPackage,
  oldestAndNewest,
  ownPackage,
  peer,
  printed,
  scaled,
} = require('../tools');

const [, newest] = Object.keys(oldestAndNewest);

/**
 * One row from contenders that each take a Node. Brood is compared with the peers on the same Node.
 * `wanted` has, for each target, its words, the least ratio, and the names of its peers.
 */
function onEachNode({ name, title, isBusy, chart, long }, contenders, ...wanted) {
  const measure = (contender, node) => () => (isBusy ? besideBusyCores(() => contender(node)) : contender(node));
  const entries = Object.entries(oldestAndNewest).flatMap(([version, node]) =>
    Object.entries(contenders)
      .filter(([who]) => who !== 'execa' || version === newest)
      .map(([who, contender]) => [`${who}, ${version}`, measure(contender, node)]),
  );
  const ratio = (rate, version, peers) =>
    rate[`Brood, ${version}`] /
    best(Object.fromEntries(Object.entries(rate).filter(([who]) => who.endsWith(version))), ...peers);
  return {
    name,
    title,
    long: long ?? isBusy,
    contenders: Object.fromEntries(entries),
    alsoRan: /tinypool|workerpool|execa|128/,
    targets: (rate) =>
      wanted.flatMap(([what, atLeast, ...peers], index) =>
        Object.keys(oldestAndNewest).map((version) => ({
          what: `${what}, ${version}`,
          value: ratio(rate, version, peers),
          atLeast,
          chart: index === 0 && version === newest && chart,
        })),
      ),
  };
}

const aheadOfAll = ['times the best peer', 1, 'piscina', 'tinypool', 'workerpool'];

function pool(row, value, inFlight, ...wanted) {
  const rateOf =
    (library, options = {}) =>
    (node) =>
      printed(node, peer('pools.js'), library(), value, inFlight, isQuick ? 0.3 : 1, JSON.stringify(options));
  const contenders = {
    Brood: rateOf(ownPackage),
    piscina: rateOf(() => npmPackage('piscina')),
    ...(value === 'small' &&
      inFlight > 1 && {
        'piscina, 128 jobs to a thread': rateOf(() => npmPackage('piscina'), { concurrentTasksPerWorker: 128 }),
      }),
    tinypool: rateOf(() => npmPackage('tinypool')),
    workerpool: rateOf(() => npmPackage('workerpool')),
  };
  return onEachNode(row, contenders, ...wanted);
}

function launches(row, ballast, atLeast) {
  const rateOf = (count, library) => (node) => printed(node, peer('launch.js'), scaled(count), ballast, library());
  const count = ballast > 0 ? 200 : 1500;
  const contenders = {
    Brood: rateOf(3000, () => `${ownPackage()}/child_process.cjs`),
    child_process: rateOf(count, () => 'node:child_process'),
    execa: rateOf(count / 2, () => npmPackage('execa')),
  };
  return onEachNode(row, contenders, ['times the best peer', atLeast, 'child_process', 'execa']);
}

const tenTimes = ['times piscina', 10, 'piscina'];
const long = true;

module.exports = [
  pool(
    {
      name: 'node-pool',
      title: 'jobs/s from Node, a small object each way, 256 in flight',
      chart: 'Pool jobs from Node',
    },
    'small',
    256,
    tenTimes,
  ),
  pool(
    { name: 'node-pool-busy', title: 'the same, beside a busy process on each core', isBusy: true },
    'small',
    256,
    tenTimes,
  ),
  pool({ name: 'node-pool-one', title: 'the same, 1 in flight', long }, 'small', 1, aheadOfAll),
  pool(
    { name: 'node-pool-one-busy', title: 'the same, 1 in flight, beside busy processes', isBusy: true },
    'small',
    1,
    aheadOfAll,
  ),
  pool(
    { name: 'node-pool-records', title: 'the same, 1,000 records each way, 16 in flight', long },
    'records',
    16,
    aheadOfAll,
  ),
  pool({ name: 'node-pool-text', title: 'the same, 65 kB of text', long }, 'text', 16, aheadOfAll),
  pool({ name: 'node-pool-bytes', title: 'the same, 1 MB of bytes', long }, 'bytes', 16, aheadOfAll),
  pool(
    { name: 'node-pool-shared', title: 'the same, a SharedArrayBuffer, 256 in flight', long },
    'shared',
    256,
    aheadOfAll,
  ),
  pool(
    { name: 'node-pool-heavy', title: 'jobs/s that each take about 100 ms, 4 in flight', long },
    'heavy',
    4,
    aheadOfAll,
  ),
  launches(
    { name: 'node-launch', title: 'launches/s from Node, output captured, 4 at once', chart: 'Launches from Node' },
    0,
    2,
  ),
  launches({ name: 'node-launch-busy', title: 'the same, beside busy processes', isBusy: true }, 0, 2),
  launches({ name: 'node-launch-large', title: 'the same, from a process of 600 MB', long }, 600, 10),
];
