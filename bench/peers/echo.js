'use strict';
// echo.js json|advanced|bytes|thread IN_FLIGHT FILE: the twin of bench/script/echo.cpp, for Node and Bun.
const assert = require('node:assert/strict');
const { fork } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { Worker } = require('node:worker_threads');
const { Meter } = require('./meter');

async function measure(way, count, file) {
  const payload = way === 'bytes' ? fs.readFileSync(file) : JSON.parse(fs.readFileSync(file, 'utf8'));
  const serialization = way === 'json' ? 'json' : 'advanced';
  const peer = way === 'thread' ? new Worker(require.resolve('./echo_worker')) : fork(__filename, { serialization });
  const send = way === 'thread' ? () => peer.postMessage(payload) : () => peer.send(payload);
  send();
  await once(peer, 'message');

  const meter = new Meter();
  let inFlight = 0;
  for (; inFlight < count; inFlight++) send();
  peer.on('message', (echo) => {
    meter.count();
    if (meter.isRunning) return send();
    if (--inFlight > 0) return;
    assert.deepEqual(way === 'bytes' ? Buffer.from(echo) : echo, payload);
    meter.printRate();
    way === 'thread' ? peer.terminate() : peer.disconnect();
  });
}

if (process.send) process.on('message', (message) => process.send(message));
else measure(...process.argv.slice(2));
