'use strict';
// store.js get|get-object|get-large|set IN_FLIGHT KEYS CLIENT [URL]: the twin of store.cpp, with Brood's Node
// client or Redis's.
const assert = require('node:assert/strict');
const { printRateOf } = require('./meter');

const [verb, inFlight, keys, client, url] = process.argv.slice(2);
const value =
  verb === 'get-object'
    ? { user: 'reader', roles: ['buyer'], cart: { items: 3, total: 41.5 }, length: 0 }
    : 'x'.repeat(verb === 'get-large' ? 100_000 : 100);
const keyOf = (number) => `key:${String(number).padStart(12, '0')}`;

async function main() {
  const store = url ? await require(client).createClient({ url }).connect() : require(client).store;
  await Promise.all(Array.from({ length: keys }, (_, key) => store.set(keyOf(key), value)));
  const anyKey = () => keyOf(Math.floor(Math.random() * keys));
  const write = () => store.set(anyKey(), value);
  const read = async () => assert.equal((await store.get(anyKey())).length, value.length);
  await printRateOf(inFlight, verb === 'set' ? write : read);
}

main();
