'use strict';
// `node:child_process`, with a launcher that does not copy the parent. Each function calls Node's own, and stands in for
// Node's launcher only for the length of that call, so the rest of the program is not affected.
const nodes = require('node:child_process');
const { promisify } = require('node:util');
const { loadAddon, requireAddon } = require('./addon.cjs');
const { ProcessHandle, runToEnd } = require('./process/launcher.cjs');

const { ChildProcess } = nodes;

/** Under Node's permission model, it is for Node to refuse. */
const canLaunch = () => loadAddon() !== undefined && Reflect.get(process, 'permission')?.has('child') !== false;

/** `execFile` passes on only the options that it knows. @param {any[]} args */
function ownOptionsIn(args) {
  const { killTree, dieWithParent } = args.findLast((arg) => typeof arg === 'object' && arg !== null && !Array.isArray(arg)) ?? {};
  if (killTree || dieWithParent) requireAddon(killTree ? 'killTree' : 'dieWithParent');
  return { killTree, dieWithParent };
}

/**
 * Makes a function that calls `original` while `holder.spawn` is replaced, for one use.
 * @param {Function} original @param {() => any} findHolder @param {(self: any, options: any, spawn: Function) => unknown} standIn
 * @returns {any}
 */
function withLauncher(original, findHolder, standIn) {
  /** @param {any[]} args */
  function launching(...args) {
    const own = ownOptionsIn(args);
    if (!canLaunch()) return original(...args);
    const holder = findHolder();
    const { spawn } = holder;
    holder.spawn = function (/** @type {object} */ options) {
      holder.spawn = spawn;
      return standIn(this, Object.assign(options, own), spawn);
    };
    try {
      return original(...args);
    } finally {
      holder.spawn = spawn;
    }
  }
  return Object.defineProperties(launching, { name: { value: original.name }, length: { value: original.length } });
}

/** @param {Function} original */
const asynchronous = (original) =>
  withLauncher(original, () => ChildProcess.prototype, (child, options, spawn) => {
    child._handle = new ProcessHandle(options, child._handle.onexit);
    return spawn.call(child, options);
  });

/** @param {Function} original */
function promisifiable(original) {
  const promised = asynchronous(promisify(original));
  return Object.defineProperty(asynchronous(original), promisify.custom, { value: promised });
}

/** @type {object | undefined} */
let syncBinding;

/** @param {Function} original */
const synchronous = (original) =>
  withLauncher(original, () => (syncBinding ??= Reflect.get(process, 'binding')('spawn_sync')), (_, options) => runToEnd(options));

const spawn = asynchronous(nodes.spawn);
const fork = asynchronous(nodes.fork);
const exec = promisifiable(nodes.exec);
const execFile = promisifiable(nodes.execFile);
const spawnSync = synchronous(nodes.spawnSync);
const execSync = synchronous(nodes.execSync);
const execFileSync = synchronous(nodes.execFileSync);

module.exports = { ChildProcess, exec, execFile, execFileSync, execSync, fork, spawn, spawnSync };
