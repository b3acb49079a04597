'use strict';
// A worker of `Pool::of_node`: loads the module named by its argument, and runs its exports as jobs.

const send = /** @type {Function} */ (process.send).bind(process);
/** @param {object} message */
const reply = (message) => send(message);
// Wrapped, so that no progress can be taken for a result.
process.send = (/** @type {unknown} */ value, /** @type {unknown[]} */ ...rest) =>
  send({ brood: 'progress', value }, ...rest);

/** @param {unknown} value */
const text = (value) => (typeof value === 'string' ? value : require('node:util').inspect(value));

/** @param {unknown} error */
function fail(error) {
  const { name = '', message = error, stack = '', code = '' } = Object(error);
  reply({ brood: 'error', error: { name: text(name), message: text(message), stack: text(stack), code: text(code) } });
}

async function load() {
  const exports = await import(require('node:url').pathToFileURL(process.argv[1]).href);
  // As with piscina, a module may export a promise, to finish setting up first.
  const main = await exports.default;
  /** @param {string} name */
  return (name) => (name === 'default' ? (main?.default ?? main) : (exports[name] ?? main?.[name]));
}

// Output to a pipe would otherwise be lost at the exit, and the pool's own program would find its pipe non-blocking.
for (const stream of [process.stdout, process.stderr]) Reflect.get(stream, '_handle')?.setBlocking?.(true);

load().then((find) => {
  process.on('message', async (/** @type {{name: string, args: unknown[]}} */ { name, args }) => {
    try {
      const job = name === '' ? () => {} : find(name);
      if (typeof job !== 'function') throw new TypeError(`${process.argv[1]} exports no function named ${name}`);
      reply({ brood: 'result', value: await job(...args) });
    } catch (error) {
      fail(error);
    }
  });
  process.on('disconnect', () => process.exit());
  reply({ brood: 'ready' });
}, fail);
