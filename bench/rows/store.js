'use strict';
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { format, times } = require('../figures');
const { built, freePort, node, npmPackage, ownPackage, peer, run } = require('../tools');

/** Runs a program in a fresh folder, on the same disk for all, until it has printed a match. */
async function untilPrinted([command, ...args], pattern, use) {
  const cwd = fs.mkdtempSync(path.join(process.env.BROOD_HOME, 'store-'));
  const program = spawn(command, args, {
    cwd,
    env: { ...process.env, BROOD_HOME: cwd },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(program, 'close');
  try {
    let output = '';
    program.stderr.on('data', (text) => (output += text));
    const printed = new Promise((resolve) =>
      program.stdout.on('data', (text) => pattern.test((output += text)) && resolve(output.match(pattern))),
    );
    return await use(
      await Promise.race([printed, closed.then(() => Promise.reject(new Error(`${command} ended: ${output}`)))]),
    );
  } finally {
    program.kill();
    await closed;
    fs.rmSync(cwd, { recursive: true });
  }
}

async function withRedis(use) {
  const port = await freePort();
  const durable = ['--save', '', '--appendonly', 'yes', '--appendfsync', 'always'];
  const command = ['redis-server', '--bind', '127.0.0.1', '--port', port, ...durable];
  return untilPrinted(command, /Ready to accept/, () => use(port));
}

const rateOf = (...command) => untilPrinted(command, /^(?:\[0\] )?([\d.e+]+)\n/m, ([, rate]) => Number(rate));
const fromCpp =
  (...work) =>
  () =>
    rateOf(built('bench/store'), ...work);
const fromNode =
  (script, ...work) =>
  () =>
    rateOf(built('brood'), 'cluster', '-w1', '--node', node, peer(script), ...work, ownPackage());
const nodeRedis =
  (...work) =>
  () =>
    withRedis((port) => rateOf(node, peer('store.js'), ...work, npmPackage('redis'), `redis://127.0.0.1:${port}`));
const queueOnRedis = (inFlight, library) => () =>
  withRedis((port) => rateOf(node, peer('queue.js'), inFlight, library(), port));

/** Filling the keys is its warm-up. */
const redisBenchmark =
  (verb, count, clients, depth, keys, size = 100) =>
  () =>
    withRedis(async (port) => {
      const load = (...words) => run('redis-benchmark', ['-p', port, '-d', size, '-r', keys, '--csv', ...words]);
      await load('-t', 'set', '-n', keys * 3, '-c', 4, '-P', 1000);
      return Number((await load('-t', verb, '-n', count, '-c', clients, '-P', depth)).match(/ET","([\d.]+)/)[1]);
    });

const KEYS = 10_000;

const reads = (name, keys, more) => ({
  name,
  work: `Reads/s from C++, one at a time, of ${format(keys)} keys`,
  contenders: { Brood: fromCpp('get', 1, keys), Redis: redisBenchmark('get', 30_000, 1, 1, keys) },
  targets: [times(20)],
  ...more,
});

/** Enough for several merges, and for Redis to write its log anew. */
const WRITES = 2e6;

const writes = (name, keys, more) => ({
  name,
  work: `Durable writes/s from C++, 256 in flight, to ${format(keys)} keys`,
  contenders: {
    Brood: fromCpp('set', 256, keys, WRITES),
    'Redis, 256 clients': redisBenchmark('set', WRITES / 20, 256, 1, keys),
    'Redis, pipelined': redisBenchmark('set', WRITES, 2, 128, keys),
  },
  targets: [times(1), times(2, 'Redis, 256')],
  rounds: 1,
  ...more,
});

const nodeReads = (name, what, [verb, keys, size, atLeast], more) => ({
  name,
  work: `Reads/s from Node, one at a time, of ${what}`,
  contenders: { Brood: fromNode('store.js', verb, 1, keys), Redis: redisBenchmark('get', 20_000, 1, 1, keys, size) },
  targets: [times(atLeast)],
  ...more,
});

const manyFromNode = (name, what, verb, inFlight, more) => ({
  name,
  work: `${what} from Node, ${format(inFlight)} in flight`,
  contenders: { Brood: fromNode('store.js', verb, inFlight, KEYS), 'node-redis': nodeRedis(verb, inFlight, KEYS) },
  targets: [times(1)],
  ...more,
});

function adapter(kind, work, library, usual) {
  const modules = () => ['redis', usual, library].map(npmPackage).map(path.dirname)[0];
  return {
    name: `adapter-${kind}`,
    work: `${work}, 64 at once`,
    contenders: {
      Brood: () => fromNode('adapters.js', kind, modules())(),
      [usual]: () => withRedis((port) => rateOf(node, peer('adapters.js'), kind, modules(), port)),
    },
    targets: [times(1)],
  };
}

function bullMq() {
  npmPackage('ioredis');
  return npmPackage('bullmq');
}

const queued = (name, inFlight, more) => ({
  name,
  work: `Durable jobs/s through a queue, ${format(inFlight)} in flight`,
  contenders: {
    Brood: fromNode('queue.js', inFlight),
    'Brood, from Node on Redis': queueOnRedis(inFlight, ownPackage),
    'Brood, from C++': fromCpp('queue', inFlight),
    BullMQ: queueOnRedis(inFlight, bullMq),
  },
  targets: [times(2)],
  ...more,
});

module.exports = [
  reads('store-read', KEYS, { chart: 'Store reads from C++' }),
  reads('store-read-million', 1e6, { rounds: 1 }),
  writes('store-write', KEYS, { chart: 'Durable store writes' }),
  writes('store-write-million', 1e6),
  nodeReads('store-node-read', '100 bytes of text', ['get', KEYS, 100, 10], {
    chart: 'Store reads from Node',
    busy: true,
  }),
  nodeReads('store-node-read-object', 'a small object', ['get-object', KEYS, 100, 10]),
  nodeReads('store-node-read-large', '100 kB of text', ['get-large', 100, 100_000, 1]),
  manyFromNode('store-node-reads', 'Reads/s', 'get', 256),
  manyFromNode('store-node-writes', 'Durable writes/s', 'set', 256, { busy: true }),
  manyFromNode('store-node-writes-many', 'Durable writes/s', 'set', 2560),
  adapter('sessions', 'Sessions/s that are read and renewed', 'express-session', 'connect-redis'),
  adapter('rate-limit', 'Hits/s that a rate limiter counts', 'express-rate-limit', 'rate-limit-redis'),
  adapter('socket.io', 'Messages/s between two socket.io servers', 'socket.io', '@socket.io/redis-adapter'),
  queued('queue', 256, { chart: 'Jobs through a queue' }),
  queued('queue-many', 2560),
  queued('queue-one', 1),
];
