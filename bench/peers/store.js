'use strict';
// store.js get|set COUNT IN_FLIGHT KEYS [CLIENT URL]: the twin of store.cpp, with Brood's Node client or Redis's.
const assert = require('node:assert/strict');

const [verb, count, inFlight, keys, client, url] = process.argv.slice(2);
const value = 'x'.repeat(100);
const keyOf = (number) => `key:${String(number).padStart(12, '0')}`;

async function repeat(times, lanes, call) {
  let next = 0;
  const lane = async () => {
    while (next < times) await call(next++);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

async function main() {
  const store = client ? await require(client).createClient({ url }).connect() : require(process.env.BROOD_PACKAGE).store;
  await repeat(keys, 4096, (key) => store.set(keyOf(key), value));
  const anyKey = () => keyOf(Math.floor(Math.random() * keys));
  const began = performance.now();
  await repeat(count, inFlight, verb === 'set' ? () => store.set(anyKey(), value) : async () => assert.equal(await store.get(anyKey()), value));
  console.log(`rate ${(count / (performance.now() - began)) * 1000}`);
}

main();
