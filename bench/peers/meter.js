'use strict';
// The twin of bench/meter.hpp and loads.hpp.
const WARM_UP_SECONDS = 0.5;
const SECONDS = 1;

class Meter {
  isRunning = true;
  #began = performance.now();
  #count = 0;
  #nextLook = 0;
  #isWarm = false;
  #rate = 0;

  count() {
    if (++this.#count < this.#nextLook || !this.isRunning) return;
    this.#nextLook = this.#count + 1 + (this.#count >> 6);
    const spent = (performance.now() - this.#began) / 1000;
    if (spent < (this.#isWarm ? SECONDS : WARM_UP_SECONDS)) return;
    if (this.#isWarm) {
      this.#rate = this.#count / spent;
      this.isRunning = false;
      return;
    }
    this.#isWarm = true;
    this.#began = performance.now();
    this.#count = this.#nextLook = 0;
  }

  printRate() {
    console.log(String(this.#rate));
  }
}

/** Keeps so many calls of `work` going, and prints how many end in a second. */
async function printRateOf(inFlight, work) {
  const meter = new Meter();
  const lane = async () => {
    for (; meter.isRunning; meter.count()) await work();
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  meter.printRate();
}

module.exports = { Meter, printRateOf };
