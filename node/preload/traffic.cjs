'use strict';
// Counts HTTP requests, and ends keep-alive connections when the supervisor wants their clients elsewhere.
// src/cluster/link/traffic.hpp explains the messages.
const channels = require('node:diagnostics_channel');

/** The round of reports in which a connection was last used again, or 0 after its first request. */
const usedIn = Symbol('brood.usedIn');
const pipelines = Symbol('brood.pipelines');
/** How many of a connection's requests have no answer yet. */
const open = Symbol('brood.open');
/** Its requests are sent by the supervisor, which moves clients by itself. */
const dispatched = Symbol('brood.dispatched');
const beganAt = Symbol('brood.beganAt');

/** As in src/base/latency_histogram.hpp. */
const LATENCY_BOUNDS = [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, Infinity];

/**
 * @typedef {import('node:http').ServerResponse & {_header?: string, _last?: boolean, [beganAt]?: number}} Response
 * @typedef {import('node:net').Socket & {
 *   _handle?: {fd: number, writeQueueSize: number} | null, _parent?: Socket, _httpMessage?: Response | null,
 *   parser?: object | null, encrypted?: boolean, [usedIn]?: number, [pipelines]?: boolean, [open]?: number,
 *   [dispatched]?: boolean,
 * }} Socket
 */

const counts = { started: 0, answered: 0, failed: 0, clients: 0, in_progress: 0 };
let round = 1;
let closeRate = 0;
/** How many responses are due to end their connections. */
let credit = 0;
let closesAll = false;
let timesRequests = false;
/** A count for each bound, and then the sum. @type {number[] | undefined} */
let latency;

/** @param {Response} response */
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

/** @param {Socket} socket */
function noteStart(socket) {
  counts.started++;
  counts.in_progress++;
  socket[open] = (socket[open] ?? 0) + 1;
}

/** @param {Socket} socket @param {number} requests */
function noteEnd(socket, requests = 1) {
  const before = socket[open] ?? 0;
  if (before === 0) return;
  socket[open] = Math.max(before - requests, 0);
  counts.in_progress -= before - socket[open];
}

/** @param {any} message */
function onRequest(message) {
  const { response, socket } = /** @type {{response: Response, socket: Socket}} */ (message);
  noteStart(socket);
  if (timesRequests) response[beganAt] = performance.now();
  if (socket[dispatched]) return;
  if (closesAll) return closeAfter(response);
  const last = socket[usedIn];
  socket[usedIn] = last === undefined ? 0 : round;
  // The first request cannot show whether the client pipelines, and one that does would lose what is behind a close.
  if (last === undefined) return;
  if (last !== round) counts.clients++;
  if (socket._httpMessage) socket[pipelines] = true;
  if (socket[pipelines] || (credit += closeRate) < 1) return;
  credit--;
  closeAfter(response);
}

/** @param {boolean} failed */
function noteAnswer(failed) {
  counts.answered++;
  if (failed) counts.failed++;
}

/** A request that the app hung up on has failed; one whose client left has not. @param {Socket} socket */
function noteClosed(socket) {
  const clientLeft = socket.readableEnded || (socket.errored !== null && 'syscall' in Object(socket.errored));
  if (socket._httpMessage?.writableEnded === false && !clientLeft) noteAnswer(true);
  noteEnd(socket, Infinity);
}

/** @param {number} seconds */
function noteLatency(seconds) {
  latency ??= Array(LATENCY_BOUNDS.length + 1).fill(0);
  latency[LATENCY_BOUNDS.findIndex((bound) => seconds <= bound)]++;
  latency[LATENCY_BOUNDS.length] += seconds;
}

function countRequests() {
  channels.subscribe('http.server.request.start', onRequest);
  channels.subscribe('http.server.response.finish', (/** @type {any} */ { response, socket }) => {
    noteAnswer(response.statusCode >= 500);
    noteEnd(socket);
    if (timesRequests && response[beganAt]) noteLatency((performance.now() - response[beganAt]) / 1000);
  });
}

/** @param {{gives_up_clients: boolean, close_rate: number, close_count: number, times_requests?: boolean}} terms */
function follow(terms) {
  timesRequests = terms.times_requests === true;
  closeRate = terms.gives_up_clients ? 1 : terms.close_rate;
  credit = (credit % 1) + terms.close_count;
}

/** From now on every response ends its connection, those under way too. @param {Iterable<Socket>} sockets */
function closeAllAfterResponses(sockets) {
  closesAll = true;
  for (const socket of sockets) {
    if (socket._httpMessage?.headersSent === false && !socket[pipelines] && !socket[dispatched])
      closeAfter(socket._httpMessage);
  }
}

function report() {
  const now = { ...counts, latency };
  counts.clients = 0;
  round++;
  return now;
}

module.exports = {
  closeAllAfterResponses,
  countRequests,
  dispatched,
  follow,
  noteAnswer,
  noteClosed,
  noteEnd,
  noteStart,
  report,
};
