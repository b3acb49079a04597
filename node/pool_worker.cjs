'use strict';
// A worker of `Pool::of_node`: loads the module named by its argument, and runs its exports as jobs.

/** @param {object} message */
const reply = (message) => process.send?.(message);

/** @param {any} error */
function fail(error) {
  const { name, message, stack, code } = error instanceof Error ? /** @type {NodeJS.ErrnoException} */ (error) : { ...error, message: String(error) };
  reply({ brood: 'error', error: { name: String(name ?? ''), message, stack: String(stack ?? ''), code: String(code ?? '') } });
}

async function load() {
  const exports = await import(require('node:url').pathToFileURL(process.argv[1]).href);
  // As with piscina, a module may export a promise, to finish setting up first.
  const main = await exports.default;
  /** @param {string} name */
  return (name) => (name === 'default' ? (main?.default ?? main) : (exports[name] ?? main?.[name]));
}

load().then((find) => {
  process.on('message', async (/** @type {{name: string, args: unknown[]}} */ { name, args }) => {
    try {
      const job = find(name);
      if (typeof job !== 'function') throw new TypeError(`${process.argv[1]} exports no function named ${name}`);
      reply({ brood: 'result', value: await job(...args) });
    } catch (error) {
      fail(error);
    }
  });
  process.on('disconnect', () => process.exit());
  reply({ brood: 'ready' });
}, fail);
