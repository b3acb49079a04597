'use strict';
// Starting processes and threads from C++, and the rest of the loop.
const { atMost, times } = require('../figures');
const { built, bun, node, peer, printed, timed } = require('../tools');

const launchers = (ballast) => ({
  Brood: () => printed(built('bench/launch'), ballast),
  'Boost.Process': () => printed(built('bench/peer_boost_process'), ballast, 'fork'),
  'Boost.Process, vfork': () => printed(built('bench/peer_boost_process'), ballast, 'vfork'),
  Bun: () => printed(bun(), peer('launch.js'), ballast),
  Node: () => printed(node, peer('launch.js'), ballast),
  'limit: posix_spawn, no pipes': () => printed(built('bench/launch'), ballast, '/usr/bin/true'),
});

const workerStart = (name, language, atLeast, ...script) => ({
  name,
  work: `From making a ${language} worker to its first reply, ms`,
  lessIsBetter: true,
  contenders: {
    Brood: () => printed(built('bench/worker_start'), ...script),
    Bun: () => printed(bun(), peer('worker_start.js')),
    Node: () => printed(node, peer('worker_start.js')),
  },
  targets: [times(atLeast)],
});

/** For a program that prints the seconds of the part that counts. */
const selfTimed =
  (...command) =>
  async () => {
    const { output, 'CPU s': cpu } = await timed(command);
    return { value: Number(output) * 1000, 'CPU s': cpu };
  };

const feature = (name, work, amount, more) => ({
  name,
  work: `${work}, ms`,
  lessIsBetter: true,
  contenders: {
    Brood: selfTimed(built('bench/wide'), name, amount),
    Node: selfTimed(node, peer('wide.js'), name, amount),
  },
  targets: [times(1)],
  ...more,
});

const trickle = (transport) => selfTimed('taskset', '--cpu-list', '0', built('bench/wide'), 'trickle', 1000, transport);
const compile = ['g++', '-std=c++20', '-O2', '-w', '-I', built('../../include'), '-o', '/dev/null', '-c'];

module.exports = [
  {
    name: 'launch',
    work: 'Launches/s of `true` with its output captured, 4 at once',
    contenders: launchers(0),
    targets: [times(1), times(3, 'Node'), times(0.85, 'limit')],
    chart: 'Launches from C++',
  },
  {
    name: 'launch-large',
    work: 'Launches/s from a parent of 1 GiB',
    contenders: launchers(1024),
    targets: [times(0.85, 'limit')],
  },
  workerStart('worker-start', 'C++', 100),
  {
    ...workerStart('worker-start-script', 'JavaScript', 5, peer('echo_worker.js')),
    chart: 'Starting a JavaScript worker',
  },
  feature('capture', 'Capturing 1 GB of output', 1e9),
  feature('lines', 'Reading ten million lines of output', 1e7),
  feature('timers', '100,000 timers of 1 to 5 ms', 100_000),
  feature('workers', '64 workers that make 2,000 round trips each', 2000, { busy: true, rounds: 1 }),
  {
    name: 'trickle',
    work: '1,000 round trips between processes on one core, one each millisecond, ms',
    lessIsBetter: true,
    contenders: { Brood: trickle('memory'), 'a plain socket': trickle('socket') },
    // A tenth is the noise between two runs of one of them.
    targets: [times(0.9)],
  },
  {
    name: 'compile',
    work: 'Compiling examples/hello_cluster.cpp with `g++ -O2`, s',
    lessIsBetter: true,
    contenders: { Brood: async () => (await timed([...compile, built('../../examples/hello_cluster.cpp')])).seconds },
    targets: [atMost(3)],
  },
];
