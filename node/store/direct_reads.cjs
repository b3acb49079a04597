'use strict';
// Reads the embedded store's database in this thread, wherever that gives what its host would have answered.
const { performance } = require('node:perf_hooks');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { loadAddon } = require('../addon.cjs');
const { connection } = require('./connection.cjs');
const { Op } = require('./protocol.cjs');
const { decode } = require('./values.cjs');

/** Milliseconds. A read needs no turn of the event loop, so a loop of them is made to wait for one this often. */
const TURN = 1;

/** @type {{get(key: string, room: Buffer): string | number | Buffer | undefined | null, close(): void} | undefined} */
let reader;
const room = Buffer.allocUnsafeSlow(64 << 10);
let hasLocated = false;
/** How many calls on each key the host has not answered. A read must not overtake them. @type {Map<string, number>} */
const unanswered = new Map();
/** @type {Promise<void> | undefined} */
let turn;
let turnDeadline = 0;

connection.on('lost', () => {
  reader?.close();
  reader = undefined;
  hasLocated = false;
});

/** @param {import('./protocol.cjs').Request} request */
async function callHost(request) {
  const { key } = request;
  unanswered.set(key, (unanswered.get(key) ?? 0) + 1);
  try {
    return await connection.call(request);
  } finally {
    const left = Number(unanswered.get(key)) - 1;
    if (left > 0) unanswered.set(key, left);
    else unanswered.delete(key);
  }
}

async function openReader() {
  hasLocated = true;
  try {
    if (process.env.BROOD_STORE?.includes('://') || !loadAddon()) return;
    const { key, number } = await connection.call({ op: Op.locate, key: '' });
    reader = new (loadAddon().StoreReader)(String(key), number);
  } catch {
    // The host then reads for it, or says why not.
  }
}

/** Null if the host must be asked, which is also who refuses a bad key. @param {string} key */
function readHere(key) {
  if (!reader || typeof key !== 'string' || unanswered.has(key) || /\p{Surrogate}/u.test(key)) return null;
  try {
    const stored = reader.get(key, room);
    return typeof stored === 'number' ? room.subarray(0, stored) : stored;
  } catch {
    return null;
  }
}

/** @param {string} key */
async function read(key) {
  const stored = readHere(key);
  if (stored === null) {
    const answer = callHost({ op: Op.get, key });
    if (!hasLocated) openReader();
    return decode((await answer).value);
  }
  const value = decode(stored);
  if (!turn) {
    turnDeadline = performance.now() + TURN;
    turn = nextTurn().then(() => (turn = undefined));
  } else if (performance.now() > turnDeadline) {
    await turn;
  }
  return value;
}

module.exports = { callHost, read };
