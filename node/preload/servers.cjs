'use strict';
// Keeps track of the app's servers and their connections.
const net = require('node:net');
const { trackSession } = require('./http2.cjs');
const { noteClosed } = require('./traffic.cjs');

/**
 * @typedef {net.Server & {
 *   _handle: {close(): void, getsockname?(out: object): number} | null,
 *   closeIdleConnections?(): void,
 * }} Server
 * @typedef {import('./traffic.cjs').Socket} Socket
 */

/** Each server that listens or still has clients, with its connections. @type {Map<Server, Set<Socket>>} */
const servers = new Map();
/** Those that bind by themselves, such as a helper that requests call. @type {WeakSet<Server>} */
const exclusiveServers = new WeakSet();

/** A socket that was sent to another process never says that it has closed. @param {Set<Socket>} sockets */
function forgetSent(sockets) {
  for (const socket of sockets) if (socket._handle === null) sockets.delete(socket);
}

/** @param {Server} server */
function trackConnections(server) {
  /** @type {Set<Socket>} */
  const sockets = new Set();
  /** @type {Socket | undefined} */
  let newest;
  let sizeToSweepAt = 16;
  /** @this {Socket} */
  function forget() {
    sockets.delete(this);
    if (newest === this) newest = undefined;
    noteClosed(this);
  }
  /** @param {Socket} socket */
  function keep(socket) {
    // TLS takes the place of the connection that it runs over.
    if (socket._parent) sockets.delete(socket._parent);
    sockets.add((newest = socket.on('close', forget)));
    if (sockets.size < sizeToSweepAt) return;
    forgetSent(sockets);
    sizeToSweepAt = sockets.size * 2 + 16;
  }
  server.prependListener('connection', keep);
  server.prependListener('secureConnection', keep);
  // HTTP/2 makes its session while the connection is being announced.
  server.prependListener('session', (session) => newest && trackSession(session, newest));
  server.on('close', () => servers.delete(server));
  return sockets;
}

function trackServers() {
  const { listen } = net.Server.prototype;
  /** @type {WeakMap<Server, Set<Socket>>} */
  const known = new WeakMap();
  /** @this {Server} @param {any} args */
  net.Server.prototype.listen = function (...args) {
    const sockets = known.get(this) ?? trackConnections(this);
    known.set(this, sockets);
    servers.set(this, sockets);
    // The primary spreads clients that way already, and can reload only a port that it holds.
    if (args[0]?.reusePort) args[0] = { ...args[0], reusePort: false, exclusive: false };
    if (args[0]?.exclusive) exclusiveServers.add(this);
    return listen.apply(this, args);
  };
}

/** @type {WeakSet<object>} */
const standIns = new WeakSet();

/**
 * Closes the socket but leaves a stand-in, so that the app's own `server.close()` still succeeds.
 * @param {Server} server
 */
function stopAccepting(server) {
  const handle = server._handle;
  if (!handle || standIns.has(handle)) return;
  const address = server.address();
  const standIn = { close() {}, ref() {}, unref() {} };
  if (typeof address === 'object') {
    Object.assign(standIn, { getsockname: (/** @type {object} */ out) => (Object.assign(out, address), 0) });
  }
  standIns.add(standIn);
  server._handle = standIn;
  handle.close();
}

module.exports = { exclusiveServers, forgetSent, servers, stopAccepting, trackServers };
