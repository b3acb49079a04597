'use strict';
// Calls the app's own shutdown handler, once its worker has drained.

/** How long an app without a handler gets for work that its last responses left behind. */
const EXIT_GRACE_MS = 500;

/** Those that Node's cluster module has added. */
const nodeListeners = process.listeners('message');

/**
 * Libraries such as signal-exit listen to every signal, and are not the app's shutdown handler.
 * @param {NodeJS.Signals} signal
 */
const ownListeners = (signal) => process.listenerCount(signal) - process.listenerCount('SIGVTALRM');

/**
 * The one that came, unless the app listens only to the other, apart from listeners that hear both.
 * @param {NodeJS.Signals} received
 * @returns {NodeJS.Signals}
 */
function signalToGive(received) {
  const other = received === 'SIGINT' ? 'SIGTERM' : 'SIGINT';
  const own = process.listeners(received).filter((listener) => !process.listeners(other).includes(listener));
  const losesNothing = own.length <= process.listenerCount('SIGVTALRM');
  return losesNothing && ownListeners(other) > ownListeners(received) ? other : received;
}

/**
 * Sends pm2's message. An app that starts no work on hearing it has no handler for it.
 * @param {() => void} ifIgnored
 */
function sendShutdownMessage(ifIgnored) {
  if (process.listeners('message').every((listener) => nodeListeners.includes(listener))) return ifIgnored();
  let beganWork = false;
  const hook = require('node:async_hooks').createHook({ init: () => void (beganWork = true) });
  hook.enable();
  process.emit('message', 'shutdown', undefined);
  hook.disable();
  // Once the promises that the message has settled have run on.
  queueMicrotask(() => {
    hook.disable();
    if (!beganWork) ifIgnored();
  });
  hook.enable();
}

/** @param {NodeJS.Signals} received The signal that the primary got. @param {() => void} dropConnections */
function handOverToApp(received, dropConnections) {
  process.channel?.unref();
  // The handler may say goodbye to WebSockets first. What then remains would hold up its `server.close()`.
  setTimeout(dropConnections, EXIT_GRACE_MS).unref();
  const signal = signalToGive(received);
  if (ownListeners(signal) > 0)
    /** @type {NodeJS.EventEmitter} */ (process).emit(signal, signal, require('node:os').constants.signals[signal]);
  else sendShutdownMessage(() => void setTimeout(() => process.exit(), EXIT_GRACE_MS).unref());
}

module.exports = { handOverToApp };
