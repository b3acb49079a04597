'use strict';
// What the pools in pools.js run.
const jobs = {
  small: ({ id, price, count }) => ({ id, total: price * count }),
  echo: (value) => value,
  first: (numbers) => numbers[0],
  /** The same amount of work, however many threads share a core. */
  heavy(rounds) {
    let hash = 1;
    for (let round = 0; round < rounds; round++) hash = Math.imul(hash ^ round, 0x9e3779b1);
    return hash;
  },
};

module.exports = jobs;
if (process.env.WORKERPOOL) require(process.env.WORKERPOOL).worker(jobs);
