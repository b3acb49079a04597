'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const path = require('node:path');
const { test } = require('node:test');
const { Worker } = require('node:worker_threads');
const { RefusalError } = require('./apps/pool_jobs');
const { Program, app, build, freePort, npmPackage, packageSite, startRedis, until } = require('./support');

const { Pool, Queue } = require(npmPackage);

async function setUp(t) {
  const redis = await startRedis(t);
  const where = { url: redis.url, app: 'shop' };
  const queue = new Queue('work', where);
  const pool = new Pool({ filename: app('pool_jobs.js') });
  const stop = new AbortController();
  t.after(() => (queue.close(), pool.destroy()));
  const consume = (options) => queue.consume(pool, { signal: stop.signal, ...options });
  return { redis, where, queue, consume, stop, env: { BROOD_STORE: redis.url, BROOD_APP: 'shop' } };
}

test('jobs give their results, or after their last attempt are set aside', async (t) => {
  const { queue, consume, stop } = await setUp(t);
  const value = { bytes: Buffer.from('é'), set: new Set([1n]) };
  value.self = value;
  const waiting = queue.run(value);
  const consuming = consume({ attempts: 2, timeout: 60_000 });
  assert.deepEqual((await waiting).self.set, value.set);
  const numbers = [...Array(300).keys()];
  assert.deepEqual(await Promise.all(numbers.map((number) => queue.call('add', number, 0))), numbers);
  await assert.rejects(
    queue.call('refuse', 'word'),
    (error) => error instanceof RefusalError && error.code === 'E_REFUSED',
  );
  await assert.rejects(queue.call('raise', 'new Error()'), { message: '' });
  const [{ id, ...first }, second] = await queue.failed();
  assert.deepEqual(
    [first, second.name],
    [{ name: 'refuse', args: ['word'], error: 'refused: no', attempts: 2 }, 'raise'],
  );
  assert.deepEqual([await queue.discard(id), await queue.discard(id)], [true, false]);
  stop.abort();
  await consuming;
  const unanswered = queue.run(1);
  queue.close();
  await assert.rejects(unanswered, { name: 'AbortError' });
  await assert.rejects(queue.run(1), /closed/);
});

test('Node and C++ take jobs from each other', async (t) => {
  const { queue, consume, stop, env } = await setUp(t);
  const native = (role) => new Program(t, path.join(build, 'tests/native_jobs'), [role], { env });
  const consuming = consume({ attempts: 1 });
  const submitter = native('submit');
  assert.equal(await submitter.ended, 0);
  assert.match(submitter.output, /^5\n.*RefusalError: refused: no/);
  stop.abort();
  await consuming;
  native('consume');
  assert.equal(await queue.call('add', 20, 22), 42);
  await assert.rejects(queue.call('fail', 'door'), { code: 'EACCES' });
});

test("a job outlives its consumer's thread and a Redis restart, and an idle queue lets a process end", async (t) => {
  const { redis, where, queue, consume, stop, env } = await setUp(t);
  const here = packageSite(t, {
    'stuck.js': "exports.add = () => new Promise(() => require('worker_threads').parentPort.postMessage(''))",
  });
  const doomed = new Worker(
    `const { Pool, Queue } = require(${JSON.stringify(npmPackage)});
    const pool = new Pool({ filename: ${JSON.stringify(path.join(here.cwd, 'stuck.js'))} });
    pool.on('message', () => process.exit());
    new Queue('work', ${JSON.stringify(where)}).consume(pool, { deadAfter: 100 });`,
    { eval: true },
  );
  const sum = queue.call('add', 1, 2);
  await once(doomed, 'exit');
  const consuming = consume({ deadAfter: 100, attempts: 100 });
  assert.equal(await sum, 3);

  await redis.program.stop('SIGKILL');
  const later = queue.call('add', 3, 4);
  await redis.start();
  assert.equal(await later, 7);
  const submitter = new Program(
    t,
    process.execPath,
    ['-e', "new (require('brood').Queue)('work').run('echo').then(console.log)"],
    here.settings({ env }),
  );
  assert.deepEqual([await submitter.ended, submitter.output], [0, 'echo\n']);
  stop.abort();
  await consuming;
});

test('with no Redis, a queue runs on the embedded store: alone, and under a supervisor', async (t) => {
  const source = (options) => `const { Pool, Queue } = require('brood');
    const queue = new Queue('work', ${options});
    const stop = new AbortController();
    if (process.env.NODE_APP_INSTANCE !== '1')
      queue.consume(new Pool({ filename: ${JSON.stringify(app('pool_jobs.js'))} }), { signal: stop.signal });
    if (process.env.NODE_APP_INSTANCE !== '0')
      queue.call('add', 20, 22).then((sum) => (console.log('sum', sum), stop.abort()));`;
  const here = packageSite(t, { 'alone.js': source("{ app: 'shop' }"), 'app.js': source('') });
  assert.equal(await here.node('alone.js'), 'sum 42\n');
  await here.start(['cluster', '-w2', 'app.js']).waitFor('sum 42');
});

test('a queue that cannot work says why', async (t) => {
  assert.throws(() => new Queue('work', { url: 'redis://127.0.0.1' }), /needs the name of its app/);
  const queue = new Queue('work', { app: 'shop', url: `redis://127.0.0.1:${await freePort(t)}`, timeout: 50 });
  await assert.rejects(queue.run(1), /Redis/);
  await assert.rejects(queue.consume({}), /needs a Pool/);
});

test('`store get` shows what JSON lacks, and a dump keeps the jobs that are queued', async (t) => {
  const here = packageSite(t, {
    'jobs.js': 'exports.note = (text) => console.log("ran", text)',
    'submit.js': `const { Queue, store } = require('brood');
      new Queue('a/lease/').call('note', 'the kept job');
      const value = [new Map([[1, new Set([NaN])]]), -(10n ** 30n) - 7n, /a/g];
      store.set('odd', value).then(() => require('http').createServer().listen(0));`,
    'consume.js': `const { Pool, Queue } = require('brood');
      new Queue('a/lease/').consume(new Pool({ filename: __dirname + '/jobs.js' }));
      require('http').createServer().listen(0);`,
  });
  const first = await here.serve(['-w1', '--name', 'first', 'submit.js']);
  const shown = `[[[1,["NaN"]]],"-1${'0'.repeat(29)}7n","/a/g"]\n`;
  assert.equal(await here.succeed('store', 'first', 'get', 'odd'), shown);
  await until(async () => /Wrote 2 keys/.test(await here.succeed('store', 'first', 'dump', 'backup')));
  await first.stop();
  await here.succeed('store', 'second', 'load', 'backup');
  const second = await here.serve(['-w1', '--name', 'second', 'consume.js']);
  await second.waitFor(/ran the kept job/);
});

test('waiting and failed jobs move from Redis to disk and back, in order, and only once', async (t) => {
  const { redis, queue, consume, stop } = await setUp(t);
  const consuming = consume({ attempts: 1 });
  await assert.rejects(queue.call('noSuchJob', 7));
  stop.abort();
  await consuming;
  const failure = async (of) => (await of.failed()).map((job) => ({ ...job, id: undefined }));
  const numbers = [...Array(150).keys()];
  for (const number of numbers) queue.call('note', number).catch(() => {});

  const here = packageSite(t, {
    'jobs.js': 'exports.note = (n) => require("worker_threads").parentPort.postMessage(n)',
  });
  const onRedis = (...words) => here.succeed('store', ...words, '--store', redis.url);
  await until(async () => /Wrote 152 keys/.test(await onRedis('shop', 'dump', 'first')));
  await onRedis('shop', 'load', 'first');
  assert.equal(await onRedis('shop', 'dump'), here.read('first'));
  await here.succeed('store', 'local', 'load', 'first');
  await here.succeed('store', 'local', 'dump', 'second');
  for (let times = 0; times < 2; times++) await onRedis('moved', 'load', 'second');
  assert.equal(await onRedis('moved', 'dump'), here.read('first'));

  const moved = new Queue('work', { url: redis.url, app: 'moved' });
  const pool = new Pool({ filename: path.join(here.cwd, 'jobs.js'), maxThreads: 1 });
  t.after(() => (moved.close(), pool.destroy()));
  assert.deepEqual(await failure(moved), await failure(queue));
  const noted = [];
  const done = new AbortController();
  pool.on('message', (number) => noted.push(number) === numbers.length && done.abort());
  await moved.consume(pool, { signal: done.signal });
  assert.deepEqual(noted, numbers);
});
