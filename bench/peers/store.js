'use strict';
// store.js get|get-object|get-large|set COUNT IN_FLIGHT KEYS CLIENT [URL]: the twin of store.cpp, with Brood's Node
// client or Redis's.
const assert = require('node:assert/strict');

const [verb, count, inFlight, keys, client, url] = process.argv.slice(2);
const value =
  verb === 'get-object'
    ? { user: 'reader', roles: ['buyer'], cart: { items: 3, total: 41.5 }, length: 0 }
    : 'x'.repeat(verb === 'get-large' ? 100_000 : 100);
const keyOf = (number) => `key:${String(number).padStart(12, '0')}`;

async function repeat(times, lanes, call) {
  let next = 0;
  const lane = async () => {
    while (next < times) await call(next++);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

async function main() {
  const store = url ? await require(client).createClient({ url }).connect() : require(client).store;
  await repeat(keys, 4096, (key) => store.set(keyOf(key), value));
  const anyKey = () => keyOf(Math.floor(Math.random() * keys));
  const began = performance.now();
  await repeat(
    count,
    inFlight,
    verb === 'set'
      ? () => store.set(anyKey(), value)
      : async () => assert.equal((await store.get(anyKey())).length, value.length),
  );
  console.log(`rate ${(count / (performance.now() - began)) * 1000}`);
}

main();
