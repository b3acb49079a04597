'use strict';
// A pool's options: their defaults, and what is refused.
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { loadAddon } = require('../addon.cjs');

/** @typedef {import('../pool.d.cts').ResolvedOptions} Options */

/** @typedef {[description: string, isValid: (value: any) => boolean]} Rule */
/** @type {(least: number) => Rule} */
const atLeast = (least) => [`a number from ${least}`, (value) => typeof value === 'number' && value >= least];
/** @type {(type: string) => Rule} */
const ofType = (type) => [`of type ${type}`, (value) => typeof value === type];

/** @type {Record<string, Rule>} */
const RULES = {
  filename: ['a path or a file URL', (value) => typeof value === 'string' || value instanceof URL],
  name: ofType('string'),
  minThreads: atLeast(0),
  maxThreads: atLeast(1),
  idleTimeout: atLeast(0),
  closeTimeout: atLeast(0),
  timeout: atLeast(0),
  maxQueue: ["a number from 0, or 'auto'", (value) => value === 'auto' || atLeast(0)[1](value)],
  concurrentTasksPerWorker: atLeast(1),
  niceIncrement: atLeast(0),
  resourceLimits: ofType('object'),
  loadBalancer: ofType('function'),
  taskQueue: [
    'a TaskQueue',
    (queue) =>
      'size' in Object(queue) && ['push', 'shift', 'remove'].every((name) => typeof queue[name] === 'function'),
  ],
  errorClasses: ['an array', Array.isArray],
  transferList: ['an array', Array.isArray],
  signal: [
    'an AbortSignal or an EventEmitter',
    (signal) => typeof (signal.addEventListener ?? signal.on) === 'function',
  ],
  window: atLeast(1),
};

/** Null and undefined stand for the default. @param {any} options */
function checkOptions(options) {
  if (typeof options !== 'object' || options === null) throw new TypeError('options must be an object');
  for (const key in options) {
    const value = options[key];
    if (value !== undefined && value !== null && RULES[key]?.[1]?.(value) === false)
      throw new TypeError(`options.${key} must be ${RULES[key][0]}`);
  }
}

/** A name that is no file's is left for `require`, as a package's. @param {string | URL} filename */
function pathOf(filename) {
  if (filename instanceof URL || filename.startsWith('file:')) return fileURLToPath(filename);
  return filename.startsWith('/') || filename.startsWith('.') || fs.existsSync(filename)
    ? path.resolve(filename)
    : filename;
}

/** This process's share of the cores. Node 18 knows nothing of a container's CPU quota, and the addon does. */
function defaultSize() {
  const cores = loadAddon()?.availableParallelism() ?? os.availableParallelism?.() ?? os.cpus().length;
  return Math.max(Math.ceil(cores / (Number(process.env.BROOD_WORKERS) || 1)), 1);
}

/** @param {import('../pool.d.cts').Options} options @returns {Options} */
function resolveOptions(options) {
  checkOptions(options);
  const given = Object.fromEntries(
    Object.entries(options).filter(([key, value]) => (value !== undefined && value !== null) || key === 'workerData'),
  );
  const maxThreads = Math.ceil(given.maxThreads ?? Math.max(defaultSize(), given.minThreads ?? 0));
  const minThreads = given.minThreads ?? Math.min(Math.max(Math.floor(defaultSize() / 2), 1), maxThreads);
  if (minThreads > maxThreads) throw new RangeError('options.minThreads must not be above options.maxThreads');
  return {
    name: 'default',
    idleTimeout: 10_000,
    closeTimeout: 30_000,
    timeout: 0,
    concurrentTasksPerWorker: 1,
    niceIncrement: 0,
    recordTiming: true,
    workerHistogram: false,
    ...given,
    filename: given.filename ? pathOf(given.filename) : null,
    minThreads,
    maxThreads,
    maxQueue: given.maxQueue === 'auto' ? maxThreads ** 2 : (given.maxQueue ?? Infinity),
  };
}

module.exports = { checkOptions, pathOf, resolveOptions };
