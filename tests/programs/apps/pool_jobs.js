'use strict';
// Jobs for the tests of Node's pools and queues. A gate is an Int32Array in shared memory.
const { BroadcastChannel, threadId, workerData } = require('node:worker_threads');

class RefusalError extends TypeError {
  constructor(reason) {
    super(`refused: ${reason}`, { cause: Object.assign(new RangeError('deeper'), { code: 'E_DEEP' }) });
    Object.assign(this, { name: 'RefusalError', code: 'E_REFUSED', detail: { reason }, retry() {} });
  }
}

/** Tells the test that the job has begun. */
function announce(name) {
  const channel = new BroadcastChannel('begun');
  channel.postMessage(name);
  channel.close();
}

module.exports = (value) => value;
Object.assign(module.exports, {
  RefusalError,
  add: (left, right) => left + right,
  later: async (value) => (await new Promise(setImmediate), value),
  thread: () => threadId,
  make: (source) => (0, eval)(source),
  raise(source) {
    throw (0, eval)(source);
  },
  refuse() {
    throw new RefusalError('no');
  },
  /** Until the pool's gate opens. */
  block(name) {
    announce(name);
    Atomics.wait(workerData, 0, 0);
    return name;
  },
  spin(name) {
    for (announce(name); ;);
  },
  count: () => Atomics.add(workerData, 0, 1),
  exit: (code) => process.exit(code),
  hoard() {
    for (const kept = []; ;) kept.push({ at: kept.length });
  },
  throwLater: () => new Promise(() => setImmediate(() => module.exports.refuse())),
});
