'use strict';
// The twin of bench/script/worker_start.cpp, for Node and Bun.
const { once } = require('node:events');
const { Worker } = require('node:worker_threads');
const { Meter } = require('./meter');

async function main() {
  const times = [];
  for (const meter = new Meter(); meter.isRunning; meter.count()) {
    const start = performance.now();
    const worker = new Worker(require.resolve('./echo_worker'));
    worker.postMessage(1);
    await once(worker, 'message');
    times.push(performance.now() - start);
    await worker.terminate();
  }
  console.log(String(times.sort((a, b) => a - b)[times.length >> 1]));
}

main();
