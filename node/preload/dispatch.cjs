'use strict';
// Under `--policy request` the supervisor has the clients, and sends a server one Unix socket for each that it is to
// hear from. This makes those look like the clients' own. src/front/backend.hpp has the protocol.
const net = require('node:net');
const { dispatched } = require('./traffic.cjs');

/** The mode of a Pipe that can be sent descriptors. */
const IPC = 2;

/** The HTTP servers that wait for their ports, by the number in their query. @type {Map<number, net.Server>} */
const asking = new Map();
let lastNumber = 0;
/**
 * The handle that a server is being given, and the socket that Node then makes of it.
 * @type {{socket?: net.Socket} | undefined}
 */
let arriving;

/** @param {any} socket */
function noteSocket(socket) {
  if (arriving && !arriving.socket) (arriving.socket = socket)[dispatched] = true;
}

/**
 * Says in a query that its server speaks plain HTTP/1.1, if it does. Call the result once the query has its answer.
 * @param {net.Server} server @param {any} query
 */
function declareKind(server, query) {
  if (!(server instanceof require('node:http').Server)) return () => {};
  const number = (query.brood_http = ++lastNumber);
  asking.set(number, server);
  return () => asking.delete(number);
}

/** @param {string} address @param {string} port */
const nameOf = (address, port) => (/** @type {object} */ out) => (
  Object.assign(out, { address, family: address.includes(':') ? 'IPv6' : 'IPv4', port: Number(port) }),
  0
);

/**
 * @param {any} server
 * @param {any} handle
 * @param {string[]} addresses
 * @param {(wasRefused: boolean) => void} tellClosed
 */
function accept(server, handle, [remoteHost, remotePort, localHost, localPort], tellClosed) {
  if (remoteHost)
    Object.assign(handle, { getpeername: nameOf(remoteHost, remotePort), getsockname: nameOf(localHost, localPort) });
  /** @type {{socket?: net.Socket}} */
  const own = (arriving = {});
  const { close } = handle;
  // The supervisor holds a copy of this end, so it can see an `end` but not a close.
  handle.close = (/** @type {any} */ done) => (
    own.socket?.writableFinished || tellClosed(!own.socket),
    close.call(handle, done)
  );
  try {
    if (server._handle?.onconnection) server._handle.onconnection(0, handle);
    else handle.close();
  } finally {
    arriving = undefined;
  }
}

/** Node allows a reset only of a TCP handle. */
function allowResets() {
  const { resetAndDestroy } = net.Socket.prototype;
  /** @this {any} */
  net.Socket.prototype.resetAndDestroy = function () {
    return this[dispatched] ? this.destroy() : resetAndDestroy.call(this);
  };
}
let allowsResets = false;

/** @param {{server: number}} notice @param {any} given */
function openChannel(notice, given) {
  const server = asking.get(notice.server);
  if (!server) return void given.close();
  if (!allowsResets) allowResets();
  allowsResets = true;
  if (!server.listeners('connection').includes(noteSocket)) server.prependListener('connection', noteSocket);
  // Node has wrapped the descriptor in a Pipe that would drop those that come over it. That one is left unused.
  const pipe = new given.constructor(IPC);
  pipe.open(given.fd);
  const buffer = Buffer.allocUnsafe(4096);
  // A read ends at a line that has a descriptor, so it brings at most one.
  const callback = (/** @type {number} */ size) => {
    const handle = pipe.pendingHandle;
    pipe.pendingHandle = undefined;
    for (const line of buffer.toString('latin1', 0, size - 1).split('\n')) {
      const [id, ...addresses] = line.split(' ');
      const sendId = (wasRefused = true) =>
        void (channel.writable && channel.write(`${id}${wasRefused ? ' refused' : ''}\n`));
      if (id !== '0' && handle) accept(server, handle, addresses, sendId);
      else sendId();
    }
    return true;
  };
  const channel = new net.Socket(
    /** @type {any} */ ({ handle: pipe, readable: true, writable: true, onread: { buffer, callback } }),
  );
  channel.on('error', () => {}).unref();
}

module.exports = { declareKind, openChannel };
