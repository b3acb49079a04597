'use strict';
const { connection } = require('./connection.cjs');
const { callHost, read } = require('./direct_reads.cjs');
const { FOR_EVER, NO_KEY, Op } = require('./protocol.cjs');
const { encode } = require('./values.cjs');

/** @param {unknown} ttl */
function milliseconds(ttl) {
  if (ttl === undefined || ttl === null || ttl === Infinity) return FOR_EVER;
  if (typeof ttl !== 'number' || Number.isNaN(ttl))
    throw new TypeError('brood: a ttl must be a number of milliseconds');
  return Math.max(Math.ceil(ttl), 0);
}

/** @param {unknown} options */
function ttlIn(options = {}) {
  if (typeof options !== 'object' || options === null)
    throw new TypeError('brood: write a ttl as { ttl: milliseconds }');
  return milliseconds(Reflect.get(options, 'ttl'));
}

/** @param {string} prefix */
async function* pagesOf(prefix) {
  /** @type {Buffer | undefined} */
  let cursor;
  do {
    const { value, expected } = await connection.call({ op: Op.list, key: prefix, expected: cursor });
    cursor = expected;
    yield String(value)
      .split('\0')
      .slice(0, -1)
      .map((rest) => prefix + rest);
  } while (cursor);
}

/** Each once. JavaScript's order differs only where a surrogate meets a later character. @param {string[]} keys */
function sortedByBytes(keys) {
  const byBytes = (/** @type {string} */ left, /** @type {string} */ right) =>
    Buffer.compare(Buffer.from(left), Buffer.from(right));
  return keys
    .sort(keys.some((key) => /[\ue000-\uffff]/.test(key)) ? byBytes : undefined)
    .filter((key, index) => key !== keys[index - 1]);
}

/** @type {typeof import('../index.d.cts').store} */
const store = {
  get: read,
  set: async (key, value, options) =>
    void (await callHost({ op: Op.set, key, ttl: ttlIn(options), value: encode(value) })),
  del: async (key) => (await callHost({ op: Op.del, key })).number !== 0,
  expire: async (key, ttl) => (await callHost({ op: Op.expire, key, ttl: milliseconds(ttl) })).number !== 0,

  async incr(key, by = 1, options) {
    if (typeof by !== 'number') throw new TypeError('brood: the step of incr must be a number');
    return (await callHost({ op: Op.incr, key, ttl: ttlIn(options), number: by })).number;
  },

  async compareAndSet(key, expected, desired, options) {
    return (
      (await callHost({ op: Op.swap, key, ttl: ttlIn(options), value: encode(desired), expected: encode(expected) }))
        .number !== 0
    );
  },

  async ttl(key) {
    const { number } = await callHost({ op: Op.ttl, key });
    if (number === NO_KEY) return undefined;
    return number === FOR_EVER ? Infinity : number;
  },

  async list(prefix = '') {
    const pages = [];
    for await (const page of pagesOf(prefix)) pages.push(page);
    return sortedByBytes(pages.flat());
  },

  async *scan(prefix = '') {
    for await (const page of pagesOf(prefix)) yield* page;
  },
};

module.exports = { store };
