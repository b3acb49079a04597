'use strict';
// Jobs across processes and machines. The work with the store is the C++ library's, in addon/queue.cpp; this runs the
// jobs and keeps the promises.
const { requireAddon } = require('./addon.cjs');
const { AbortError, failure, packError, unpackError } = require('./pool/errors.cjs');
const { submit } = require('./pool/pool.cjs');
const { JobFlag } = require('./pool/thread_link.cjs');
const { decode, encode } = require('./store/values.cjs');

/** @param {Buffer} stored */
function resultOf(stored) {
  const { value, error } = decode(stored);
  if (error) throw unpackError(error);
  return value;
}

/** @param {string} name @param {unknown} value */
function wholeNumber(name, value) {
  if (Number.isInteger(value) && Number(value) >= 1 && Number(value) < 2 ** 31) return Buffer.from(String(value));
  throw new TypeError(`brood: ${name} must be a whole number from 1`);
}

class Queue {
  /**
   * @type {Map<number, {resolve(strings: Buffer[]): void, reject(error: unknown): void, runJob?(job: Buffer):
   * Promise<unknown>}>}
   */
  #requests = new Map();
  #lastId = 0;
  #link;

  /** @param {string} name @param {import('./index.d.cts').QueueOptions} options */
  constructor(name, { url = process.env.BROOD_STORE ?? 'disk', app = process.env.BROOD_APP, timeout = 5000 } = {}) {
    if (typeof name !== 'string') throw new TypeError('brood: a queue needs a name');
    if (!app)
      throw new TypeError(
        'brood: outside `brood cluster`, a queue needs the name of its app: new Queue(name, { app })',
      );
    wholeNumber('timeout', timeout);
    // With no name, the library finds the supervisor's store as the rest of this process does.
    const isOwnApp = app === process.env.BROOD_APP && process.env.BROOD_STORE_SOCKET !== undefined;
    this.#link = new (requireAddon('Queue').QueueLink)(name, url, isOwnApp ? '' : app, timeout, this.#onEvent);
  }

  /** @param {unknown} value @param {{name?: string}} options */
  run(value, { name = 'default' } = {}) {
    return this.call(name, value);
  }

  /** @param {string} name @param {unknown[]} args */
  async call(name, ...args) {
    if (typeof name !== 'string') throw new TypeError("brood: a job's name must be a string");
    const [outcome] = await this.#request('submit', [encode([name, args])]).answer;
    return resultOf(outcome);
  }

  /** @param {any} pool @param {import('./index.d.cts').ConsumeOptions} options */
  async consume(pool, { concurrency, attempts = 3, deadAfter = 30_000, timeout, signal } = {}) {
    if (typeof pool?.[submit] !== 'function') throw new TypeError('brood: consume needs a Pool to run the jobs in');
    const settings = {
      concurrency: concurrency ?? pool.maxThreads * pool.options.concurrentTasksPerWorker,
      attempts,
      deadAfter,
    };
    const args = Object.entries(settings).map(([key, value]) => wholeNumber(key, value));
    if (signal?.aborted) return;
    const { id, answer } = this.#request('consume', args, async (job) => {
      const [name, values] = decode(job);
      return pool[submit](values, { name, timeout }, JobFlag.spreads);
    });
    const stop = () => this.#link?.request(id, 'stop');
    signal?.addEventListener('abort', stop);
    await answer.finally(() => signal?.removeEventListener('abort', stop));
  }

  async failed() {
    const fields = await this.#request('failed', []).answer;
    return Array.from({ length: fields.length / 4 }, (_, index) => {
      const [id, job, error, attempts] = fields.slice(index * 4, index * 4 + 4);
      const [name, args] = decode(job);
      return { id: String(id), name, args, error: String(error), attempts: Number(String(attempts)) };
    });
  }

  /** @param {string} id */
  async discard(id) {
    return (await this.#request('discard', [Buffer.from(id)]).answer).length > 0;
  }

  close() {
    this.#link?.close();
    this.#link = undefined;
    for (const { reject } of this.#requests.values()) reject(new AbortError('the queue was closed'));
    this.#requests.clear();
  }

  /** @param {string} verb @param {unknown[]} args @param {(job: Buffer) => Promise<unknown>} [runJob] */
  #request(verb, args, runJob) {
    if (!this.#link) throw failure('brood: the queue is closed', 'ERR_BROOD_QUEUE_CLOSED');
    const id = ++this.#lastId;
    this.#link.request(id, verb, ...args);
    if (this.#requests.size === 0) this.#link.setReferenced(true);
    /** @type {Promise<Buffer[]>} */
    const answer = new Promise((resolve, reject) => this.#requests.set(id, { resolve, reject, runJob }));
    return { id, answer };
  }

  /** @param {string} event @param {number} id @param {Buffer[]} strings */
  #onEvent = (event, id, strings) => {
    const request = this.#requests.get(id);
    if (!request) return;
    if (event === 'job') return void this.#report(Number(String(strings[0])), request.runJob?.(strings[1]));
    this.#requests.delete(id);
    if (this.#requests.size === 0) this.#link.setReferenced(false);
    if (event === 'done') request.resolve(strings);
    else request.reject(unpackError(decode(strings[0]).error));
  };

  /** @param {number} attempt @param {Promise<unknown> | undefined} result */
  async #report(attempt, result) {
    let outcome;
    try {
      outcome = [encode({ value: await result })];
    } catch (thrown) {
      const error = packError(thrown);
      outcome = [encode({ error }), Buffer.from(String(error.message))];
    }
    this.#link?.request(attempt, 'outcome', ...outcome);
  }
}

module.exports = { Queue };
