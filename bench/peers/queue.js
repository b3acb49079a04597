'use strict';
// queue.js IN_FLIGHT LIBRARY [REDIS_PORT]: the twin of `store queue`, with Brood's package or BullMQ.
const assert = require('node:assert/strict');
const { printRateOf } = require('./meter');

const [inFlight, library, port] = process.argv.slice(2);
const concurrency = Number(inFlight);

function withBrood({ Pool, Queue }) {
  const queue = new Queue('bench', port && { url: `redis://127.0.0.1:${port}`, app: 'bench' });
  queue.consume(new Pool({ filename: require.resolve('./pool_jobs') }), { concurrency });
  return (value) => queue.call('echo', value);
}

/** Its jobs run on the main thread, which is its fastest way. */
async function withBullMq({ Queue, QueueEvents, Worker }) {
  const connection = { host: '127.0.0.1', port: Number(port) };
  const [queue, events] = [new Queue('bench', { connection }), new QueueEvents('bench', { connection })];
  events.setMaxListeners(0);
  queue.setMaxListeners(0);
  await events.waitUntilReady();
  await new Worker('bench', async (job) => job.data, { connection, concurrency }).waitUntilReady();
  return async (value) => (await queue.add('echo', value)).waitUntilFinished(events);
}

async function main() {
  const run = await (library.endsWith('bullmq') ? withBullMq : withBrood)(require(library));
  await printRateOf(concurrency, async () => assert.equal((await run({ id: 7 })).id, 7));
}

main();
