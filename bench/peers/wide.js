'use strict';
// The twin of bench/wide.cpp.
const assert = require('node:assert/strict');
const { execFile, spawn } = require('node:child_process');
const { once } = require('node:events');
const { promisify } = require('node:util');
const { Worker } = require('node:worker_threads');

const inLanes = (lanes, lane) => Promise.all(Array.from({ length: lanes }, lane));

const cases = {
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
      await worker.terminate();
    }),
};

async function main(name, amount) {
  await cases[name](amount / 10);
  const began = performance.now();
  await cases[name](Number(amount));
  console.log(String((performance.now() - began) / 1000));
}

main(...process.argv.slice(2));
