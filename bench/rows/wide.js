'use strict';
// Every other feature, small and large. None may be slower than Node, or cost more than its input grows.
const fs = require('node:fs');
const path = require('node:path');
const { built, cached, least, nodes, npmPackage, peer, timed } = require('../tools');

const [nodeName, node] = Object.entries(nodes).at(-1);

/** For a program that prints the seconds of the part that counts. */
const selfTimed = (command) => async () => {
  const { output, 'CPU s': cpu } = await timed(command());
  return { value: Number(output), 'CPU s': cpu };
};

const pastNode = (time) => ({ what: 'times Node', value: least(time, 'Node') / time.Brood, atLeast: 1 });

function feature(name, title, amount, more = () => [], { scales = true } = {}) {
  const [kind] = name.split('-');
  const ours = (size) => selfTimed(() => [built('bench/wide'), kind, size, ...more()]);
  return {
    name: `wide-${name}`,
    title: `seconds for ${title}`,
    contenders: {
      Brood: ours(amount),
      ...(scales && { 'Brood, a tenth': ours(amount / 10) }),
      [nodeName]: selfTimed(() => [node, peer('wide.js'), kind, amount, ...more()]),
    },
    targets: (time) => [
      pastNode(time),
      ...(scales ? [{ what: 'times a tenth', value: time.Brood / time['Brood, a tenth'], atMost: 15 }] : []),
    ],
  };
}

const shapes = {
  ascii: (size) => 'the quick brown '.repeat(size / 16),
  unicode: (size) => 'žluť 速い 😀'.repeat(Math.ceil(size / 18)),
  nested: (size) =>
    size < 100
      ? { a: { b: [1, 2] } }
      : Array.from({ length: size / 100 }, (_, id) => ({
          id,
          user: { name: `réader ${id}`, tags: ['new', 'paid'] },
          cart: [{ sku: id * 7, price: 9.95 }],
        })),
};

function payload(shape, size) {
  const file = cached(`inputs/${shape}-${size}.json`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  if (!fs.existsSync(file)) fs.writeFileSync(file, JSON.stringify(shapes[shape](size)));
  return file;
}

const sizes = [
  ['16B', 16, 50_000],
  ['4KB', 4000, 4000],
  ['1MB', 1e6, 20],
  ['100MB', 1e8, 1],
];

/** One row for each size, in which each shape meets Node's. */
function echoes(name, title, count, ways) {
  const pairs = Object.entries(ways).flatMap(([way, [ours, theirs]]) => [
    [`Brood, ${way}`, selfTimed(ours)],
    [`Node, ${way}`, selfTimed(theirs)],
  ]);
  return {
    name: `wide-${name}`,
    title: `seconds for ${count.toLocaleString('en-US')} ${title}`,
    contenders: Object.fromEntries(pairs),
    targets: (time) => [
      {
        what: 'times Node, at worst',
        value: Math.min(...Object.keys(ways).map((way) => time[`Node, ${way}`] / time[`Brood, ${way}`])),
        atLeast: 1,
      },
    ],
  };
}

const forShapes = (way) => Object.fromEntries(Object.keys(shapes).map((shape) => [shape, way(shape)]));

const messages = ['json', 'advanced'].flatMap((mode) =>
  sizes.map(([label, size, count]) =>
    echoes(
      `${mode}-${label}`,
      `echoes between processes`,
      count,
      forShapes((shape) =>
        [[built('bench/wide')], [node, peer('wide.js')]].map((program) => () => [
          ...program,
          'messages',
          count,
          mode,
          payload(shape, size),
        ]),
      ),
    ),
  ),
);

const scripts = sizes.slice(0, 3).map(([label, size, count]) =>
  echoes(
    `script-${label}`,
    'echoes through a JavaScript worker',
    count,
    forShapes((shape) => [
      () => [built('bench/script_echo'), count, payload(shape, size), peer('echo_worker.js')],
      () => [node, peer('wide.js'), 'script', count, payload(shape, size)],
    ]),
  ),
);

const jobs = [
  ['1us', 1, 100_000],
  ['100us', 100, 5000],
  ['100ms', 100_000, 6],
].map(([label, length, count]) =>
  feature(
    `jobs-${label}`,
    `${count.toLocaleString('en-US')} pool jobs, beside piscina`,
    count,
    () => [length, npmPackage('piscina')],
    { scales: false },
  ),
);

const trickle = (transport) =>
  selfTimed(() => ['taskset', '--cpu-list', '0', built('bench/wide'), 'trickle', 1000, transport]);
const milliseconds =
  (...command) =>
  async () =>
    (await timed(command, 'id\n1\n')).seconds * 1000;

module.exports = [
  ...messages,
  ...scripts,
  feature('capture', 'capturing 1 GB', 1e9),
  feature('lines', 'reading ten million lines', 1e7),
  feature('timers', '100,000 timers of 1 to 5 ms', 100_000),
  feature('workers', '64 workers that make 2,000 round trips each', 2000),
  ...jobs,
  {
    name: 'wide-spinning',
    title: 'seconds in 1,000 round trips, one a millisecond, pinned to one core',
    contenders: { Brood: trickle('memory'), 'a plain socket': trickle('socket') },
    // A tenth is the noise between two runs of one of them.
    targets: (time, use) => [
      { what: 'share of its time', value: time.Brood / time['a plain socket'], atMost: 1.1 },
      { what: 'share of its CPU', value: use.Brood['CPU s'] / use['a plain socket']['CPU s'], atMost: 1.1 },
    ],
  },
  {
    name: 'wide-start',
    title: 'ms for a command that has next to nothing to do',
    contenders: {
      'Brood, --version': milliseconds(built('brood'), '--version'),
      'Brood, status': milliseconds(built('brood'), 'status', '--json'),
      'Brood, search': milliseconds(built('brood'), 'search', '-', '--id', '1'),
      'Brood, each': milliseconds(built('brood'), 'each', '--', 'true'),
      'Node, empty': milliseconds(node, '-e', ''),
    },
    targets: (time) => [
      {
        what: 'times Node, at worst',
        value: time['Node, empty'] / Math.max(...Object.values(time).slice(0, -1)),
        atLeast: 1,
      },
    ],
  },
  {
    name: 'wide-compile',
    title: 'seconds for g++ -O2 to compile examples/hello_cluster.cpp',
    contenders: {
      Brood: async () =>
        (
          await timed([
            'g++',
            '-std=c++20',
            '-O2',
            '-w',
            '-I',
            built('../../include'),
            '-c',
            built('../../examples/hello_cluster.cpp'),
            '-o',
            '/dev/null',
          ])
        ).seconds,
    },
    targets: (time) => [{ what: 'seconds', value: time.Brood, atMost: 3 }],
  },
].map((row) => ({ ...row, long: true }));
