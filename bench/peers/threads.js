'use strict';
// The twins of thread_echo.cpp, worker_start.cpp and pool_jobs.cpp, for Node and Bun.
const { once } = require('node:events');
const { Worker } = require('node:worker_threads');

const script = require.resolve('./echo_worker');

const measurements = {
  async echo(count, inFlight) {
    const worker = new Worker(script);
    await require('./echo').measure(worker, (message) => worker.postMessage(message), Number(count), Number(inFlight));
    await worker.terminate();
  },

  async start(count) {
    const times = [];
    while (times.length < count) {
      const start = performance.now();
      const worker = new Worker(script);
      worker.postMessage(1);
      await once(worker, 'message');
      times.push(performance.now() - start);
      await worker.terminate();
    }
    console.log(String(times.sort((a, b) => a - b)[count >> 1]));
  },

  async piscina(count, packagePath) {
    const threads = require('node:os').availableParallelism();
    const pool = new (require(packagePath).Piscina)({
      filename: require.resolve('./add_one'),
      minThreads: threads,
      maxThreads: threads,
      concurrentTasksPerWorker: 128,
    });
    await pool.run(0);
    let submitted = 0;
    const lane = async () => {
      while (submitted < count) if ((await pool.run(submitted++)) <= 0) throw new Error('a wrong result');
    };
    const start = performance.now();
    await Promise.all(Array.from({ length: 256 }, lane));
    console.log(String((count / (performance.now() - start)) * 1000));
    await pool.destroy();
  },
};

measurements[process.argv[2]](...process.argv.slice(3));
