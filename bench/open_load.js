'use strict';
// Sends requests at random times, whatever the answers do, as a crowd of users behind a load balancer would.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const net = require('node:net');
const timers = require('node:timers/promises');

const CONNECTIONS = 64;

/** Seeded, so that every contender gets the same requests at the same times. */
function randomNumbers(seed) {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/**
 * `pathOf` is given a random number. Each request takes any idle connection, or opens another; with `oneShot`, always
 * its own. Gives each request's path, and its milliseconds from when it was due.
 */
async function openLoad(port, { perSecond, seconds, pathOf, oneShot = false }) {
  const [arrivals, picks] = [randomNumbers(20_270_104), randomNumbers(7)];
  const idle = [];
  const connect = () => net.connect({ host: '127.0.0.1', port, noDelay: true });
  while (!oneShot && idle.length < CONNECTIONS) await once(idle[idle.push(connect()) - 1], 'connect');

  const ask = async (path, due) => {
    const socket = idle.splice(Math.floor(picks() * idle.length), 1)[0] ?? connect();
    socket.write(`GET ${path} HTTP/1.1\r\nHost: bench\r\n\r\n`);
    let answer = '';
    while (!/hello\n$|^HTTP\/1.1 [^2]/.test(answer)) answer += await once(socket, 'data');
    assert.match(answer, /^HTTP\/1.1 200/);
    if (oneShot || /^connection: close/im.test(answer)) socket.destroy();
    else idle.push(socket);
    return { path, milliseconds: performance.now() - due };
  };
  const requests = [];
  for (
    let due = performance.now(), end = due + seconds * 1000;
    due < end;
    due -= (Math.log(arrivals()) * 1000) / perSecond
  ) {
    while (performance.now() < due) await timers.setTimeout(due - performance.now());
    requests.push(ask(pathOf(arrivals()), due));
  }
  const results = await Promise.all(requests);
  for (const socket of idle) socket.destroy();
  return results;
}

module.exports = { openLoad };
