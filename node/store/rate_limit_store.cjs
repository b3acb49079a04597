'use strict';
// A store for express-rate-limit. A client's key holds the end of its window, and its hits are counted under a key that
// has that end in its name, so no worker can ever add to the wrong window.
const { createHash } = require('node:crypto');
const { store } = require('./store.cjs');

/** How many limiters this process has made with each file and pair of settings. @type {Map<string, number>} */
const limitersMade = new Map();

/** The name of the file that called where the error was made, without the folder, which changes with each release. */
const callerOf = (/** @type {Error} */ error) =>
  String(error.stack)
    .split('\n')[2]
    ?.match(/([^/]*):\d+:\d+\)?$/)?.[1] ?? '';

class RateLimitStore {
  localKeys = false;
  #windowMs = 60_000;
  #madeBy;

  /** @param {{prefix?: string}} options */
  constructor({ prefix } = {}) {
    this.prefix = prefix;
    this.#madeBy = callerOf(new Error());
  }

  /**
   * Each limiter counts by itself, as it would in memory, and is the same one in every worker, even if workers load
   * their routes in different orders.
   * @param {{windowMs: number, limit?: unknown}} options
   */
  init({ windowMs, limit }) {
    this.#windowMs = windowMs;
    if (this.prefix !== undefined) return;
    const settings = `${this.#madeBy}:${windowMs}:${typeof limit === 'number' ? limit : ''}`;
    const number = limitersMade.get(settings) ?? 0;
    limitersMade.set(settings, number + 1);
    this.prefix = `rate:${settings}:${number}:`;
  }

  /** @param {string} client */
  async increment(client) {
    const key = this.#keyOf(client);
    let end = await store.get(key);
    while (end === undefined) {
      const fresh = Date.now() + this.#windowMs;
      end = (await store.compareAndSet(key, undefined, fresh, { ttl: this.#windowMs })) ? fresh : await store.get(key);
    }
    return { totalHits: await store.incr(`${key}:${end}`, 1, { ttl: this.#windowMs }), resetTime: new Date(end) };
  }

  /** @param {string} client */
  async get(client) {
    const key = this.#keyOf(client);
    const end = await store.get(key);
    return end === undefined
      ? undefined
      : { totalHits: (await store.get(`${key}:${end}`)) ?? 0, resetTime: new Date(end) };
  }

  /** @param {string} client */
  async decrement(client) {
    const { totalHits = 0, resetTime } = (await this.get(client)) ?? {};
    if (totalHits > 0) await store.incr(`${this.#keyOf(client)}:${Number(resetTime)}`, -1, { ttl: this.#windowMs });
  }

  /** @param {string} client */
  async resetKey(client) {
    const key = this.#keyOf(client);
    await Promise.all([store.del(`${key}:${await store.get(key)}`), store.del(key)]);
  }

  async resetAll() {
    await Promise.all((await store.list(this.prefix ?? 'rate:')).map((key) => store.del(key)));
  }

  /**
   * A client may choose its own name, which could be too long for a key, or be another's count.
   * @param {string} client
   */
  #keyOf(client) {
    return `${this.prefix ?? 'rate:'}${createHash('sha256').update(String(client)).digest('base64url').slice(0, 22)}`;
  }
}

module.exports = { RateLimitStore };
