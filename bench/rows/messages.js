'use strict';
// Messages between processes and between threads.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { times } = require('../figures');
const { built, bun, cached, node, peer, printed } = require('../tools');

const record = (_, id) => ({
  id,
  user: { name: `réader ${id}`, tags: ['new', 'paid'] },
  cart: [{ sku: id * 7, price: 9.95 }],
});
const shapes = {
  object: () => ({ id: 0, type: 'resize', name: 'holiday-photo.jpg', size: [1920, 1080], keep: true, q: 0.85 }),
  ascii: (size) => 'the quick brown '.repeat(size / 16),
  unicode: (size) => 'žluť 速い 😀'.repeat(Math.ceil(size / 18)),
  nested: (size) => Array.from({ length: size / 100 }, record),
};
const shapeWords = { ascii: 'ASCII text', unicode: 'text in mixed scripts', nested: 'nested records' };
const sizes = { '16B': 16, '4kB': 4000, '1MB': 1e6, '100MB': 1e8 };
const spaced = (size) => size.replace(/\d+/, '$& ');

function payload(shape, size = 0) {
  const file = cached(`inputs/${shape}-${size}.json`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  if (!fs.existsSync(file)) fs.writeFileSync(file, JSON.stringify(shapes[shape](size)));
  return file;
}

/** The contenders that keep so many of a payload in flight. */
function echoing(inFlight, ...what) {
  const brood =
    (way, ...more) =>
    () =>
      printed(built('bench/echo'), way, inFlight, payload(...what), ...more);
  const runtimes = (way, suffix = '') => ({
    [`Bun${suffix}`]: () => printed(bun(), peer('echo.js'), way, inFlight, payload(...what)),
    [`Node${suffix}`]: () => printed(node, peer('echo.js'), way, inFlight, payload(...what)),
  });
  return { brood, runtimes };
}

function betweenProcesses(name, work, inFlight, chart) {
  const { brood, runtimes } = echoing(inFlight, 'object');
  return {
    name,
    work,
    contenders: {
      Brood: brood('json'),
      'Brood, with `advanced` serialization': brood('advanced'),
      ...runtimes('json'),
      ...runtimes('advanced', ', advanced'),
    },
    targets: [times(10)],
    chart,
    busy: true,
  };
}

function betweenThreads(name, work, inFlight, chart) {
  const { brood, runtimes } = echoing(inFlight, 'object');
  const asValue = { Brood: brood('thread'), ...runtimes('thread') };
  const asStruct = { Brood: brood('struct'), oneTBB: () => printed(built('bench/peer_tbb'), 'echo', inFlight) };
  return [
    { name, work: `${work}: a \`Value\``, contenders: asValue, targets: [times(10)], chart, busy: true },
    { name: `${name}-struct`, work: `${work}: a struct`, contenders: asStruct, targets: [times(1)], busy: true },
  ];
}

async function withIceoryx(measure) {
  const daemon = spawn('iox-roudi', { stdio: ['ignore', 'pipe', 'ignore'] });
  const closed = once(daemon, 'close');
  try {
    await new Promise((resolve, reject) => {
      daemon.stdout.on('data', (text) => text.includes('is ready') && resolve());
      closed.then(() => reject(new Error('iox-roudi ended')), reject);
    });
    return await measure();
  } finally {
    daemon.kill();
    await closed;
  }
}

function rawBytes(size, more) {
  const { brood, runtimes } = echoing(1, 'ascii', sizes[size]);
  const iceoryx = (way) => () => withIceoryx(() => printed(built('bench/peer_iceoryx'), sizes[size] + 2, way));
  return {
    name: `process-bytes-${size}`,
    work: `Round trips/s between processes of ${spaced(size)} of raw bytes`,
    contenders: {
      Brood: brood('bytes'),
      'iceoryx, blocking': iceoryx('block'),
      'iceoryx, polling': iceoryx('poll'),
      ...runtimes('bytes'),
    },
    targets: [times(1, 'iceoryx, blocking')],
    ...more,
  };
}

/** `way` is json, advanced or script. */
function sized(way, shape, size, more) {
  const { brood, runtimes } = echoing(size === '100MB' ? 1 : 16, shape, sizes[size]);
  const isScript = way === 'script';
  const route = isScript ? 'through a JavaScript worker' : `between processes, \`${way}\``;
  return {
    name: `${isScript ? way : `process-${way}`}-${shape}-${size}`,
    work: `Echoes/s ${route}: ${shape === 'object' ? 'a small object' : `${spaced(size)} of ${shapeWords[shape]}`}`,
    contenders: isScript
      ? { Brood: brood(way, peer('echo_worker.js')), ...runtimes('thread') }
      : { Brood: brood(way), ...runtimes(way) },
    targets: [times(1, 'Node')],
    ...more,
  };
}

const everyShape = (way, more) =>
  ['4kB', '1MB'].flatMap((size) => Object.keys(shapeWords).map((shape) => sized(way, shape, size, more)));
const toNode = echoing(1000, 'object');

module.exports = {
  processes: [
    betweenProcesses(
      'process-echo',
      'Echoes/s between processes of a small object, 1,000 in flight',
      1000,
      'Messages between processes',
    ),
    betweenProcesses('process-round-trip', 'Round trips/s between processes of a small object', 1),
    rawBytes('16B', { chart: 'Round trips of 16 raw bytes', busy: true }),
    rawBytes('1MB', { chart: 'Round trips of 1 MB' }),
    {
      name: 'process-node-child',
      work: 'Echoes/s through a Node child, 1,000 in flight',
      contenders: { Brood: toNode.brood('json', peer('echo.js'), node), Node: toNode.runtimes('json').Node },
      targets: [times(1)],
    },
    ...everyShape('json', { rounds: 1 }),
    ...everyShape('advanced', { rounds: 1 }),
    sized('json', 'ascii', '100MB', { rounds: 1 }),
    sized('advanced', 'ascii', '100MB', { rounds: 1 }),
  ],
  threads: [
    ...betweenThreads('thread-echo', 'Echoes/s between threads, 1,000 in flight', 1000, 'Messages between threads'),
    ...betweenThreads('thread-round-trip', 'Round trips/s between threads', 1),
    sized('script', 'ascii', '16B'),
    sized('script', 'object', '90B', { chart: 'Messages through a JavaScript worker', busy: true }),
    ...everyShape('script'),
  ],
};
