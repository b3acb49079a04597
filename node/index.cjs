'use strict';
// The store and the bus that the workers of `brood cluster` share. index.d.cts documents each call.
const { Connection } = require('./connection.cjs');
const { FOR_EVER, Op } = require('./protocol.cjs');
const { defineSessionStore } = require('./session_store.cjs');
const { decode, encode } = require('./values.cjs');

/** @typedef {{listener(value: any): unknown, onGap(missed: number | undefined): unknown}} Subscriber */

/** @type {Map<string, Set<Subscriber>>} */
const topics = new Map();
/** @type {NodeJS.Timeout | undefined} */
let resubscribing;

const connection = new Connection({
  onNews({ op, key = '', number, value }) {
    for (const subscriber of topics.get(String(key)) ?? []) {
      // Each by itself, so that one which throws keeps nothing from the others.
      queueMicrotask(() => (op === Op.gap ? subscriber.onGap(number || undefined) : subscriber.listener(decode(value))));
    }
  },
  onLost() {
    clearTimeout(resubscribing);
    resubscribing = setTimeout(() => topics.forEach(resubscribe), 200).unref();
  },
});

/** @param {Set<Subscriber>} subscribers @param {string} key */
function resubscribe(subscribers, key) {
  const tellOfGap = () => subscribers.forEach((subscriber) => subscriber.onGap(undefined));
  connection.call({ op: Op.subscribe, key }).then(tellOfGap, () => {});
}

/** A cluster worker lives as long as its channel does, and must be free to exit after its drain. */
const updateKeepAlive = () => connection.setWanted(topics.size > 0 && !Reflect.get(require('node:cluster'), 'isWorker'));

/** @param {unknown} ttl */
function milliseconds(ttl) {
  if (ttl === undefined || ttl === null || ttl === Infinity) return FOR_EVER;
  if (typeof ttl !== 'number' || Number.isNaN(ttl)) throw new TypeError('brood: a ttl must be a number of milliseconds');
  return Math.max(Math.ceil(ttl), 0);
}

/** @param {unknown} options */
function ttlIn(options = {}) {
  if (typeof options !== 'object' || options === null) throw new TypeError('brood: write a ttl as { ttl: milliseconds }');
  return milliseconds(Reflect.get(options, 'ttl'));
}

/** @type {typeof import('./index.d.cts').store} */
const store = {
  get: async (key) => decode((await connection.call({ op: Op.get, key })).value),
  set: async (key, value, options) => void (await connection.call({ op: Op.set, key, ttl: ttlIn(options), value: encode(value) })),
  del: async (key) => (await connection.call({ op: Op.del, key })).number !== 0,
  expire: async (key, ttl) => (await connection.call({ op: Op.expire, key, ttl: milliseconds(ttl) })).number !== 0,

  async incr(key, by = 1, options) {
    if (typeof by !== 'number') throw new TypeError('brood: the step of incr must be a number');
    return (await connection.call({ op: Op.incr, key, ttl: ttlIn(options), number: by })).number;
  },

  async compareAndSet(key, expected, desired, options) {
    return (await connection.call({ op: Op.swap, key, ttl: ttlIn(options), value: encode(desired), expected: encode(expected) })).number !== 0;
  },

  list: async (prefix = '') => String((await connection.call({ op: Op.list, key: prefix })).value).split('\0').slice(0, -1),
};

/** @type {typeof import('./index.d.cts').bus} */
const bus = {
  publish: async (topic, value) => void (await connection.call({ op: Op.publish, key: topic, value: encode(value) })),

  async subscribe(topic, listener, { onGap } = {}) {
    if (typeof listener !== 'function') throw new TypeError('brood: subscribe needs a function to call with each message');
    /** @type {Subscriber} */
    const subscriber = { listener, onGap: onGap ?? ((missed) => process.emitWarning(`brood: ${missed ?? 'some'} messages on "${topic}" were missed`)) };
    const subscribers = topics.get(topic) ?? new Set();
    topics.set(topic, subscribers.add(subscriber));
    const unsubscribe = () => {
      subscriber.listener = subscriber.onGap = () => {};
      if (!subscribers.delete(subscriber) || subscribers.size > 0) return;
      topics.delete(topic);
      updateKeepAlive();
      connection.call({ op: Op.unsubscribe, key: topic }).catch(() => {});
    };
    updateKeepAlive();
    try {
      await connection.call({ op: Op.subscribe, key: topic });
    } catch (error) {
      unsubscribe();
      throw error;
    }
    return unsubscribe;
  },
};

const SessionStore = defineSessionStore(store);

module.exports = { store, bus, SessionStore };
