'use strict';
// The npm package's pools and launcher. Its store is in store.js.
const { format, times } = require('../figures');
const { node, npmPackage, ownPackage, peer, printed } = require('../tools');

function pool(name, what, value, inFlight, more) {
  const rateOf =
    (library, options = {}) =>
    () =>
      printed(node, peer('pools.js'), library(), value, inFlight, JSON.stringify(options));
  const piscina = () => npmPackage('piscina');
  return {
    name,
    work: `Pool jobs/s: ${what}, ${format(inFlight)} in flight`,
    contenders: {
      Brood: rateOf(ownPackage),
      piscina: rateOf(piscina),
      ...(inFlight > 128 && { 'piscina, tuned': rateOf(piscina, { concurrentTasksPerWorker: 128 }) }),
      tinypool: rateOf(() => npmPackage('tinypool')),
      workerpool: rateOf(() => npmPackage('workerpool')),
    },
    targets: [times(1)],
    ...more,
  };
}

function launches(name, work, ballast, more) {
  const rateOf = (library) => () => printed(node, peer('launch.js'), ballast, library());
  return {
    name,
    work,
    contenders: {
      Brood: rateOf(() => `${ownPackage()}/child_process.cjs`),
      child_process: rateOf(() => 'node:child_process'),
      execa: rateOf(() => npmPackage('execa')),
    },
    ...more,
  };
}

module.exports = [
  pool('node-pool', 'a small object each way', 'small', 256, {
    targets: [times(10)],
    chart: 'Pool jobs from Node',
    busy: true,
  }),
  pool('node-pool-many', 'a small object each way', 'small', 2560),
  pool('node-pool-map', '', 'map', 50_000, { work: 'Items/s through `map`, of an array of 50,000 small objects' }),
  pool('node-pool-one', 'a small object each way', 'small', 1, { busy: true }),
  pool('node-pool-records', '1,000 records each way', 'records', 16),
  pool('node-pool-text', '65 kB of text each way', 'text', 16),
  pool('node-pool-bytes', '1 MB of bytes each way', 'bytes', 16),
  pool('node-pool-shared', 'a SharedArrayBuffer', 'shared', 256),
  pool('node-pool-heavy', 'about 100 ms of computing', 'heavy', 4, { rounds: 1 }),
  launches('node-launch', 'Launches/s with the output captured, 4 at once', 0, {
    targets: [times(2)],
    chart: 'Launches from Node',
    busy: true,
  }),
  launches('node-launch-large', 'Launches/s from a process of 600 MB', 600, { targets: [times(10)] }),
];
