'use strict';
// A pool's hold on one of its threads.
const path = require('node:path');
const { MessageChannel, MessagePort, Worker } = require('node:worker_threads');
const { failure } = require('./errors.cjs');
const { PoolEnd } = require('./thread_link.cjs');

/** @typedef {import('./thread_link.cjs').JobRecord} JobRecord */

class PoolThread {
  /** @type {PoolEnd | undefined} */
  link;
  #link;

  /**
   * Clones it now, and only once: the message waits in a port, which is sent on unread.
   * @param {JobRecord} record @param {any[]} [transferList]
   */
  static snapshotOf(record, transferList) {
    const { port1, port2 } = new MessageChannel();
    try {
      port1.postMessage(record, transferList);
    } finally {
      port1.close();
    }
    return port2;
  }

  /**
   * @param {number} id @param {import('./options.cjs').Options} options @param {import('./crew.cjs').WorkerEvents} events
   * @param {SharedArrayBuffer | undefined} jobs
   */
  constructor(id, options, events, jobs) {
    const { env, argv, execArgv, resourceLimits, workerData, trackUnmanagedFds } = options;
    const worker = (this.handle = new Worker(path.join(__dirname, 'thread_main.cjs'), { env, argv, execArgv, resourceLimits, workerData, trackUnmanagedFds }));
    const { port1, port2 } = new MessageChannel();
    const link = (this.link = this.#link = new PoolEnd(port1, events.onReport, events.onWoken));
    const { filename, name, concurrentTasksPerWorker: concurrency, niceIncrement } = options;
    worker.postMessage({ id, jobs, link: link.memory, port: port2, filename, name, concurrency, niceIncrement }, [port2]);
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
        events.onExit(uncaught ? uncaught[0] : failure(`worker exited with code: ${code}`, 'ERR_BROOD_WORKER_EXIT'), Boolean(uncaught));
      });
    });
    worker.unref();
  }

  /** @param {JobRecord | Int32Array | MessagePort} job A record or a snapshot. @param {any[]} [transferList] */
  post(job, transferList) {
    if (job instanceof Int32Array) this.#link.post(job, [job.buffer]);
    else this.#link.post(job, job instanceof MessagePort ? [job] : transferList);
  }

  terminate() {
    this.#link.setHalted(true);
    this.handle.terminate();
  }
}

module.exports = { PoolThread };
