'use strict';
const { connection } = require('./connection.cjs');
const { Op } = require('./protocol.cjs');
const { decode, encode } = require('./values.cjs');

/** @typedef {{listener(value: any): unknown, onGap(missed: number | undefined): unknown}} Subscriber */

/** @type {Map<string, Set<Subscriber>>} */
const topics = new Map();
/** @type {NodeJS.Timeout | undefined} */
let resubscribing;

connection.on('news', (/** @type {import('./protocol.cjs').Packet} */ { op, key, number, value }) => {
  for (const subscriber of topics.get(String(key ?? '')) ?? []) {
    // Each by itself, so that one which throws keeps nothing from the others.
    queueMicrotask(() => (op === Op.gap ? subscriber.onGap(number || undefined) : deliver(subscriber, value)));
  }
});

/** Anyone may publish on Redis. @param {Subscriber} subscriber @param {Buffer | undefined} bytes */
function deliver(subscriber, bytes) {
  let value;
  try {
    value = decode(bytes);
  } catch {
    return subscriber.onGap(1);
  }
  return subscriber.listener(value);
}

connection.on('lost', () => {
  clearTimeout(resubscribing);
  resubscribing = setTimeout(() => topics.forEach(resubscribe), 200).unref();
});

/** @param {Set<Subscriber>} subscribers @param {string} key */
function resubscribe(subscribers, key) {
  const tellOfGap = () => subscribers.forEach((subscriber) => subscriber.onGap(undefined));
  connection.call({ op: Op.subscribe, key }).then(tellOfGap, () => {});
}

/** A cluster worker lives as long as its channel does, and must be free to exit after its drain. */
const updateKeepAlive = () =>
  connection.setWanted(topics.size > 0 && !Reflect.get(require('node:cluster'), 'isWorker'));

/** @type {typeof import('../index.d.cts').bus} */
const bus = {
  publish: async (topic, value) => void (await connection.call({ op: Op.publish, key: topic, value: encode(value) })),

  async subscribe(topic, listener, { onGap } = {}) {
    if (typeof listener !== 'function')
      throw new TypeError('brood: subscribe needs a function to call with each message');
    /** @type {Subscriber} */
    const subscriber = {
      listener,
      onGap:
        onGap ?? ((missed) => process.emitWarning(`brood: ${missed ?? 'some'} messages on "${topic}" were missed`)),
    };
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

module.exports = { bus };
