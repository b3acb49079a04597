'use strict';
// The pools of the C++ library.
const { times } = require('../figures');
const { built, cores, node, npmPackage, peer, printed } = require('../tools');

function onThreads(workers, microseconds, inFlight = 256) {
  const rateOf =
    (who, count = workers) =>
    () =>
      printed(built('bench/pool_jobs'), who, count, microseconds, inFlight);
  return {
    Brood: rateOf('brood'),
    libuv: rateOf('libuv'),
    ...(workers === cores && { 'libuv, with its default 4 threads': rateOf('libuv', 4) }),
    Asio: rateOf('asio'),
    oneTBB: () => printed(built('bench/peer_tbb'), 'pool', workers, microseconds, inFlight),
  };
}

const nodePool = (name, options) => () =>
  printed(node, peer('pools.js'), npmPackage(name), 'number', 256, JSON.stringify(options));

const longer = (label, microseconds, busy) => ({
  name: `pool-${microseconds}us`,
  work: `Jobs/s that each take ${label}`,
  contenders: onThreads(cores, microseconds),
  targets: [times(0.95)],
  busy,
});

module.exports = [
  {
    name: 'pool',
    work: 'Tiny jobs/s on threads, 256 in flight',
    contenders: onThreads(cores, 0),
    targets: [times(2)],
    chart: 'Tiny pool jobs in C++',
    busy: true,
    halfBusy: true,
  },
  {
    name: 'pool-crowded',
    work: 'Tiny jobs/s on eight threads for each core',
    contenders: onThreads(cores * 8, 0),
    targets: [times(1)],
    busy: true,
  },
  {
    name: 'pool-one',
    work: 'Tiny jobs/s, one at a time',
    contenders: onThreads(cores, 0, 1),
    targets: [times(1)],
    busy: true,
  },
  longer('2 µs', 2, true),
  longer('100 µs', 100),
  {
    name: 'pool-of-processes',
    work: 'Tiny jobs/s in a pool of processes',
    contenders: {
      Brood: () => printed(built('bench/pool_jobs'), 'processes', cores, 0, 256),
      'piscina, on threads': nodePool('piscina', { concurrentTasksPerWorker: 128 }),
      workerpool: nodePool('workerpool', { workerType: 'process' }),
    },
    targets: [times(10)],
    chart: 'Jobs in a pool of processes',
    busy: true,
  },
];
