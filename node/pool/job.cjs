'use strict';
const { now } = require('./timing.cjs');

const queueOptionsSymbol = Symbol.for('Piscina.queueOptions');

/**
 * What to post, and its words if they could go in the ring instead.
 * @typedef {{message: any, transferList?: any[], words?: Int32Array}} Snapshot
 */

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
  /**
   * A copy of it while it waits in the backlog, since its caller is free to change the original.
   * @type {Snapshot | undefined}
   */
  snapshot;
  ringNumber = -1;
  workerId = 0;
  /** @type {import('./crew.cjs').Member | undefined} */
  postedTo;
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

const TABLE_SLOTS = 1024;

/**
 * Jobs by id. Ids rise by one and most jobs are soon gone, so an array holds nearly all, at a fraction of a Map's cost.
 */
class JobTable {
  size = 0;
  /** @type {(Job | undefined)[]} */
  #slots = Array(TABLE_SLOTS).fill(undefined);
  /** Those that a newer job has taken the slot of. @type {Map<number, Job>} */
  #displaced = new Map();

  /** @param {Job} job */
  add(job) {
    const older = this.#slots[job.taskId % TABLE_SLOTS];
    if (older) this.#displaced.set(older.taskId, older);
    this.#slots[job.taskId % TABLE_SLOTS] = job;
    this.size++;
  }

  /** @param {number} id */
  get(id) {
    const job = this.#slots[id % TABLE_SLOTS];
    return job?.taskId === id ? job : this.#displaced.get(id);
  }

  /** @param {Job} job */
  delete(job) {
    const isInSlot = this.#slots[job.taskId % TABLE_SLOTS] === job;
    if (isInSlot) this.#slots[job.taskId % TABLE_SLOTS] = undefined;
    if (isInSlot || this.#displaced.delete(job.taskId)) this.size--;
  }

  /** The newest first, but for the displaced. */
  all() {
    const jobs = [...this.#displaced.values()];
    for (let back = 0; jobs.length < this.size; back++) {
      const job = this.#slots[(lastId - back) & (TABLE_SLOTS - 1)];
      if (job) jobs.push(job);
    }
    return jobs;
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

module.exports = { Fifo, Job, JobTable, queueOptionsSymbol };
