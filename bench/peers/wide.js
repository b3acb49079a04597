'use strict';
// The twin of wide.cpp and script_echo.cpp.
const assert = require('node:assert/strict');
const { execFile, fork, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { promisify } = require('node:util');
const { Worker } = require('node:worker_threads');

let began;

async function echoes(peer, post, count, file) {
  const payload = JSON.parse(fs.readFileSync(file, 'utf8'));
  post(1);
  await once(peer, 'message');
  began = performance.now();
  let sent = 0;
  let received = 0;
  for (; sent < Math.min(count, 16); sent++) post(payload);
  const last = await new Promise((resolve) => {
    peer.on('message', (reply) => {
      if (sent++ < count) post(payload);
      if (++received === count) resolve(reply);
    });
  });
  const ended = performance.now();
  assert.deepEqual(last, payload);
  began += performance.now() - ended;
}

const inLanes = (lanes, lane) => Promise.all(Array.from({ length: lanes }, lane));

const cases = {
  async messages(count, serialization, file) {
    const child = fork(require.resolve('./process_echo'), { serialization });
    await echoes(child, (message) => child.send(message), count, file);
    child.disconnect();
  },

  async script(count, file) {
    const worker = new Worker(require.resolve('./echo_worker'));
    await echoes(worker, (message) => worker.postMessage(message), count, file);
    worker.unref();
  },

  async capture(bytes) {
    assert.equal(
      (await promisify(execFile)('head', ['-c', bytes, '/dev/zero'], { maxBuffer: bytes, encoding: 'buffer' })).stdout
        .length,
      bytes,
    );
  },

  async lines(count) {
    await once(
      require('node:readline')
        .createInterface(spawn('seq', [count]).stdout)
        .on('line', () => count--),
      'close',
    );
    assert.equal(count, 0);
  },

  timers: (count) =>
    new Promise((resolve) => {
      let left = count;
      for (let index = 0; index < count; index++) setTimeout(() => --left === 0 && resolve(), 1 + (index % 5));
    }),

  workers: (trips) =>
    inLanes(64, async () => {
      const worker = new Worker(require.resolve('./echo_worker'));
      for (let trip = 0; trip < trips; trip++) {
        worker.postMessage(trip);
        assert.equal((await once(worker, 'message'))[0], trip);
      }
      worker.unref();
    }),

  async jobs(count, microseconds, piscina) {
    const threads = require('node:os').availableParallelism();
    const concurrentTasksPerWorker = microseconds < 1000 ? 128 : 1;
    const pool = new (require(piscina).Piscina)({
      filename: require.resolve('./stay_busy'),
      minThreads: threads,
      maxThreads: threads,
      concurrentTasksPerWorker,
    });
    await inLanes(threads, () => pool.run(1));
    began = performance.now();
    await inLanes(256, async () => {
      while (count-- > 0) assert.equal(await pool.run(Number(microseconds)), Number(microseconds));
    });
  },
};

const [name, amount, ...rest] = process.argv.slice(2);
began = performance.now();
cases[name](Number(amount), ...rest).then(() => console.log(String((performance.now() - began) / 1000)));
