'use strict';
// Most apps delete their Unix socket's file before they listen, and some when they exit. The primary holds that socket
// for all the workers, and clients would find nothing there until it had noticed.
const fs = require('node:fs');
const path = require('node:path');

/** @type {Set<string>} */
const kept = new Set();

/** @param {any} module @param {string} name @param {(...args: any[]) => unknown} pretend */
function spareKept(module, name, pretend) {
  const real = module[name];
  const isKept = (/** @type {unknown} */ file) => typeof file === 'string' && kept.has(path.resolve(file));
  module[name] = (/** @type {any[]} */ ...args) => (isKept(args[0]) ? pretend : real)(...args);
}

/** Deleting the file then seems to succeed, and does nothing. @param {string} file */
function keepSocketFile(file) {
  if (kept.has(path.resolve(file)) || kept.add(path.resolve(file)).size > 1) return;
  for (const name of ['unlink', 'rm']) {
    spareKept(fs, name, (...args) => process.nextTick(args.at(-1), null));
    spareKept(fs, `${name}Sync`, () => {});
    spareKept(fs.promises, name, async () => {});
  }
  require('node:module').syncBuiltinESMExports();
}

module.exports = { keepSocketFile };
