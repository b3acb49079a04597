'use strict';
// What a pool shares with one of its threads: a ring of reports, and the words by which each wakes the other.
// Whatever does not fit in memory goes over their port, where `null` only wakes the receiver, and a number says whose
// report is next.
const { receiveMessageOnPort } = require('node:worker_threads');
const { Decoder, copyWords, decode, encoder } = require('./codec.cjs');
const { now } = require('./timing.cjs');

/**
 * @typedef {[id: number, flags: number, name: string | undefined, filename: string | undefined, value: any]} JobRecord
 * @typedef {[id: number, kind: number, started: number, ended: number, value: any]} Report
 * @typedef {import('node:worker_threads').MessagePort} MessagePort
 */

const JobFlag = Object.freeze({ spreads: 1, reportsStart: 2, isSource: 4 });
const ReportKind = Object.freeze({ value: 0, error: 1, started: 2, ready: 3 });
/** A thread that naps is blocked, and looks for work within a millisecond. One that sleeps is in its event loop. */
const ThreadState = Object.freeze({ awake: 0, napping: 1, asleep: 2 });

const WORDS = 256 << 10;
/** In the place of a report: the next is at the front. */
const WRAP = -1;

// Each on a cache line of its own, but for the two that only the pool writes.
const STATE = 0;
const POSTED_JOBS = 32;
const IS_HALTED = 33;
const POSTED_REPORTS = 64;
const WRITTEN = 65;
const READ = 96;
const WANTS_WAKING = 128;
const CONTROL_WORDS = 160;

/** @param {any} message @returns {any} */
const recordIn = (message) => (Array.isArray(message) ? message : decode(message));

/** @param {import('./codec.cjs').Encoded} encoded */
const buffersOf = ({ words, attachments }) => [words.buffer, ...attachments];

class PoolEnd {
  memory = new SharedArrayBuffer((CONTROL_WORDS + WORDS) * 4);
  #control = new Int32Array(this.memory, 0, CONTROL_WORDS);
  #words = new Int32Array(this.memory, CONTROL_WORDS * 4);
  #decoder = new Decoder(this.#words);
  #read = 0;
  #receivedReports = 0;
  #nextId = 0;
  #port;
  #onReport;

  /** @param {MessagePort} port @param {(report: Report) => void} onReport @param {() => void} onWoken */
  constructor(port, onReport, onWoken) {
    this.#port = port;
    this.#onReport = onReport;
    port.on('message', (message) => (this.#receive(message), onWoken()));
    port.on('messageerror', (error) => (this.#receiveUnreadable(error), onWoken())).unref();
  }

  get state() {
    return Atomics.load(this.#control, STATE);
  }

  wake() {
    const state = Atomics.exchange(this.#control, STATE, ThreadState.awake);
    if (state === ThreadState.napping) Atomics.notify(this.#control, STATE);
    if (state === ThreadState.asleep) this.#port.postMessage(null);
  }

  /**
   * The thread takes it before any job that is added to the ring later.
   * @param {unknown} job
   * @param {any[]} [transferList]
   */
  post(job, transferList) {
    this.#port.postMessage(job, transferList);
    Atomics.add(this.#control, POSTED_JOBS, 1);
    // One that is asleep must still say so: it may have done this job already.
    if (Atomics.compareExchange(this.#control, STATE, ThreadState.napping, ThreadState.awake) === ThreadState.napping)
      Atomics.notify(this.#control, STATE);
  }

  /** A halted thread begins no job after the next report that `collect` can miss. @param {boolean} isHalted */
  setHalted(isHalted) {
    Atomics.store(this.#control, IS_HALTED, Number(isHalted));
    if (!isHalted) this.wake();
  }

  /** Has the next report call `onWoken`. One that is there already does not. */
  askToBeWoken() {
    Atomics.store(this.#control, WANTS_WAKING, 1);
  }

  get hasReports() {
    return Atomics.load(this.#control, WRITTEN) !== this.#read || this.#hasPostedReports();
  }

  collect() {
    const written = Atomics.load(this.#control, WRITTEN);
    if (written !== this.#read) this.#readUpTo(written);
    if (this.#hasPostedReports()) this.collectPosted();
  }

  collectPosted() {
    for (;;) {
      let entry;
      try {
        entry = receiveMessageOnPort(this.#port);
      } catch (error) {
        this.#receiveUnreadable(error);
        continue;
      }
      if (!entry) return;
      this.#receive(entry.message);
    }
  }

  #hasPostedReports() {
    return ((Atomics.load(this.#control, POSTED_REPORTS) - this.#receivedReports) | 0) > 0;
  }

  /** @param {number} written */
  #readUpTo(written) {
    while (this.#read !== written) {
      if (this.#words[this.#read] === WRAP) this.#read = 0;
      const report = this.#decoder.decode(this.#read);
      this.#read = this.#decoder.position;
      this.#onReport(report);
    }
    Atomics.store(this.#control, READ, written);
  }

  /** @param {unknown} message */
  #receive(message) {
    if (typeof message === 'number') this.#nextId = message;
    if (message === null || typeof message === 'number') return;
    this.#receivedReports++;
    this.#onReport(recordIn(message));
  }

  /** Such as one that is nested too deeply for this thread's stack. @param {unknown} error */
  #receiveUnreadable(error) {
    this.#receive([this.#nextId, ReportKind.error, now(), now(), { thrown: error }]);
  }
}

class ThreadEnd {
  #control;
  #words;
  #written = 0;
  #receivedJobs = 0;
  /** @type {JobRecord[]} */
  #jobs = [];
  #port;

  /** @param {SharedArrayBuffer} memory @param {MessagePort} port @param {() => void} onWoken */
  constructor(memory, port, onWoken) {
    this.#control = new Int32Array(memory, 0, CONTROL_WORDS);
    this.#words = new Int32Array(memory, CONTROL_WORDS * 4);
    this.#port = port.on('message', (message) => (this.#receive(message), onWoken()));
    // That ends the thread, which fails the job that it was sent.
    port.on('messageerror', (error) => {
      throw error;
    });
  }

  /** @param {number} state */
  setState(state) {
    Atomics.store(this.#control, STATE, state);
  }

  /** Returns at once unless its state is `napping`. @param {number} milliseconds */
  nap(milliseconds) {
    Atomics.wait(this.#control, STATE, ThreadState.napping, milliseconds);
  }

  get isHalted() {
    return Atomics.load(this.#control, IS_HALTED) !== 0;
  }

  get hasPostedJob() {
    return this.#jobs.length > 0 || ((Atomics.load(this.#control, POSTED_JOBS) - this.#receivedJobs) | 0) > 0;
  }

  takePostedJob() {
    if (this.#jobs.length === 0) this.#receive(receiveMessageOnPort(this.#port)?.message);
    return this.#jobs.shift();
  }

  /** Throws if it cannot be cloned. @param {Report} report @param {any[]} [transferList] */
  report(report, transferList) {
    if (transferList || !encoder.encode(report)) {
      this.#port.postMessage(report[0]);
      return this.#post(report, transferList);
    }
    if (encoder.attachments.length === 0 && this.#write(encoder.words, encoder.size)) {
      if (Atomics.load(this.#control, WANTS_WAKING) && Atomics.exchange(this.#control, WANTS_WAKING, 0))
        this.#port.postMessage(null);
      return;
    }
    const encoded = encoder.take();
    this.#post(encoded, buffersOf(encoded));
  }

  /** @param {unknown} message @param {any[]} [transferList] */
  #post(message, transferList) {
    this.#port.postMessage(message, transferList);
    Atomics.add(this.#control, POSTED_REPORTS, 1);
  }

  /** @param {Int32Array} words @param {number} size */
  #write(words, size) {
    const read = Atomics.load(this.#control, READ);
    let position = this.#written;
    if (read <= position && position + size >= WORDS && size < read) {
      this.#words[position] = WRAP;
      position = 0;
    }
    if (position + size >= (read > position ? read : WORDS)) return false;
    copyWords(words, size, this.#words, position);
    Atomics.store(this.#control, WRITTEN, (this.#written = position + size));
    return true;
  }

  /** @param {unknown} message */
  #receive(message) {
    if (!message) return;
    this.#receivedJobs++;
    this.#jobs.push(recordIn(message));
  }
}

module.exports = { JobFlag, PoolEnd, ReportKind, ThreadEnd, ThreadState, buffersOf };
