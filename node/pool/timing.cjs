'use strict';
const { performance } = require('node:perf_hooks');

const origin = Number(process.hrtime.bigint()) / 1e6 - performance.now();

/** Milliseconds, on a clock that is the same for all threads. */
const now = () => origin + performance.now();

/** Longer than a sleeping thread takes to wake and answer, or two would never catch each other awake. */
const LONGEST_SPIN = 0.05;
/** After failures, one wait in this many still spins, to notice when that would pay again. */
const HIGHEST_PENALTY = 1024;

/** Spins before a sleep only while that has been paying off, so that a thread which shares a core loses little. */
class SpinPolicy {
  #waitsWithoutSpinning = 0;
  #penalty = 0;

  /** Whether `isReady` came true in time. @param {() => boolean} isReady */
  spin(isReady) {
    if (this.#waitsWithoutSpinning > 0) {
      this.#waitsWithoutSpinning--;
      return false;
    }
    for (const end = performance.now() + LONGEST_SPIN; performance.now() < end;) {
      if (!isReady()) continue;
      this.#penalty >>= 1;
      return true;
    }
    this.#waitsWithoutSpinning = this.#penalty;
    this.#penalty = Math.min(this.#penalty * 4 + 1, HIGHEST_PENALTY);
    return false;
  }
}

module.exports = { SpinPolicy, now };
