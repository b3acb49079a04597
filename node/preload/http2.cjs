'use strict';
// Counts HTTP/2 requests, and ends sessions without refusing one.
const fs = require('node:fs');
const { noteAnswer, noteEnd, noteStart } = require('./traffic.cjs');

/**
 * @typedef {import('node:http2').ServerHttp2Session} Session
 * @typedef {import('node:http2').ServerHttp2Stream} Stream
 * @typedef {import('./traffic.cjs').Socket} Socket
 * @typedef {{session: Session, streams: Set<Stream>, isLeaving: boolean}} Tracked
 */

/** How long new requests may be held back while a session is ended. */
const LONGEST_HOLD_MS = 250;
/** A GOAWAY that still allows every stream, as RFC 9113 asks a server to send first. Node has no call for it. */
const SHUTDOWN_NOTICE = Buffer.from('000008' + '07' + '00' + '00000000' + '7fffffff' + '00000000', 'hex');

/** @type {Map<Socket, Tracked>} */
const sessions = new Map();

/** @param {Session} session @param {Socket} socket */
function trackSession(session, socket) {
  /** @type {Set<Stream>} */
  const streams = new Set();
  /** @this {Stream} */
  function onClose() {
    streams.delete(this);
    noteEnd(socket);
    const status = this.sentHeaders?.[':status'];
    if (status) noteAnswer(Number(status) >= 500);
  }
  sessions.set(socket, { session, streams, isLeaving: false });
  session.on('close', () => sessions.delete(socket));
  session.prependListener('stream', (/** @type {Stream} */ stream) => {
    noteStart(socket);
    streams.add(stream.on('close', onClose));
  });
}

/** Keeps new requests from the app until the result is called. @param {Session} session @param {any[][]} held */
function holdRequests(session, held) {
  const { emit } = /** @type {NodeJS.EventEmitter} */ (session);
  const ignore = () => {};
  session.emit = (/** @type {string} */ name, /** @type {any[]} */ ...args) => {
    if (name !== 'stream') return emit.call(session, name, ...args);
    args[0].on('error', ignore);
    return held.push(args) > 0;
  };
  return () => {
    Reflect.deleteProperty(session, 'emit');
    for (const args of held)
      if (!args[0].destroyed) emit.call(session, 'stream', args[0].off('error', ignore), ...args.slice(1));
  };
}

/**
 * A request that crosses the GOAWAY is refused, and most clients send one as soon as they have an answer. So answers
 * are held back until the client has gone quiet, and the GOAWAY goes ahead of them.
 * @param {Tracked} tracked @param {Socket} socket
 */
function sendAway(tracked, socket) {
  const { session, streams } = tracked;
  if (tracked.isLeaving || session.closed || session.destroyed) return;
  tracked.isLeaving = true;
  /** @type {any[][]} */
  const held = [];
  const release = holdRequests(session, held);
  let isDone = false;
  const finish = () => {
    if (isDone) return;
    isDone = true;
    session.close();
    // The GOAWAY leaves at the end of this turn.
    setImmediate(release);
  };
  /** @param {() => void} then */
  const afterRoundTrip = (then) => session.destroyed || session.ping(() => setTimeout(() => isDone || then(), 2));
  const giveUpAt = performance.now() + LONGEST_HOLD_MS;
  const waitForQuiet = () => {
    const before = held.length + streams.size;
    const wasIdle = streams.size === 0;
    afterRoundTrip(() => {
      if ((!wasIdle || held.length !== before) && performance.now() < giveUpAt) return waitForQuiet();
      // Under TLS, or behind a frame that is half sent, there is no place for it.
      if (socket.encrypted || streams.size > 0 || socket._handle?.writeQueueSize !== 0) return finish();
      try {
        fs.writeSync(socket._handle.fd, SHUTDOWN_NOTICE);
      } catch {
        // The client has left.
      }
      afterRoundTrip(finish);
    });
  };
  waitForQuiet();
  setTimeout(finish, LONGEST_HOLD_MS * 4).unref();
}

const sendAllAway = () => sessions.forEach(sendAway);

/** What an HTTP/2 connection is doing, or nothing for another kind. @param {Socket} socket */
function useOfSession(socket) {
  const streams = sessions.get(socket)?.streams;
  if (!streams) return undefined;
  const isEventStream = (/** @type {Stream} */ stream) =>
    String(stream.sentHeaders?.['content-type']).startsWith('text/event-stream');
  if (streams.size === 0) return 'idle';
  return [...streams].every(isEventStream) ? 'streams' : 'requests';
}

module.exports = { sendAllAway, trackSession, useOfSession };
