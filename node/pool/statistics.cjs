'use strict';
const { createHistogram } = require('node:perf_hooks');

const PERCENTILES = [0.001, 0.01, 0.1, 1, 2.5, 10, 25, 50, 75, 90, 97.5, 99, 99.9, 99.99, 99.999];

/** Of durations in milliseconds, to the microsecond. */
class Histogram {
  #microseconds = createHistogram();

  /** @param {number} milliseconds */
  record(milliseconds) {
    this.#microseconds.record(Math.max(Math.trunc(milliseconds * 1000), 1));
  }

  reset() {
    this.#microseconds.reset();
  }

  /** @returns {import('../pool.d.cts').HistogramSummary} */
  summary() {
    const all = this.#microseconds;
    const figures = { average: all.mean, mean: all.mean, stddev: all.stddev, min: all.count > 0 ? all.min : 0, max: all.max };
    const percentiles = PERCENTILES.map((share) => [`p${share}`.replace('.', '_'), all.percentile(share)]);
    return /** @type {any} */ (Object.fromEntries([...Object.entries(figures), ...percentiles].map(([name, value]) => [name, Number(value) / 1000])));
  }
}

class Statistics {
  completed = 0;
  busyTime = 0;
  /** A moving average. */
  recentRunTime = 0;
  runTime = new Histogram();
  waitTime = new Histogram();
  #recordsTiming;

  /** @param {boolean} recordsTiming */
  constructor(recordsTiming) {
    this.#recordsTiming = recordsTiming;
  }

  /** @param {number} waited @param {number} ran */
  record(waited, ran) {
    this.busyTime += ran;
    this.recentRunTime += (ran - this.recentRunTime) / 8;
    if (!this.#recordsTiming) return;
    this.waitTime.record(waited);
    this.runTime.record(ran);
  }
}

module.exports = { Histogram, Statistics };
