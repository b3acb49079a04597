'use strict';
// CommonJS, for the script's own files.

/** @typedef {{exports: unknown, filename: string}} Module */

/** @param {string} message @param {string} code */
const failure = (message, code) => Object.assign(new Error(message), { code });

/** @param {Host} host @param {object} workerThreads */
module.exports = function makeLoader(host, workerThreads) {
  /** @type {Map<string, Module>} */
  const cache = new Map();
  /** @type {Module | undefined} */
  let main;

  /** @param {string} name @param {string} folder */
  function resolve(name, folder) {
    const path = name.startsWith('/') ? name : `${folder}/${name}`;
    const manifest = host.findFile(`${path}/package.json`);
    const entry = manifest && `${path}/${JSON.parse(host.readFile(manifest)).main}`;
    const asFile = (/** @type {string} */ stem) => [stem, `${stem}.js`, `${stem}.json`];
    for (const candidate of [
      ...asFile(path),
      ...(entry ? [...asFile(entry), ...asFile(`${entry}/index`)] : []),
      `${path}/index.js`,
      `${path}/index.json`,
    ]) {
      const file = host.findFile(candidate);
      if (file) return file;
    }
    throw failure(`Cannot find module '${name}'`, 'MODULE_NOT_FOUND');
  }

  /** @param {string} folder */
  function requireFrom(folder) {
    /** @param {string} name */
    function require(name) {
      if (name === 'worker_threads' || name === 'node:worker_threads') return workerThreads;
      if (/^(\.\.?(\/|$)|\/)/.test(name)) return load(resolve(name, folder));
      const advice =
        "A script worker has only 'worker_threads' and its own files; run this script on Node, with brood::fork";
      throw failure(`Cannot load '${name}'. ${advice}`, 'MODULE_NOT_FOUND');
    }
    return Object.assign(require, { main, resolve: (/** @type {string} */ name) => resolve(name, folder) });
  }

  /** @param {Module} module @param {string} source @param {string} folder */
  function run(module, source, folder) {
    main ??= module;
    const body = host.compile(source.startsWith('#!') ? `//${source}` : source, module.filename);
    body.call(module.exports, module.exports, requireFrom(folder), module, module.filename, folder);
  }

  /** @param {string} filename */
  function load(filename) {
    const known = cache.get(filename);
    if (known) return known.exports;
    /** @type {Module} */
    const module = { exports: {}, filename };
    cache.set(filename, module);
    try {
      const text = host.readFile(filename);
      const source = text[0] === '\uFEFF' ? text.slice(1) : text;
      if (filename.endsWith('.json')) module.exports = JSON.parse(source);
      else run(module, source, filename.slice(0, filename.lastIndexOf('/')) || '/');
    } catch (error) {
      cache.delete(filename);
      throw error;
    }
    return module.exports;
  }

  return {
    /** @param {string} script @param {boolean} isSource @param {string} cwd */
    runMain(script, isSource, cwd) {
      if (isSource) run({ exports: {}, filename: '[worker eval]' }, script, cwd);
      else load(resolve(script, cwd));
    },
  };
};
