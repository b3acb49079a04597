'use strict';
// A pool's waiting jobs, in memory that all of its threads share. Each thread claims one job when it is free to run it,
// so none waits behind a slow one, and the claim itself records who has it.
const { Decoder, copyWords } = require('./codec.cjs');

const SLOTS = 4096;
const WORDS = 1 << 20;
/** How far the writer goes between looks at whether it can start again from the front, which is still in the cache. */
const STRIDE = 16 << 10;
/** Jobs are numbered in order, modulo this plus one. */
const LAST_NUMBER = 0x3fffffff;

// Each on a cache line of its own: the next job to claim, and the next to write.
const HEAD = 0;
const TAIL = 32;
const FIRST_SLOT = 64;
const CONTROL_WORDS = FIRST_SLOT + SLOTS * 2;

// A slot is a state and a position. The state is the job's number while it waits, and then one of these.
const CANCELLED = -1;
/** @param {number} thread */
const claimedBy = (thread) => -2 * thread;
/** @param {number} thread */
const readBy = (thread) => -2 * thread - 1;

/** @param {number} number */
const slotOf = (number) => FIRST_SLOT + (number & (SLOTS - 1)) * 2;
/** @param {number} number */
const after = (number) => (number + 1) & LAST_NUMBER;

/** @typedef {{ringNumber: number, workerId: number}} Entry `ringNumber` is -1 unless it has a slot. */

class JobRingWriter {
  static LARGEST_JOB = WORDS / 8;

  memory = new SharedArrayBuffer((CONTROL_WORDS + WORDS) * 4);
  #control = new Int32Array(this.memory, 0, CONTROL_WORDS);
  #words = new Int32Array(this.memory, CONTROL_WORDS * 4);
  /** @type {(Entry | undefined)[]} */
  #entries = Array(SLOTS).fill(undefined);
  #oldest = 0;
  #tail = 0;
  #position = 0;
  /** Words up to here are known to be free. */
  #limit = 0;

  /** False if there is no room. @param {Entry} entry @param {Int32Array} words @param {number} size */
  add(entry, words, size) {
    if ((this.#position + size > this.#limit || this.#isOutOfSlots()) && !this.#makeRoom(size)) return false;
    const number = (entry.ringNumber = this.#tail);
    copyWords(words, size, this.#words, this.#position);
    this.#entries[number & (SLOTS - 1)] = entry;
    this.#control[slotOf(number) + 1] = this.#position;
    this.#control[slotOf(number)] = number;
    this.#position += size;
    Atomics.store(this.#control, TAIL, (this.#tail = after(number)));
    return true;
  }

  /** The thread that has claimed it, or 0. @param {Entry} entry */
  ownerOf({ ringNumber, workerId }) {
    return ringNumber < 0 ? workerId : Math.max(-Atomics.load(this.#control, slotOf(ringNumber)) >> 1, 0);
  }

  /** False if a thread has it. @param {Entry} entry */
  cancel({ ringNumber }) {
    return (
      ringNumber >= 0 &&
      Atomics.compareExchange(this.#control, slotOf(ringNumber), ringNumber, CANCELLED) === ringNumber
    );
  }

  /** @param {Entry} entry */
  forget(entry) {
    if (entry.ringNumber >= 0) this.#entries[entry.ringNumber & (SLOTS - 1)] = undefined;
    entry.ringNumber = -1;
  }

  /** For a thread that has exited, perhaps while it read a job. @param {number} thread */
  release(thread) {
    for (let number = this.#oldest; number !== this.#tail; number = after(number)) {
      Atomics.compareExchange(this.#control, slotOf(number), claimedBy(thread), readBy(thread));
    }
  }

  #isOutOfSlots() {
    return ((this.#tail - this.#oldest) & LAST_NUMBER) === SLOTS;
  }

  /** @param {number} size */
  #makeRoom(size) {
    this.#reclaim();
    if (this.#oldest === this.#tail) this.#position = 0;
    const firstInUse = this.#oldest === this.#tail ? WORDS : this.#control[slotOf(this.#oldest) + 1];
    if (firstInUse < this.#position && this.#position + size > WORDS && size < firstInUse) this.#position = 0;
    // The word before the first in use stays free, so that the two positions never meet.
    this.#limit = Math.min(firstInUse > this.#position ? firstInUse - 1 : WORDS, this.#position + size + STRIDE);
    return this.#position + size <= this.#limit && !this.#isOutOfSlots();
  }

  #reclaim() {
    for (; this.#oldest !== this.#tail; this.#oldest = after(this.#oldest)) {
      const state = Atomics.load(this.#control, slotOf(this.#oldest));
      if (state >= 0 || (state & 1) === 0) return;
      const entry = this.#entries[this.#oldest & (SLOTS - 1)];
      if (!entry) continue;
      entry.workerId = -state >> 1;
      this.forget(entry);
    }
  }
}

class JobRingReader {
  #control;
  #decoder;
  #thread;

  /** @param {SharedArrayBuffer} memory @param {number} thread From 1. */
  constructor(memory, thread) {
    this.#control = new Int32Array(memory, 0, CONTROL_WORDS);
    this.#decoder = new Decoder(new Int32Array(memory, CONTROL_WORDS * 4));
    this.#thread = thread;
  }

  /** The number of the first job that may be unclaimed, or -1. */
  next() {
    const head = Atomics.load(this.#control, HEAD);
    return head === Atomics.load(this.#control, TAIL) ? -1 : head;
  }

  /** Its record, unless another was quicker. @param {number} number */
  claim(number) {
    const control = this.#control;
    const slot = slotOf(number);
    const isOwn = Atomics.compareExchange(control, slot, number, claimedBy(this.#thread)) === number;
    Atomics.compareExchange(control, HEAD, number, after(number));
    if (!isOwn) return undefined;
    const record = this.#decoder.decode(control[slot + 1]);
    Atomics.store(control, slot, readBy(this.#thread));
    return record;
  }
}

module.exports = { JobRingReader, JobRingWriter };
