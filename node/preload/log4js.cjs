'use strict';
// In a cluster worker log4js opens no appender, and sends each line to a copy of itself in the primary. Brood's primary
// has none, so log4js is told that this process is the primary, and writes its own lines.
const Module = require('node:module');

function letLog4jsWrite() {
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

module.exports = { letLog4jsWrite };
