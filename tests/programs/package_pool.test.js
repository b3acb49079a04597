'use strict';
const assert = require('node:assert/strict');
const { EventEmitter, getEventListeners, once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { BroadcastChannel } = require('node:worker_threads');
const { RefusalError } = require('./apps/pool_jobs');
const { app, build, isRunning, npmPackage, packageSite, until } = require('./support');

const { Pool, offload } = require(npmPackage);

/** `begun(name)` waits for the job that was given that name, and `open` lets every `block` end. */
function poolFor(t, options) {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const pool = new Pool({ filename: app('pool_jobs.js'), minThreads: 0, maxThreads: 2, workerData: gate, ...options });
  const news = new BroadcastChannel('begun');
  const names = new Set();
  news.onmessage = ({ data }) => names.add(data);
  t.after(() => (news.close(), pool.destroy()));
  return {
    pool,
    gate,
    begun: (name) => until(() => names.has(name)),
    open: () => (Atomics.store(gate, 0, 1), Atomics.notify(gate, 0)),
  };
}

const numbers = (length) => [...Array(length).keys()];

test('no job waits behind a slow one while a thread is free', async (t) => {
  const { pool, open } = poolFor(t, { maxThreads: 3 });
  await Promise.all(numbers(20_000).map((number) => pool.run(number))); // Jobs now look tiny.
  const slow = [pool.call('block', 'plain'), pool.call('block', /posted/)];
  const values = numbers(3000).map((number) => (number % 50 ? number : /posted/));
  assert.deepEqual(await Promise.all(values.map((value) => pool.run(value))), values);
  for (const value of values.slice(0, 200)) assert.deepEqual(await pool.run(value, { name: 'later' }), value);
  open();
  assert.deepEqual(await Promise.all(slow), ['plain', /posted/]);
});

test('a thread that finishes a posted job while the pool is held up is woken for the next', async (t) => {
  const { pool, gate } = poolFor(t, { maxThreads: 1 });
  await pool.call('count');
  const { postMessage } = MessagePort.prototype;
  const heldUp = t.mock.method(MessagePort.prototype, 'postMessage', function (...args) {
    postMessage.apply(this, args);
    while (Atomics.load(gate, 0) < 2);
    Atomics.wait(gate, 0, 2, 30); // The thread goes to sleep.
  });
  const posted = pool.call('count', /posted/);
  heldUp.mock.restore();
  assert.deepEqual([await posted, await pool.call('count')], [1, 2]);
});

test('threads that take several jobs at once share them evenly', async (t) => {
  const { pool } = poolFor(t, { minThreads: 2, concurrentTasksPerWorker: 4 });
  await until(() => pool.idleThreads === 2);
  const threads = await Promise.all(numbers(6).map(() => pool.call('thread')));
  assert.equal(threads.filter((thread) => thread === threads[0]).length, 3);
});

test('a throw keeps its class, its stack and its properties', async (t) => {
  const { pool } = poolFor(t);
  const error = await pool.call('refuse').catch((thrown) => thrown);
  assert.ok(error instanceof RefusalError && error.cause instanceof RangeError);
  assert.deepEqual(
    [error.message, { ...error }, error.cause.code],
    ['refused: no', { name: 'RefusalError', code: 'E_REFUSED', detail: { reason: 'no' } }, 'E_DEEP'],
  );
  assert.match(error.stack, /at .*refuse .*pool_jobs\.js/);

  const raised = (source) => pool.call('raise', source).then(assert.fail, (thrown) => thrown);
  const unknown = await raised('new (class Private extends SyntaxError {})("text")');
  assert.deepEqual(
    [unknown instanceof SyntaxError, unknown.constructor.name, unknown.message],
    [true, 'Private', 'text'],
  );
  assert.ok((await raised('new AggregateError([new URIError()])')).errors[0] instanceof URIError);
  assert.equal((await raised('new DOMException("text", "AbortError")')).code, DOMException.ABORT_ERR);
  assert.equal((await raised('const loop = new Error("loop"); loop.cause = loop')).cause, 'Error: loop');
  assert.deepEqual([await raised('({ a: 1 })'), await raised('undefined')], [{ a: 1 }, undefined]);
  await assert.rejects(
    offload(() => require('node:fs').readFileSync('/no/such')),
    { code: 'ENOENT', syscall: 'open' },
  );
  for (const name of ['absent', 'toString', 'call'])
    await assert.rejects(pool.call(name), /No handler function exported from .* by the name/);

  assert.deepEqual(await raised('({ status: 404, reply: { text: "no", retry() {} } })'), {
    status: 404,
    reply: { text: 'no' },
  });
  assert.equal(
    (await raised('new (class extends Error { #status = 404; get status() { return this.#status; } })()')).status,
    404,
  );
  const [one, other] = await Promise.all(
    ['One', 'Other'].map((name) => raised(`{ const ${name} = class extends Error {}; new ${name}() }`)),
  );
  assert.deepEqual([one.constructor.name, other.constructor.name], ['One', 'Other']);

  class Offered extends Error {}
  await assert.rejects(poolFor(t, { errorClasses: [Offered] }).pool.call('raise', `new (${Offered})()`), Offered);
});

test('a job that ends its thread, or must be ended, fails alone', async (t) => {
  const { pool, begun } = poolFor(t, { resourceLimits: { maxOldGenerationSizeMb: 16, maxYoungGenerationSizeMb: 4 } });
  const controller = new AbortController();
  begun('aborted').then(() => controller.abort('enough'));
  const outcomes = [
    [3, { name: 'exit' }, { message: 'worker exited with code: 3' }],
    [0, { name: 'hoard' }, { code: 'ERR_WORKER_OUT_OF_MEMORY' }],
    [0, { name: 'throwLater' }, { code: 'E_REFUSED' }],
    ['aborted', { name: 'spin', signal: controller.signal }, { name: 'AbortError', cause: 'enough' }],
    ['late', { name: 'spin', timeout: 20 }, { name: 'TimeoutError', code: 'ETIMEDOUT' }],
    [/posted/, { name: 'spin', timeout: 20 }, { code: 'ETIMEDOUT' }],
  ].flatMap(([value, options, expected]) => [
    assert.rejects(pool.run(value, options), expected),
    ...numbers(1000).map(async (number) => assert.equal(await pool.run(number), number)),
  ]);
  await Promise.all(outcomes);
  assert.equal(pool.completed, outcomes.length);
});

test('a timeout counts from the start, and an abort that comes too late harms no other job', async (t) => {
  const { pool, begun, gate, open } = poolFor(t, { maxThreads: 1 });
  const controller = new AbortController();
  const thread = await pool.call('thread');
  const finished = pool.run(0, { name: 'count', signal: controller.signal });
  const next = pool.call('count');
  while (Atomics.load(gate, 0) < 2); // Both have run, and the pool has not heard.
  controller.abort();
  await assert.rejects(finished, { name: 'AbortError' });
  assert.deepEqual([await next, await pool.call('thread')], [1, thread]);

  gate[0] = 0;
  const jobs = [pool.call('block', 'first'), pool.run('waits', { name: 'spin', timeout: 1 }).catch(() => gate[0])];
  await begun('first');
  await new Promise((resolve) => setTimeout(resolve, 20));
  open();
  assert.deepEqual(await Promise.all(jobs), ['first', 1]);
});

test('waiting jobs that are aborted never run, and cost no thread', async (t) => {
  const { pool, begun, gate, open } = poolFor(t, { maxThreads: 1 });
  const thread = await pool.call('thread');
  const [controller, emitter] = [new AbortController(), new EventEmitter()];
  const blocked = pool.call('block', 'first');
  await begun('first');
  const waiting = numbers(10_000).map((number) =>
    pool.run(number > 9990 ? /posted/ : 0, { name: 'count', signal: number ? controller.signal : emitter }),
  );
  assert.deepEqual([getEventListeners(controller.signal, 'abort').length, pool.queueSize], [1, 10_000]);
  controller.abort();
  emitter.emit('abort');
  assert.ok((await Promise.allSettled(waiting)).every(({ reason }) => reason.name === 'AbortError'));
  open();
  assert.deepEqual(
    [await blocked, await pool.call('thread'), gate[0], getEventListeners(controller.signal, 'abort')],
    ['first', thread, 1, []],
  );
});

test('a module that cannot load fails its jobs with the cause', async (t) => {
  const { cwd } = packageSite(t, { 'broken.js': 'module.exports = (', 'leaves.js': 'process.exit(7)' });
  for (const [file, expected] of [
    ['broken.js', SyntaxError],
    ['leaves.js', /exited with code: 7/],
    ['absent.js', /Cannot find module/],
  ]) {
    const { pool } = poolFor(t, { filename: path.join(cwd, file) });
    for (let round = 0; round < 2; round++)
      await Promise.all(numbers(5).map(() => assert.rejects(pool.run(/posted/), expected)));
  }
  assert.throws(() => new Pool({ maxThreads: 0 }), /options.maxThreads must be a number from 1/);
  await assert.rejects(poolFor(t).pool.run(1, { timeout: '1s' }), /options.timeout/);
});

test('idle threads sleep, end down to the minimum, and keep no process alive', async (t) => {
  const { pool, begun, open } = poolFor(t, { minThreads: 1, maxThreads: 3, idleTimeout: 1 });
  const jobs = ['a', 'b', 'c'].map((name) => pool.call('block', name));
  await Promise.all(['a', 'b', 'c'].map(begun));
  open();
  await Promise.all(jobs);
  await until(() => pool.threads.length === 1);
  const switches = `/proc/${await offload(() => require('node:fs').readlinkSync('/proc/thread-self'))}/status`;
  await until(async () => {
    const before = fs
      .readFileSync(switches, 'utf8')
      .match(/State.*|.*ctxt.*/g)
      .join();
    await new Promise((resolve) => setTimeout(resolve, 30));
    return (
      before.includes('sleeping') &&
      before ===
        fs
          .readFileSync(switches, 'utf8')
          .match(/State.*|.*ctxt.*/g)
          .join()
    );
  });

  const here = packageSite(t, {
    'job.mjs': `export default await Promise.resolve((n) => {
      for (let line = 0; line < n; line++) console.log(line);
      setInterval(() => {}, 1000);
      return 'done';
    })`,
    'app.mjs': `import { Pool } from 'brood';
      new Pool();
      console.log(await new Pool({ filename: new URL('job.mjs', import.meta.url) }).run(3));`,
  });
  assert.equal(await here.node('app.mjs'), '0\n1\n2\ndone\n');
  here.write(
    'tells.js',
    `module.exports = (gate) => {
      for (let n = 0; n < 5000; n++) require('worker_threads').parentPort.postMessage(n);
      Atomics.store(gate, 0, 1);
    }`,
  );
  const listening = `const pool = new (require('brood').Pool)({ filename: './tells.js' });
    pool.on('message', (n) => n === 4999 && console.log('all'));
    const gate = new Int32Array(new SharedArrayBuffer(4));
    pool.run(new Int32Array(1)).then(() => { pool.run(gate); while (!Atomics.load(gate, 0)); });`;
  assert.equal(await here.node('-e', listening), 'all\nall\n');
});

test('map keeps order, and takes items only as its results are read', async (t) => {
  const { pool } = poolFor(t);
  assert.deepEqual(await pool.map(numbers(5000), { name: 'later' }), numbers(5000));
  let taken = 0;
  let isClosed = false;
  async function* endless() {
    try {
      for (;;) yield taken++;
    } finally {
      isClosed = true;
    }
  }
  for await (const number of pool.map(endless(), { window: 8 })) {
    assert.ok(taken <= number + 10, `${taken} taken at ${number}`);
    if (number === 500) break;
  }
  await until(() => isClosed);

  const seen = [];
  const reading = async (items) => {
    for await (const result of pool.map(items, { name: 'make' })) seen.push(result);
  };
  await assert.rejects(reading(['1', '2', 'absent', '4', 'absent']), ReferenceError);
  await assert.rejects(
    reading(
      (async function* () {
        yield '3';
        await until(() => seen.includes(3));
        throw new URIError();
      })(),
    ),
    URIError,
  );
  assert.deepEqual(seen, [1, 2, 3]);
  assert.equal((await poolFor(t, { maxQueue: 0 }).pool.map(numbers(100))).length, 100);
});

test('offload runs a function with no file, and says what it cannot run', async (t) => {
  const here = packageSite(t, {
    'lib/helper.js': 'exports.twice = (n) => n * 2',
    'lib/app.js': `const { offload } = require('brood');
      const methods = { async imports(n) { return (await import('./helper.js')).twice(n); } };
      Promise.all([
        offload((a, b) => require('./helper').twice(a + b), 1, 2),
        offload(methods.imports, 4),
        offload(function f(n) { return n && n + f(n - 1); }, 4),
      ]).then(console.log);`,
  });
  assert.equal(await here.node('lib/app.js'), '[ 6, 8, 10 ]\n');
  await assert.rejects(
    offload(() => here),
    /here is not defined; an offloaded function cannot use the variables around it/,
  );
  await assert.rejects(offload(Math.max, 1), TypeError);
});

test("a C++ program's jobs run by name, and a crash fails one", async (t) => {
  const program = path.join(build, 'tests/native_jobs');
  const pool = Pool.ofProgram(program, { maxThreads: 2 });
  t.after(() => pool.destroy());
  const sums = numbers(200).map((number) => pool.call('add', number, 1));
  await Promise.all([
    assert.rejects(pool.call('fail', 'crash'), /native_jobs was killed by SIGKILL/),
    assert.rejects(pool.run('hang', { name: 'fail', timeout: 20 }), { code: 'ETIMEDOUT' }),
    assert.rejects(pool.call('fail', 'range'), { name: 'RangeError', message: 'too far' }),
    assert.rejects(pool.call('fail', 'door'), { code: 'EACCES', message: /^open the door: / }),
    assert.rejects(pool.call('absent'), /absent/),
    assert.rejects(pool.call('add', 'text', 1), /number/),
    assert.rejects(Pool.ofProgram('./absent').call('add'), { code: 'ENOENT' }),
    assert.rejects(Pool.ofProgram('/bin/true').call('add'), /exited with code 0/),
  ]);
  assert.deepEqual(await Promise.all(sums), numbers(201).slice(1));
  const value = { bytes: Buffer.from('é'), map: new Map([[1n, new Date(5)]]) };
  assert.deepEqual(await Promise.all([once(pool, 'message'), pool.run(value, { name: 'echo' })]), [['echoing'], value]);
  const pids = pool.threads.map(({ pid }) => pid);
  await pool.close();
  assert.ok(pids.length > 0 && !pids.some(isRunning));

  const here = packageSite(t, {
    'app.js': `require('brood').Pool.ofProgram(${JSON.stringify(program)}).call('echo', 1).then(console.log)`,
  });
  assert.equal(await here.node('app.js'), 'echoed\n1\n');
});
