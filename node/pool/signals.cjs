'use strict';
const { AbortError } = require('./errors.cjs');

/** @typedef {import('./job.cjs').Job} Job */

/** Aborts jobs by their signals. Each signal gets one listener, however many jobs share it. */
class AbortSignals {
  /** @type {WeakMap<object, {jobs: Set<Job>, listener(): void}>} */
  #watches = new WeakMap();
  #scheduler;

  /** @param {import('./scheduler.cjs').Scheduler} scheduler */
  constructor(scheduler) {
    this.#scheduler = scheduler;
  }

  /** @param {any} signal An AbortSignal, or an EventEmitter that emits `abort`. @param {Job} job */
  watch(signal, job) {
    const watch = this.#watches.get(signal) ?? {
      jobs: new Set(),
      listener: () => this.#abort(watch.jobs, new AbortError(signal.reason)),
    };
    if (watch.jobs.size === 0) (signal.addEventListener ?? signal.on).call(signal, 'abort', watch.listener);
    this.#watches.set(signal, watch);
    watch.jobs.add(job);
    job.onSettled = () => {
      watch.jobs.delete(job);
      if (watch.jobs.size === 0) (signal.removeEventListener ?? signal.off).call(signal, 'abort', watch.listener);
    };
  }

  /**
   * Those that wait go first, so that no thread begins one only to be ended.
   * @param {Set<Job>} jobs
   * @param {Error} error
   */
  #abort(jobs, error) {
    for (const job of [...jobs].filter((each) => each.snapshot)) this.#scheduler.cancel(job, error);
    for (const job of [...jobs].reverse()) this.#scheduler.cancel(job, error);
    for (const job of jobs) this.#scheduler.abort(job, error);
  }
}

module.exports = { AbortSignals };
