'use strict';
// Loaded before the app in each worker of `brood cluster`, and idle until the worker is asked to drain. Node's
// own `disconnect` resets requests in transit, cuts off large responses, and leaves the app's shutdown handler
// with a server that is closed already.

const cluster = /** @type {import('node:cluster').Cluster} */ (/** @type {unknown} */ (require('node:cluster')));
const net = require('node:net');

/** A keep-alive connection that has been silent for this many milliseconds is closed. The primary may give longer. */
let idleGrace = 300;
/** How long an app without a shutdown handler gets for work that its last responses left behind. */
const AFTERTHOUGHT = 500;
const CHECK_PERIOD = 20;

/**
 * @typedef {net.Server & {
 *   _handle: {close(): void, getsockname?(out: object): number} | null,
 *   closeIdleConnections?(): void,
 * }} Server
 * @typedef {net.Socket & {_handle?: object | null, _httpMessage?: object | null, parser?: object | null}} Socket
 * @typedef {{cmd?: string, errno?: number, signal: NodeJS.Signals, limit: number, idleGrace?: number}} PrimaryMessage
 */

/** Each server that listens or still has clients, with its connections. @type {Map<Server, Set<Socket>>} */
const servers = new Map();
/** Those that bind by themselves, such as a helper that requests call. @type {WeakSet<Server>} */
const exclusiveServers = new WeakSet();
/** @type {Set<import('node:http2').Http2Session>} */
const sessions = new Set();

/**
 * @template {import('node:events').EventEmitter} T
 * @param {Set<T>} set
 * @returns {(member: T) => void}
 */
function keepWhileOpen(set) {
  /** @this {T} */
  function forget() {
    set.delete(this);
  }
  return (member) => {
    set.add(member);
    member.on('close', forget);
  };
}

/** A socket that was sent to another process never says that it has closed. @param {Set<Socket>} sockets */
function forgetSent(sockets) {
  for (const socket of sockets) if (socket._handle === null) sockets.delete(socket);
}

/** @param {Set<Socket>} sockets @returns {(socket: Socket) => void} */
function keepSockets(sockets) {
  const keep = keepWhileOpen(sockets);
  let sizeToSweepAt = 16;
  return (socket) => {
    keep(socket);
    if (sockets.size < sizeToSweepAt) return;
    forgetSent(sockets);
    sizeToSweepAt = sockets.size * 2 + 16;
  };
}

function trackServers() {
  const { listen } = net.Server.prototype;
  /** @type {WeakMap<Server, Set<Socket>>} */
  const known = new WeakMap();
  /** @this {Server} @param {any} args */
  net.Server.prototype.listen = function (...args) {
    let sockets = known.get(this);
    if (!sockets) {
      known.set(this, (sockets = new Set()));
      this.prependListener('connection', keepSockets(sockets));
      this.prependListener('secureConnection', keepSockets(sockets));
      this.prependListener('session', keepWhileOpen(sessions));
      this.on('close', () => servers.delete(this));
    }
    servers.set(this, sockets);
    // The primary spreads clients that way already, and can reload only a port that it holds.
    if (args[0]?.reusePort) args[0] = { ...args[0], reusePort: false, exclusive: false };
    if (args[0]?.exclusive) exclusiveServers.add(this);
    return listen.apply(this, args);
  };
}

/**
 * Closes the socket but leaves a stand-in, so that the app's own `server.close()` still succeeds.
 * @type {WeakSet<object>}
 */
const standIns = new WeakSet();

/** @param {Server} server */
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

/** When each connection last made progress. @type {WeakMap<Socket, {bytes: number, since: number}>} */
const activity = new WeakMap();

/** @param {Socket} socket */
function isQuiet(socket) {
  const bytes = socket.bytesRead + socket.bytesWritten;
  const last = activity.get(socket);
  if (last?.bytes === bytes && !socket._httpMessage && socket.writableLength === 0) {
    return performance.now() - last.since >= idleGrace;
  }
  activity.set(socket, { bytes, since: performance.now() });
  return false;
}

/**
 * Only Node knows which connections are between requests, but it also closes those whose response is still
 * being flushed. So the ones that are not quiet are shielded from its sweep.
 * @param {Server} server
 * @param {Set<Socket>} sockets
 */
function closeQuietConnections(server, sockets) {
  if (!server.closeIdleConnections) return;
  const shielded = [];
  for (const socket of sockets) {
    if (!isQuiet(socket)) shielded.push(socket);
    else if (socket.parser && socket.bytesRead === 0) socket.destroy(); // A browser's spare connection.
  }
  for (const socket of shielded) socket.destroy = () => socket;
  server.closeIdleConnections();
  for (const socket of shielded) Reflect.deleteProperty(socket, 'destroy');
}

/**
 * Libraries such as signal-exit listen to every signal, and are not the app's shutdown handler.
 * @param {NodeJS.Signals} signal
 */
const ownListeners = (signal) => process.listenerCount(signal) - process.listenerCount('SIGVTALRM');

/** Sends pm2's message, and says whether the app seems to act on it. */
function sendShutdownMessage() {
  const listeners = process.listeners('message').filter((listener) => !nodeListeners.includes(listener));
  if (listeners.length === 0) return false;
  let beganWork = false;
  const hook = require('node:async_hooks').createHook({ init: () => void (beganWork = true) }).enable();
  process.emit('message', 'shutdown', undefined);
  hook.disable();
  return beganWork || listeners.some((listener) => String(listener).includes('shutdown'));
}

/** @param {NodeJS.Signals} received The signal that the primary got. */
function handOverToApp(received) {
  process.channel?.unref();
  const other = received === 'SIGINT' ? 'SIGTERM' : 'SIGINT';
  const sourcesOf = (/** @type {NodeJS.Signals} */ name) => process.listeners(name).map(String);
  const losesNothing = sourcesOf(received).every((source) => sourcesOf(other).includes(source));
  const signal = losesNothing && ownListeners(other) > ownListeners(received) ? other : received;
  // The handler may say goodbye to WebSockets first. What then remains would hold up its `server.close()`.
  setTimeout(() => servers.forEach((sockets) => sockets.forEach((socket) => socket.destroy())), AFTERTHOUGHT).unref();
  if (ownListeners(signal) > 0) {
    /** @type {NodeJS.EventEmitter} */ (process).emit(signal, signal, require('node:os').constants.signals[signal]);
  } else if (!sendShutdownMessage()) {
    setTimeout(() => process.exit(), AFTERTHOUGHT).unref();
  }
}

/** @param {import('node:http').ServerResponse & {_header?: string, _last?: boolean}} response */
function closeAfter(response) {
  response.shouldKeepAlive = false;
  const { writeHead } = response;
  // The app's own `Connection: keep-alive`, in whichever way it is given, would overrule that.
  response.writeHead = (/** @type {any} */ ...args) => {
    writeHead.apply(response, args);
    response._header = response._header?.replace(/^connection: *keep-alive/im, 'Connection: close');
    response._last = true;
    return response;
  };
}

/** Says how many connections are left. @param {boolean} exclusive */
function windDown(exclusive) {
  let connections = 0;
  for (const [server, sockets] of servers) {
    if (exclusiveServers.has(server) !== exclusive) continue;
    stopAccepting(server);
    forgetSent(sockets);
    closeQuietConnections(server, sockets);
    connections += sockets.size;
  }
  return connections;
}

/** @param {PrimaryMessage} request */
function drain({ signal, limit, idleGrace: grace = idleGrace }) {
  idleGrace = grace;
  require('node:diagnostics_channel').subscribe('http.server.request.start', (message) => {
    closeAfter(/** @type {{response: import('node:http').ServerResponse}} */ (message).response);
  });
  const deadline = performance.now() + limit;
  const check = () => {
    for (const session of sessions) session.close();
    const connections = windDown(false) || windDown(true);
    if (connections === 0 || performance.now() >= deadline) handOverToApp(signal);
    // After I/O, so that a request that came while the loop was blocked is seen before its connection is judged.
    else setTimeout(() => setImmediate(check), CHECK_PERIOD);
  };
  check();
}

/** Those that Node's cluster module has added. */
const nodeListeners = process.listeners('message');

function start() {
  if (process.env.BROOD_NODE_OPTIONS) process.env.NODE_OPTIONS = process.env.BROOD_NODE_OPTIONS;
  else delete process.env.NODE_OPTIONS;
  delete process.env.BROOD_NODE_OPTIONS;

  trackServers();
  // Output to a pipe would otherwise queue without limit, and be lost when the app exits or crashes.
  for (const stream of [process.stdout, process.stderr]) Reflect.get(stream, '_handle')?.setBlocking?.(true);

  /** The primary reports a refused port in one line, which a stack trace from every worker would bury. */
  let refusal = 0;
  /** @type {NodeJS.EventEmitter} */ (process).prependListener('internalMessage', (/** @type {PrimaryMessage} */ message) => {
    if (message.cmd === 'NODE_BROOD_DRAIN') drain(message);
    else if (message.errno) refusal = message.errno;
  });
  process.on('uncaughtExceptionMonitor', (/** @type {NodeJS.ErrnoException} */ error) => {
    const refused = refusal !== 0 && error?.errno === refusal && error.syscall === 'bind';
    if (refused && process.listenerCount('uncaughtException') === 0) process.exit(1);
  });
  process.send?.({ cmd: 'NODE_BROOD_PRELOADED' });
}

// The app's threads load this file too, and by then the variable is gone.
if (cluster.isWorker && 'BROOD_NODE_OPTIONS' in process.env) start();
