'use strict';
// Node's timers and immediates, on the worker's loop.

/** @param {Host} host */
module.exports = function makeTimers(host) {
  const LONGEST_DELAY = 2 ** 31 - 1;
  /** @type {Map<number, Timer>} */
  const pending = new Map();
  let lastId = 0;

  /** @param {Function} callback @param {unknown[]} args */
  function bind(callback, args) {
    if (typeof callback !== 'function') throw new TypeError('The "callback" argument must be of type function');
    /** @this {unknown} */
    return function () {
      callback.apply(this, args);
    };
  }

  class Timer {
    id = ++lastId;
    #referenced = true;
    cleared = false;

    /** @param {() => void} run @param {number | undefined} delay None for an immediate. @param {boolean} repeats */
    constructor(run, delay, repeats) {
      this.run = run;
      this.delay = delay;
      this.repeats = repeats;
      this.refresh();
    }

    refresh() {
      if (this.cleared) return this;
      pending.set(this.id, this);
      if (this.delay === undefined) host.setImmediate(this.id);
      else host.startTimer(this.id, this.delay >= 1 && this.delay <= LONGEST_DELAY ? this.delay : 1, this.repeats);
      return this.#referenced ? this : this.unref();
    }

    ref = () => (host.refTimer(this.id, (this.#referenced = true)), this);
    unref = () => (host.refTimer(this.id, (this.#referenced = false)), this);
    hasRef = () => this.#referenced;

    [Symbol.toPrimitive]() {
      return this.id;
    }
  }

  /** @param {number} id */
  function stop(id) {
    pending.delete(id);
    host.stopTimer(id);
  }

  /** @param {Timer | number | undefined} timer */
  function clear(timer) {
    if (timer instanceof Timer) timer.cleared = true;
    stop(Number(timer ?? 0) || 0);
  }

  /** @param {boolean} repeats @returns {(callback: Function, delay?: number, ...args: unknown[]) => Timer} */
  const starter =
    (repeats) =>
    (callback, delay, ...args) =>
      new Timer(bind(callback, args), Number(delay), repeats);

  return {
    globals: {
      setTimeout: starter(false),
      setInterval: starter(true),
      /** @type {(callback: Function, ...args: unknown[]) => Timer} */
      setImmediate: (callback, ...args) => new Timer(bind(callback, args), undefined, false),
      ...{ clearTimeout: clear, clearInterval: clear, clearImmediate: clear },
      queueMicrotask: (/** @type {Function} */ callback) => void Promise.resolve().then(bind(callback, [])),
    },

    /** @param {number} id */
    fire(id) {
      const timer = pending.get(id);
      if (timer && !timer.repeats) stop(id);
      timer?.run();
    },
  };
};
