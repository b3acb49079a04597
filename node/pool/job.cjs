'use strict';
const { now } = require('./timing.cjs');

const queueOptionsSymbol = Symbol.for('Piscina.queueOptions');

let lastId = 0;

/** One call, until it settles. The first six fields are what a `taskQueue` or a `loadBalancer` may read. */
class Job {
  taskId = (lastId = (lastId & 0x7ffffff) + 1);
  created = now();
  name = '';
  /** @type {string | null} */
  filename = null;
  isAbortable = false;
  /** @type {object | null} */
  [queueOptionsSymbol] = null;

  flags = 0;
  timeout = 0;
  /** A copy of it while it waits in the backlog, since its caller is free to change the original. @type {any} */
  snapshot;
  ringNumber = -1;
  workerId = 0;
  /** @type {NodeJS.Timeout | undefined} */
  timer;
  /** @type {(() => void) | undefined} */
  onSettled;
  /** The `map` that it is a part of, until it settles. @type {Set<Job> | undefined} */
  group;

  /** @param {(value: any) => void} resolve @param {(error: unknown) => void} reject */
  constructor(resolve, reject) {
    this.resolve = resolve;
    this.reject = reject;
  }
}

/** First in, first out. @template T */
class Fifo {
  size = 0;
  /** @type {(T | undefined)[]} */
  #items = [];
  #head = 0;

  /** @param {T} item */
  push(item) {
    this.#items.push(item);
    this.size++;
  }

  shift() {
    const item = this.#items[this.#head];
    if (item !== undefined) this.remove(item);
    return item ?? null;
  }

  /** @param {T} item */
  remove(item) {
    const items = this.#items;
    const index = items.indexOf(item, this.#head);
    if (index < 0) return;
    items[index] = undefined;
    this.size--;
    while (this.#head < items.length && items[this.#head] === undefined) this.#head++;
    if (this.#head * 2 < items.length) return;
    this.#items = items.slice(this.#head);
    this.#head = 0;
  }
}

module.exports = { Fifo, Job, queueOptionsSymbol };
