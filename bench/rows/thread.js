'use strict';
const {
  besideBusyCores,
  best,
  built,
  bun,
  forEach,
  least,
  nodes,
  npmPackage,
  peer,
  printed,
  run,
  scaled,
} = require('../tools');

const peers = (...args) => ({
  Bun: () => printed(bun(), peer('threads.js'), ...args),
  ...forEach(nodes, (node) => () => printed(node, peer('threads.js'), ...args)),
});

const echoes = (name, title, inFlight, count, chart) => ({
  name,
  title,
  contenders: {
    Brood: () => printed(built('bench/thread_echo'), count * 20, inFlight),
    ...peers('echo', count, inFlight),
  },
  alsoRan: /Node/,
  targets: (rate) => [
    { what: 'times the best peer', value: rate.Brood / best(rate, 'Bun', 'Node'), atLeast: 10, chart },
  ],
});

const libuv = (threads) => async () =>
  Number(
    await run(built('bench/pool_jobs'), ['2000000', 'libuv'], { env: { ...process.env, UV_THREADPOOL_SIZE: threads } }),
  );
const cores = require('node:os').availableParallelism();

const nodePool = (name, options) =>
  printed(process.execPath, peer('pools.js'), npmPackage(name), 'number', 256, 1, JSON.stringify(options));
const processPool = (name, title, atLeast, beside) => ({
  name,
  title,
  contenders: {
    Brood: () => beside(() => printed(built('bench/pool_jobs'), scaled(500_000), 'processes')),
    'piscina, with threads': () => beside(() => nodePool('piscina', { concurrentTasksPerWorker: 128 })),
    workerpool: () => beside(() => nodePool('workerpool', { workerType: 'process' })),
  },
  targets: (rate) => [
    { what: 'times the best peer', value: rate.Brood / best(rate, 'piscina', 'workerpool'), atLeast },
  ],
});

module.exports = [
  echoes(
    'thread-echo',
    'echoes/s between threads, the same object, 1,000 in flight',
    1000,
    300_000,
    'Messages between threads',
  ),
  echoes('thread-round-trip', 'round trips/s between threads', 1, scaled(30_000), 'Round trips between threads'),
  {
    name: 'worker-start',
    title: 'milliseconds from making a worker to its first reply',
    contenders: {
      'Brood, C++': () => printed(built('bench/worker_start'), 501),
      'Brood, JavaScript': () => printed(built('bench/worker_start'), 51, peer('echo_worker.js')),
      ...peers('start', 21),
    },
    alsoRan: /Node/,
    targets(time) {
      const quickest = least(time, 'Bun', 'Node');
      return [
        {
          what: 'C++, times the best peer',
          value: quickest / time['Brood, C++'],
          atLeast: 100,
          chart: 'Starting a C++ worker',
        },
        {
          what: 'JavaScript, times the best peer',
          value: quickest / time['Brood, JavaScript'],
          atLeast: 5,
          chart: 'Starting a JavaScript worker',
        },
      ];
    },
  },
  {
    name: 'pool',
    title: 'tiny jobs/s, each result back on the loop, 256 in flight',
    contenders: {
      Brood: () => printed(built('bench/pool_jobs'), 5_000_000, 'brood'),
      [`uv_queue_work, ${cores} threads`]: libuv(cores),
      'uv_queue_work, 4 threads (its default)': libuv(4),
      Asio: () => printed(built('bench/pool_jobs'), 1_000_000, 'asio'),
      piscina: () => printed(process.execPath, peer('threads.js'), 'piscina', 100_000, npmPackage('piscina')),
    },
    alsoRan: /Asio|piscina/,
    targets: (rate) => [
      {
        what: 'times the best peer',
        value: rate.Brood / best(rate, 'uv', 'Asio', 'piscina'),
        atLeast: 2,
        chart: 'Tiny pool jobs',
      },
    ],
  },
  processPool('pool-of-processes', 'the same, in a pool of processes', 10, (measure) => measure()),
  {
    ...processPool('pool-of-processes-busy', 'the same, beside a busy process on each core', 1, besideBusyCores),
    long: true,
  },
];
