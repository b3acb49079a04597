'use strict';
// A pool's hold on one of its threads.
const path = require('node:path');
const { MessageChannel, Worker } = require('node:worker_threads');
const { failure } = require('./errors.cjs');
const { PoolEnd } = require('./thread_link.cjs');

/** @typedef {import('./thread_link.cjs').JobRecord} JobRecord */

class PoolThread {
  /** @param {JobRecord} message @param {any[]} [transferList] @returns {import('./job.cjs').Snapshot} */
  static snapshotOf(message, transferList) {
    return structuredClone({ message, transferList }, { transfer: transferList });
  }

  /**
   * @param {number} id @param {import('./options.cjs').Options} options @param {import('./crew.cjs').WorkerEvents}
   * events
   * @param {SharedArrayBuffer | undefined} jobs
   */
  constructor(id, options, events, jobs) {
    const { env, argv, execArgv, resourceLimits, workerData, trackUnmanagedFds } = options;
    const worker = (this.handle = new Worker(path.join(__dirname, 'thread_main.cjs'), {
      env,
      argv,
      execArgv,
      resourceLimits,
      workerData,
      trackUnmanagedFds,
    }));
    const { port1, port2 } = new MessageChannel();
    const link = (this.link = new PoolEnd(port1, events.onReport, events.onWoken));
    const { filename, name, concurrentTasksPerWorker: concurrency, niceIncrement } = options;
    worker.postMessage({ id, jobs, link: link.memory, port: port2, filename, name, concurrency, niceIncrement }, [
      port2,
    ]);
    this.systemId = worker.threadId;

    /** @type {[unknown] | undefined} */
    let uncaught;
    worker.on('message', events.onMessage).on('error', (error) => (uncaught = [error]));
    this.exited = new Promise((resolve) => {
      worker.on('exit', (code) => {
        link.collect();
        link.collectPosted();
        port1.close();
        resolve(undefined);
        events.onExit(
          uncaught ? uncaught[0] : failure(`worker exited with code: ${code}`, 'ERR_BROOD_WORKER_EXIT'),
          Boolean(uncaught),
        );
      });
    });
    worker.unref();
  }

  /** @param {unknown} job @param {any[]} [transferList] */
  post(job, transferList) {
    this.link.post(job, transferList);
  }

  terminate() {
    this.link.setHalted(true);
    this.handle.terminate();
  }
}

module.exports = { PoolThread };
