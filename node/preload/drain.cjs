'use strict';
// Stops taking clients, lets those that it has finish, and then hands over to the app's shutdown handler.
const datagrams = require('./datagrams.cjs');
const { sendAllAway, useOfSession } = require('./http2.cjs');
const { exclusiveServers, forgetSent, servers, stopAccepting } = require('./servers.cjs');
const { handOverToApp } = require('./shutdown.cjs');
const { closeAllAfterResponses } = require('./traffic.cjs');

/**
 * @typedef {import('./servers.cjs').Server} Server
 * @typedef {import('./traffic.cjs').Socket} Socket
 * @typedef {{signal: NodeJS.Signals, for_requests: number, for_streams: number, spread: number, idle_grace: number}}
 * DrainRequest
 */

const CHECK_PERIOD_MS = 20;
/** Nothing shows whether a datagram has been answered. */
const DATAGRAM_GRACE_MS = 1000;

/** @type {DrainRequest & {at: number}} */
let terms;
const state = { draining: false, requests: 0, streams: 0, idle: 0, closed_streams: 0, drained: false };

/** When each connection last made progress. @type {WeakMap<Socket, {bytes: number, since: number}>} */
const activity = new WeakMap();

const allSockets = () => [...servers.values()].flatMap((sockets) => [...sockets]);

/** @param {Socket} socket @returns {'requests' | 'streams' | 'idle'} */
function useOf(socket) {
  // An upgraded connection has lost its parser.
  if (!socket.parser) return useOfSession(socket) ?? 'streams';
  const response = socket._httpMessage;
  if (!response) return socket.writableLength > 0 ? 'requests' : 'idle';
  return /^content-type: *text\/event-stream/im.test(response._header ?? '') ? 'streams' : 'requests';
}

/** @param {Socket} socket */
function isQuiet(socket) {
  const bytes = socket.bytesRead + socket.bytesWritten;
  const last = activity.get(socket);
  if (last?.bytes === bytes && useOf(socket) === 'idle') return performance.now() - last.since >= terms.idle_grace;
  activity.set(socket, { bytes, since: performance.now() });
  return false;
}

/**
 * Only Node knows which connections are between requests, but it also closes those whose response is still
 * being flushed. So the ones that are not quiet are shielded from its sweep.
 * @param {Server} server @param {Socket[]} quiet @param {Socket[]} others
 */
function closeQuietConnections(server, quiet, others) {
  if (quiet.length === 0) return;
  for (const socket of quiet) if (socket.bytesRead === 0) socket.destroy(); // A browser's spare connection.
  for (const socket of others) socket.destroy = () => socket;
  server.closeIdleConnections?.();
  for (const socket of others) Reflect.deleteProperty(socket, 'destroy');
}

/** Counts the connections that are left, and gives the streams among them. @param {boolean} exclusive */
function windDown(exclusive) {
  const streams = [];
  for (const [server, sockets] of servers) {
    if (exclusiveServers.has(server) !== exclusive) continue;
    stopAccepting(server);
    forgetSent(sockets);
    /** @type {Socket[][]} */
    const [quiet, others] = [[], []];
    for (const socket of sockets) if (!socket.destroyed) (isQuiet(socket) ? quiet : others).push(socket);
    closeQuietConnections(server, quiet, others);
    for (const socket of others) {
      const use = useOf(socket);
      state[use]++;
      if (use === 'streams') streams.push(socket);
    }
  }
  return streams;
}

/**
 * Closes them at an even pace, so that the last goes at the deadline.
 * @param {Socket[]} streams
 * @param {number} timeLeft
 */
function closeSomeStreams(streams, timeLeft) {
  if (terms.spread === 0 || timeLeft > terms.spread) return;
  const mayStay = Math.ceil(((streams.length + state.closed_streams) * Math.max(timeLeft, 0)) / terms.spread);
  for (const socket of streams.slice(mayStay)) {
    socket.destroy();
    state.streams--;
    state.closed_streams++;
  }
}

/** Says whether there is nothing more to wait for. */
function check() {
  const elapsed = performance.now() - terms.at;
  const open = () => state.requests + state.streams + state.idle;
  state.requests = state.streams = state.idle = 0;
  sendAllAway();
  const streams = windDown(false);
  // A request may still call a server of the app's own.
  if (open() === 0) streams.push(...windDown(true));
  closeSomeStreams(streams, terms.for_streams - elapsed);
  if (elapsed >= terms.for_requests) return true;
  if (datagrams.hasSockets() && elapsed < DATAGRAM_GRACE_MS) return false;
  return open() === (elapsed >= terms.for_streams ? state.streams : 0);
}

/** It may be called again, with less time. @param {DrainRequest} request @param {() => void} report */
function drain(request, report) {
  terms = { ...request, at: performance.now() };
  if (state.draining) return;
  state.draining = true;
  datagrams.setReading(false);
  closeAllAfterResponses(allSockets());
  const wait = () => {
    // After I/O, so that a request that came while the loop was blocked is seen before its connection is judged.
    if (!check()) return void setTimeout(() => setImmediate(wait), CHECK_PERIOD_MS);
    state.drained = true;
    report();
    handOverToApp(terms.signal, () => allSockets().forEach((socket) => socket.destroy()));
  };
  wait();
}

module.exports = { drain, drainReport: () => state };
