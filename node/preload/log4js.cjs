'use strict';
// In a cluster worker log4js opens no appender, and sends each line to a copy of itself in the primary. Brood's primary
// has none, so log4js is told that this process is the primary, and writes its own lines. One that is bundled into the
// app cannot be told from the app, so the lines that it sends are printed instead.
const Module = require('node:module');
const { format } = require('node:util');

function poseAsPrimary() {
  const { require: load } = Module.prototype;
  Module.prototype.require = /** @type {any} */ (
    /** @this {Module} @param {string} id */
    function (id) {
      const loaded = load.call(this, id);
      const asks = id === 'cluster' && this.filename?.endsWith('/log4js/lib/clustering.js');
      return asks ? Object.create(loaded, { isMaster: { value: true }, isPrimary: { value: true } }) : loaded;
    }
  );
}

/** How log4js spells what JSON lacks. */
const SPECIAL_VALUES = new Map([
  ['__LOG4JS_undefined__', undefined],
  ['__LOG4JS_NaN__', NaN],
  ['__LOG4JS_Infinity__', Infinity],
  ['__LOG4JS_-Infinity__', -Infinity],
]);

/**
 * An event is a JSON array of all its objects and strings, itself first. A string in an object is an index into that.
 * @param {string} text
 */
function parseEvent(text) {
  /** @type {any[]} */
  const parts = JSON.parse(text);
  for (const part of parts.filter((each) => typeof each === 'object')) {
    for (const [key, index] of Object.entries(part)) {
      const value = typeof index === 'string' ? parts[Number(index)] : index;
      part[key] = SPECIAL_VALUES.has(value) ? SPECIAL_VALUES.get(value) : value;
    }
  }
  return parts[0];
}

/** In log4js's basic layout. @param {string} text */
function printEvent(text) {
  const { startTime, level, categoryName, data } = parseEvent(text);
  const values = data.map((/** @type {any} */ value) => (value?.message && value.stack ? value.stack : value));
  process.stdout.write(`[${startTime}] [${level.levelStr}] ${categoryName} - ${format(...values)}\n`);
}

function printWhatIsSent() {
  const send = /** @type {Function} */ (process.send);
  process.send = function (/** @type {any[]} */ ...args) {
    const isEvent = args[0]?.topic === 'log4js:message' && String(args[0].data).startsWith('[{');
    if (!isEvent) return send.apply(this, args);
    printEvent(args[0].data);
    return true;
  };
}

function letLog4jsWrite() {
  poseAsPrimary();
  printWhatIsSent();
}

module.exports = { letLog4jsWrite };
