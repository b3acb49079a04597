'use strict';
// At a restart or a stop, a server closes a connection that has been quiet for 300 ms. If the test's own process has
// been kept from a core for that long, its next write meets the close, through no fault of the server's.
const SHORTEST_STALL = 250;

let lastBeat = performance.now();
let stallEnded = -Infinity;

function beat() {
  const now = performance.now();
  if (now - lastBeat > SHORTEST_STALL) stallEnded = now;
  lastBeat = now;
}
setInterval(beat, 20).unref();

/** Throws the error, unless it is a reset that has come right after such a stall. */
function forgiveOwnStall(error) {
  beat();
  if (!['ECONNRESET', 'EPIPE'].includes(error.code) || lastBeat - stallEnded > SHORTEST_STALL) throw error;
}

module.exports = { forgiveOwnStall };
