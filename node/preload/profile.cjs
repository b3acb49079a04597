'use strict';
// Profiles this worker for `brood profile`, through an inspector session that opens no port.
const fs = require('node:fs');

/** @typedef {{fd: number, setBlocking(on: boolean): void, close(): void}} Handle */

/** @param {number} fd @param {string} text */
function writeAll(fd, text) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length;) at += fs.writeSync(fd, bytes, at);
}

/** @param {{heap: boolean, milliseconds: number}} request @param {Handle} output */
async function profile({ heap, milliseconds }, output) {
  const session = new (require('node:inspector').Session)();
  const post = (/** @type {string} */ method) =>
    new Promise((resolve, reject) =>
      session.post(method, (error, result) => (error ? reject(error) : resolve(result))),
    );
  try {
    session.connect();
    // A snapshot is made in one turn of the loop, and would otherwise all be queued in memory.
    output.setBlocking(true);
    if (heap) {
      /** @type {unknown} */
      let failure;
      session.on('HeapProfiler.addHeapSnapshotChunk', ({ params }) => {
        try {
          if (!failure) writeAll(output.fd, params.chunk);
        } catch (error) {
          failure = error;
        }
      });
      await post('HeapProfiler.takeHeapSnapshot');
      if (failure) throw failure;
      return;
    }
    await post('Profiler.enable');
    await post('Profiler.start');
    await require('node:timers/promises').setTimeout(milliseconds, null, { ref: false });
    const { profile: samples } = await post('Profiler.stop');
    // A reader that has been suspended must not block a worker that is serving.
    output.setBlocking(false);
    const socket = new (require('node:net').Socket)(/** @type {object} */ ({ handle: output, readable: false }));
    await new Promise((resolve, reject) =>
      socket.on('error', reject).write(JSON.stringify(samples), (error) => error || resolve(socket.destroy())),
    );
  } finally {
    session.disconnect();
    output.close();
  }
}

module.exports = { profile };
