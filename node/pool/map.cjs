'use strict';
const { Fifo } = require('./job.cjs');

/**
 * Runs a job for each item, at most `window` ahead of the reader, and yields the results in order. Leaving early, or a
 * failure, takes no more items; `onEnd` then sees to the jobs that were begun.
 * @template T, R
 * @param {Iterable<T> | AsyncIterable<T>} items @param {(item: T) => Promise<R>} run @param {number} window @param {()
 * => void} onEnd
 */
async function* mapInOrder(items, run, window, onEnd) {
  /** @type {Fifo<Promise<R>>} */
  const results = new Fifo();
  let isOver = false;
  let wakeReader = () => {};
  let wakeFeeder = () => {};

  /** @param {Promise<R>} result */
  const add = (result) => {
    result.catch(() => {}); // It is awaited in its turn.
    results.push(result);
    wakeReader();
  };
  // Apart from the reader, so that a slow source holds back no result that is ready.
  const feed = async () => {
    for await (const item of items) {
      if (!isOver) add(run(item));
      if (!isOver && results.size >= window) await new Promise((resolve) => (wakeFeeder = () => resolve(undefined)));
      if (isOver) return;
    }
  };
  feed()
    .catch((error) => add(Promise.reject(error)))
    .finally(() => ((isOver = true), wakeReader()));

  try {
    while (results.size > 0 || !isOver) {
      const next = results.shift();
      if (!next) {
        await new Promise((resolve) => (wakeReader = () => resolve(undefined)));
        continue;
      }
      const result = await next;
      wakeFeeder();
      yield result;
    }
  } finally {
    isOver = true;
    wakeFeeder();
    onEnd();
  }
}

/** Lets `await` gather all that it yields. @template R @param {AsyncGenerator<R>} results */
function awaitable(results) {
  /** @type {Promise<R[]> | undefined} */
  let gathered;
  const gather = async () => {
    const all = [];
    for await (const result of results) all.push(result);
    return all;
  };
  /** @type {Promise<R[]>['then']} */
  const then = (resolve, reject) => (gathered ??= gather()).then(resolve, reject);
  return Object.assign(results, { then, catch: (/** @type {any} */ reject) => then(undefined, reject) });
}

module.exports = { awaitable, mapInOrder };
