'use strict';
// How a pool's thread finds the function that a job names.
const Module = require('node:module');
const { pathToFileURL } = require('node:url');

/** @typedef {(...args: any[]) => any} Handler */

/** Source text that is made anew for each job must not fill the heap. */
const MOST_HANDLERS = 1000;
/** By filename and name. @type {Map<string, Map<string, Handler>>} */
const known = new Map();

/** `require` comes first, for the sake of hooks such as ts-node's. @param {string} filename */
async function load(filename) {
  try {
    if (!filename.endsWith('.mjs')) return require(filename);
  } catch (/** @type {any} */ error) {
    // It may be an ES module, or in a language that only a loader knows.
    if (!(error instanceof SyntaxError) && !String(error?.code).startsWith('ERR_REQUIRE_')) throw error;
  }
  return import(pathToFileURL(filename).href);
}

/** A module may export a promise, to finish setting up first. @param {string} filename @param {string} name */
async function findExport(filename, name) {
  const exports = await load(filename);
  const main = typeof exports === 'function' ? exports : await exports?.default;
  const isOwn = (/** @type {any} */ holder) =>
    holder?.[name] !== Reflect.get(Function.prototype, name) && holder?.[name] !== Reflect.get({}, name);
  const handler = await (name === 'default' ? (main?.default ?? main) : [exports, main].find(isOwn)?.[name]);
  if (typeof handler === 'function') return handler;
  throw new Error(`No handler function exported from ${filename}${name === 'default' ? '' : ` by the name ${name}`}`);
}

/**
 * It is strict, so that assigning to a variable that it had captured throws.
 * @param {string} filename
 * @param {string} source
 */
function compile(filename, source) {
  /** @param {string} expression */
  const evaluate = (expression) => {
    const module = /** @type {any} */ (new Module(filename));
    Object.assign(module, {
      filename,
      paths: Reflect.get(Module, '_nodeModulePaths')(require('node:path').dirname(filename)),
    });
    module._compile(`'use strict'; module.exports = ${expression}`, filename);
    return module.exports;
  };
  try {
    return evaluate(`(${source})`);
  } catch {
    return evaluate(`Object.values({${source}})[0]`); // It is a method.
  }
}

/** Undefined until it has been loaded. @param {string} filename @param {string} name */
const knownHandler = (filename, name) => known.get(filename)?.get(name);

/** @param {string} filename @param {string} name @param {boolean} isSource @returns {Promise<Handler>} */
async function loadHandler(filename, name, isSource) {
  const handler = isSource ? compile(filename, name) : await findExport(filename, name);
  const byName = known.get(filename) ?? new Map();
  if (byName.size === MOST_HANDLERS) byName.clear();
  known.set(filename, byName.set(name, handler));
  return handler;
}

module.exports = { knownHandler, loadHandler };
