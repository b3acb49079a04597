'use strict';
// `node:child_process`, with a launcher that does not copy the parent. Each function calls Node's own, and stands in
// for Node's launcher only for the length of that call, so the rest of the program is not affected.
const nodes = require('node:child_process');
const { promisify } = require('node:util');
const { loadAddon, requireAddon } = require('./addon.cjs');
const { ProcessHandle, runToEnd } = require('./process/launcher.cjs');

const { ChildProcess } = nodes;

/** `execFile` passes on only the options that it knows. @param {any[]} args */
function ownOptionsIn(args) {
  const { killTree, dieWithParent } =
    args.findLast((arg) => typeof arg === 'object' && arg !== null && !Array.isArray(arg)) ?? {};
  const option = (killTree && 'killTree') || (dieWithParent && 'dieWithParent');
  if (option) requireAddon(option);
  if (option && 'permission' in process)
    throw new Error(`brood: ${option} cannot be used under Node's permission model`);
  return { killTree, dieWithParent };
}

/**
 * Makes a function that calls `original` while `holder.spawn` is replaced, for one use.
 * @param {Function} original @param {() => any} findHolder @param {(self: any, options: any, spawn: Function) =>
 * unknown} standIn
 * @returns {any}
 */
function withLauncher(original, findHolder, standIn) {
  /** @param {any[]} args */
  function launching(...args) {
    const own = ownOptionsIn(args);
    // What the permission model forbids is for Node to refuse.
    if (!loadAddon() || 'permission' in process) return original(...args);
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
  withLauncher(
    original,
    () => ChildProcess.prototype,
    (child, options, spawn) => {
      child._handle = new ProcessHandle(options, child._handle);
      return spawn.call(child, options);
    },
  );

/** @param {Function} original */
function promisifiable(original) {
  const promised = asynchronous(promisify(original));
  return Object.defineProperty(asynchronous(original), promisify.custom, { value: promised });
}

/** @type {object | undefined} */
let syncBinding;

/** Under `--pending-deprecation`, Node would warn the app of a call that is not its own. */
function findSyncBinding() {
  const { noDeprecation } = process;
  Reflect.set(process, 'noDeprecation', true);
  syncBinding = Reflect.get(process, 'binding')('spawn_sync');
  Reflect.set(process, 'noDeprecation', noDeprecation);
  return syncBinding;
}

/** @param {Function} original */
const synchronous = (original) =>
  withLauncher(
    original,
    () => syncBinding ?? findSyncBinding(),
    (_, options) => runToEnd(options),
  );

const spawn = asynchronous(nodes.spawn);
const fork = asynchronous(nodes.fork);
const exec = promisifiable(nodes.exec);
const execFile = promisifiable(nodes.execFile);
const spawnSync = synchronous(nodes.spawnSync);
const execSync = synchronous(nodes.execSync);
const execFileSync = synchronous(nodes.execFileSync);

module.exports = { ChildProcess, exec, execFile, execFileSync, execSync, fork, spawn, spawnSync };
