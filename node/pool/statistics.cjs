'use strict';

const PERCENTILES = [0.001, 0.01, 0.1, 1, 2.5, 10, 25, 50, 75, 90, 97.5, 99, 99.9, 99.99, 99.999];

/** Each doubling of a duration has 2 ** this many buckets, so a percentile is right to 1%. */
const PRECISION = 7;
const MOST_MICROSECONDS = 2 ** 31 - 1;

/** Of durations in milliseconds. Node's own would take a tenth of a tiny job's time to record it. */
class Histogram {
  #counts = new Float64Array((32 - PRECISION) << PRECISION);
  #totals = { count: 0, sum: 0, squares: 0, min: Infinity, max: 0 };

  /** @param {number} milliseconds */
  record(milliseconds) {
    const duration = Math.max(milliseconds, 0.001);
    const microseconds = Math.min(duration * 1000, MOST_MICROSECONDS);
    const shift = Math.max(31 - PRECISION - Math.clz32(microseconds), 0);
    this.#counts[(shift << PRECISION) + (microseconds >> shift)]++;
    const totals = this.#totals;
    totals.count++;
    totals.sum += duration;
    totals.squares += duration * duration;
    if (duration < totals.min) totals.min = duration;
    if (duration > totals.max) totals.max = duration;
  }

  reset() {
    this.#counts.fill(0);
    this.#totals = new Histogram().#totals;
  }

  /** @returns {import('../pool.d.cts').HistogramSummary} */
  summary() {
    const { count, sum, squares, min, max } = this.#totals;
    const mean = sum / count;
    const figures = {
      average: mean,
      mean,
      stddev: Math.sqrt(Math.max(squares / count - mean * mean, 0)),
      min: Math.min(min, max),
      max,
    };
    const percentiles = PERCENTILES.map((share) => [`p${share}`.replace('.', '_'), this.#percentile(share)]);
    return { ...figures, ...Object.fromEntries(percentiles) };
  }

  /** @param {number} share */
  #percentile(share) {
    const { count, min, max } = this.#totals;
    let below = 0;
    const bucket = this.#counts.findIndex((inBucket) => (below += inBucket) >= (count * share) / 100);
    const shift = Math.max((bucket >> PRECISION) - 1, 0);
    const microseconds = (bucket - (shift << PRECISION)) * 2 ** shift;
    return microseconds > MOST_MICROSECONDS * 0.99 ? max : Math.min(Math.max(microseconds / 1000, min), max);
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
