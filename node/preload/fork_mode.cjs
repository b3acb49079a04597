'use strict';
// In pm2's fork mode an app is no cluster worker: it may fork a cluster of its own, and its `listen` binds at once.
// This asks the supervisor for its ports all the same, in a worker's words, so that clients can wait through a reload.
const fs = require('node:fs');
const net = require('node:net');
const util = require('node:util');
const { declareKind } = require('./dispatch.cjs');
const { exclusiveServers } = require('./servers.cjs');
const { keepSocketFile } = require('./socket_files.cjs');

/** @typedef {(message: object) => void} Send */

/** By `seq`. @type {Map<number, (reply: any, handle: any) => void>} */
const questions = new Map();
/** By the supervisor's key. @type {Map<string, any>} */
const handles = new Map();
let nextSeq = 0;

/** Stands in for a listening socket, and keeps the process alive as one would. @param {any} query */
function standInFor({ address, port, addressType }) {
  const alive = setInterval(() => {}, 2 ** 30);
  const name = { address: address ?? '::', port, family: address && addressType === 4 ? 'IPv4' : 'IPv6' };
  return {
    listen: () => 0,
    ref: () => alive.ref(),
    unref: () => alive.unref(),
    close: () => clearInterval(alive),
    fchmod: (/** @type {number} */ mode) => (
      fs.chmodSync(address, fs.statSync(address).mode | (mode & 1 ? 0o444 : 0) | (mode & 2 ? 0o222 : 0)),
      0
    ),
    ...(addressType !== -1 && { getsockname: (/** @type {object} */ out) => (Object.assign(out, name), 0) }),
  };
}

/** An app may change its socket's mode on the line after `listen`. @param {string} file */
function waitForFile(file) {
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let tries = 0; tries < 500 && !fs.existsSync(file); tries++) Atomics.wait(pause, 0, 0, 2);
}

/** @param {number} errno @param {any} query */
function listenError(errno, { address, port }) {
  const [code, text] = util.getSystemErrorMap().get(errno) ?? [];
  const where = port > 0 ? `${address ?? '::'}:${port}` : address;
  return Object.assign(new Error(`listen ${code}: ${text} ${where}`), {
    code,
    errno,
    syscall: 'listen',
    address: address ?? '::',
    port,
  });
}

/** @param {Send} send */
function holdPortsInSupervisor(send) {
  const tell = (/** @type {object} */ fields) => send({ cmd: 'NODE_CLUSTER', seq: nextSeq++, ...fields });
  const prototype = /** @type {any} */ (net.Server.prototype);
  const setUp = prototype._listen2;
  /** @this {any} */
  prototype._listen2 = function (/** @type {any[]} */ ...args) {
    const [given, port, addressType, backlog, fd, flags] = args;
    // Nobody can be waiting on a port that is yet to be chosen.
    if (this._handle || port === 0 || fd >= 0 || exclusiveServers.has(this)) return setUp.apply(this, args);
    const hasFile = addressType === -1 && given[0] !== '\0';
    const query = {
      address: hasFile ? require('node:path').resolve(given) : given,
      port,
      addressType,
      backlog,
      flags,
      index: 0,
      data: this._getServerData?.() ?? null,
    };
    const standIn = (this._handle = standInFor(query));
    const answered = declareKind(this, query);
    questions.set(nextSeq, ({ errno, key, data }, shared) => {
      answered();
      const wasClosed = this._handle !== standIn;
      if (errno || shared) standIn.close();
      if (errno) return wasClosed || ((this._handle = null), this.emit('error', listenError(errno, query)));
      const handle = shared ?? standIn;
      const close = handle.close.bind(handle);
      handle.close = (/** @type {any} */ done) => (handles.delete(key) && tell({ act: 'close', key }), close(done));
      handles.set(key, handle);
      if (wasClosed) return handle.close();
      if (data) this._setServerData?.(data);
      this._handle = handle;
      setUp.apply(this, args);
      tell({ act: 'listening', ...query });
    });
    tell({ act: 'queryServer', ...query });
    if (!hasFile) return;
    keepSocketFile(query.address);
    waitForFile(query.address);
  };

  /** @type {NodeJS.EventEmitter} */ (process).on(
    'internalMessage',
    (/** @type {any} */ message, /** @type {any} */ handle) => {
      if (message.cmd !== 'NODE_CLUSTER') return;
      const answer = questions.get(message.ack);
      if (questions.delete(message.ack)) answer?.(message, handle);
      if (message.act !== 'newconn') return;
      const server = handles.get(message.key);
      tell({ ack: message.seq, accepted: Boolean(server) });
      if (server) server.onconnection(0, handle);
      else handle.close();
    },
  );
}

module.exports = { holdPortsInSupervisor };
