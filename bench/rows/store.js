'use strict';
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const {
  besideBusyCores,
  best,
  built,
  freePort,
  nodes,
  npmPackage,
  oldestAndNewest,
  ownPackage,
  peer,
  run,
  scaled,
} = require('../tools');

const node = Object.values(nodes).at(-1);

/** Runs a program in a fresh folder, on the same disk for all, until it has printed a match. */
async function untilPrinted([command, ...args], pattern, use) {
  const cwd = fs.mkdtempSync(path.join(process.env.BROOD_HOME, 'store-'));
  const program = spawn(command, args, {
    cwd,
    env: { ...process.env, BROOD_HOME: cwd },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const closed = once(program, 'close');
  try {
    let output = '';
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
  return untilPrinted(
    [
      'redis-server',
      '--bind',
      '127.0.0.1',
      '--port',
      port,
      '--save',
      '',
      '--appendonly',
      'yes',
      '--appendfsync',
      'always',
    ],
    /Ready to accept/,
    () => use(port),
  );
}

const rateOf = (command) => untilPrinted(command, /^(?:\[0\] )?(?:rate )?([\d.e+]+)\n/m, ([, rate]) => Number(rate));
const native =
  (...work) =>
  () =>
    rateOf([built('bench/store'), ...work]);
const fromNode =
  (binary, ...work) =>
  () =>
    rateOf([built('brood'), 'cluster', '-w1', '--node', binary, peer('store.js'), ...work, ownPackage()]);
const redisFromNode =
  (...work) =>
  () =>
    withRedis((port) => rateOf([node, peer('store.js'), ...work, npmPackage('redis'), `redis://127.0.0.1:${port}`]));

const redisBenchmark =
  (verb, count, clients, depth, keys, size = 100) =>
  () =>
    withRedis(async (port) => {
      const load = (...words) => run('redis-benchmark', ['-p', port, '-d', size, '-r', keys, '--csv', ...words]);
      await load('-t', 'set', '-n', keys * 3, '-c', 4, '-P', 1000);
      return Number((await load('-t', verb, '-n', count, '-c', clients, '-P', depth)).match(/ET","([\d.]+)/)[1]);
    });

const KEYS = 10_000;

function reads(name, keys, more) {
  return {
    name,
    title: `reads/s from a C++ worker, one at a time, of ${keys.toLocaleString('en-US')} keys`,
    contenders: {
      Brood: native('get', scaled(1e6), 1, keys),
      'Redis on loopback': redisBenchmark('get', scaled(40_000), 1, 1, keys),
    },
    targets: (rate) => [
      { what: 'times Redis', value: rate.Brood / best(rate, 'Redis'), atLeast: 20, chart: !more && 'Store reads' },
    ],
    ...more,
  };
}

function writes(name, keys, more) {
  // Enough for several merges, and for Redis to write its log anew.
  const count = scaled(2e6);
  return {
    name,
    title: `durable writes/s, 256 in flight, to ${keys.toLocaleString('en-US')} keys at random`,
    contenders: {
      Brood: native('set', count, 256, keys),
      'Redis, 256 clients': redisBenchmark('set', count / 10, 256, 1, keys),
      'Redis, pipelined': redisBenchmark('set', count, 2, 128, keys),
    },
    targets: (rate) => [
      { what: 'times 256 clients', value: rate.Brood / rate['Redis, 256 clients'], atLeast: 2 },
      {
        what: 'times pipelined',
        value: rate.Brood / rate['Redis, pipelined'],
        atLeast: 1,
        chart: !more && 'Durable store writes',
      },
    ],
    ...more,
  };
}

const throughNode = (name, title, ...work) => ({
  name,
  title,
  contenders: { Brood: fromNode(node, ...work, KEYS), 'node-redis': redisFromNode(...work, KEYS) },
  long: true,
  targets: (rate) => [{ what: 'times node-redis', value: rate.Brood / rate['node-redis'], atLeast: 1 }],
});

function nodeReads(name, title, [verb, keys, size, atLeast], isBusy) {
  const measure = (contender) => (isBusy ? () => besideBusyCores(contender) : contender);
  const own = Object.entries(oldestAndNewest).map(([version, binary]) => [
    `Brood, ${version}`,
    measure(fromNode(binary, verb, scaled(size > 1000 ? 20_000 : 300_000), 1, keys)),
  ]);
  return {
    name,
    title,
    long: verb !== 'get' || isBusy,
    contenders: {
      ...Object.fromEntries(own),
      'Redis on loopback': measure(redisBenchmark('get', scaled(20_000), 1, 1, keys, size)),
    },
    targets: (rate) =>
      own.map(([who], index) => ({
        what: who.replace('Brood', 'times Redis'),
        value: rate[who] / best(rate, 'Redis'),
        atLeast,
        chart: name === 'store-node-read' && index > 0 && 'Store reads from Node',
      })),
  };
}

module.exports = [
  reads('store-read', KEYS),
  reads('store-read-million', 1e6, { long: true }),
  writes('store-write', KEYS),
  writes('store-write-million', 1e6, { long: true }),
  nodeReads('store-node-read', 'reads/s from Node, one at a time, of 100 bytes of text', ['get', KEYS, 100, 10]),
  nodeReads('store-node-read-busy', 'the same, beside busy processes', ['get', KEYS, 100, 10], true),
  nodeReads('store-node-read-object', 'the same, of a small object', ['get-object', KEYS, 100, 10]),
  nodeReads('store-node-read-large', 'the same, of 100 kB of text', ['get-large', 100, 100_000, 1]),
  throughNode('store-node-reads', 'reads/s from Node, 256 in flight', 'get', 200_000, 256),
  throughNode('store-node-writes', 'durable writes/s from Node, 256 in flight', 'set', 100_000, 256),
];
