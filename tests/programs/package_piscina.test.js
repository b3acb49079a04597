'use strict';
// A program for piscina prints the same with only its import changed.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { packageSite } = require('./support');

const worker = `const { parentPort, workerData } = require('node:worker_threads');
  const Piscina = require('POOL');
  module.exports = ({ a, b }) => a + b;
  module.exports.about = () =>
    [Piscina.isWorkerThread, Piscina.workerData, workerData, process.argv.slice(2), process.env.COLOUR];
  module.exports.tell = (text) => parentPort.postMessage(text);
  module.exports.grow = (bytes) => Piscina.move(new Uint8Array(bytes.length + 1));
  module.exports.wait = (gate) => (Atomics.wait(gate, 0, 0), 'waited');
  const meeting = [];
  module.exports.meet = () =>
    new Promise((resolve) => meeting.push(resolve) === 3 && meeting.forEach((each, place) => each(place)));
  module.exports.order = ({ rank }) => rank;`;

const programs = {
  'jobs, names and what a thread can see': `
    const pool = new Piscina({
      filename, workerData: { id: 1 }, argv: ['word'], env: { COLOUR: 'red' }, minThreads: 1, maxThreads: 2,
    });
    show(await pool.run({ a: 4, b: 6 }), await pool.run(0, { name: 'about' }));
    show(Piscina.isWorkerThread, pool instanceof EventEmitter);
    show(await new Piscina().run(2, { filename: new URL('twice.mjs', import.meta.url).href }));
    show(await pool.run(2, { filename: path.resolve('late.js') }));
    show((await Promise.all([once(pool, 'message'), pool.run('news', { name: 'tell' })]))[0]);
    const bytes = new Uint8Array(4);
    show(await pool.run(move(bytes), { name: 'grow' }), bytes.length);
    await fails(new Piscina().run(1));
    await fails(pool.run(null));
    show(pool.completed, pool.minThreads, pool.maxThreads, pool.options.name, pool.queueSize);
    show(pool.threads[0].constructor.name, pool.idleThreads > 0);
    show(Object.keys(pool.histogram.runTime), pool.histogram.waitTime.p99 > 0);
    show(pool.utilization > 0 && pool.utilization < 1, pool.duration > 0);`,
  'a full queue, aborting and draining': `
    const pool = new Piscina({ filename, minThreads: 1, maxThreads: 1, maxQueue: 2 });
    const controller = new AbortController();
    const jobs = [null, controller.signal, null].map((signal) => pool.run(gate, { name: 'wait', signal }));
    await once(pool, 'needsDrain');
    show(pool.queueSize, pool.needsDrain);
    controller.abort('reason');
    await fails(jobs[1]);
    const more = pool.run({ a: 1, b: 1 });
    await fails(pool.run({}));
    await fails(pool.run({}, { signal: controller.signal }));
    const drained = once(pool, 'drain');
    open();
    show(await jobs[0], await jobs[2], await more, await drained, pool.needsDrain);`,
  'closing and destroying': `
    for (const end of [(pool) => pool.close(), (pool) => pool.close({ force: true }), (pool) => pool.destroy()]) {
      const pool = new Piscina({ filename, minThreads: 1, maxThreads: 1 }).on('close', () => show('closed'));
      gate[0] = 0;
      await pool.run({});
      const jobs = Promise.allSettled([pool.run(gate, { name: 'wait' }), pool.run({ a: 1, b: 2 })]);
      const ending = end(pool);
      await fails(pool.run({}));
      open();
      await ending;
      show((await jobs).map(({ value, reason }) => value ?? reason.message), pool.threads.length);
    }`,
  'several jobs on a thread, a queue of its own, and a balancer': `
    const crowded = new Piscina({ filename, name: 'meet', maxThreads: 1, concurrentTasksPerWorker: 3 });
    show(await Promise.all([crowded.run(), crowded.run(), crowded.run()]));
    const tasks = [];
    const rankOf = (task) => task[Piscina.queueOptionsSymbol].rank;
    const taskQueue = {
      get size() { return tasks.length; },
      push: (task) => tasks.push(task) && tasks.sort((a, b) => rankOf(a) - rankOf(b)),
      shift: () => tasks.shift(),
      remove() {},
    };
    const ranked = new Piscina({ filename, name: 'order', minThreads: 1, maxThreads: 1, taskQueue });
    const order = [];
    const rank = (rank) => ranked.run({ rank, [Piscina.queueOptionsSymbol]: { rank } }).then(() => order.push(rank));
    await rank(0);
    await Promise.all([9, 5, 2, 7].map(rank));
    const names = new Set();
    const loadBalancer = (task, workers) =>
      (names.add(task.name), workers.find((worker) => worker.currentUsage === 0) ?? null);
    const balanced = new Piscina({ filename, maxThreads: 2, loadBalancer });
    show(order, await Promise.all([1, 2, 3, 4].map((a) => balanced.run({ a, b: 1 }))), names);`,
};

for (const [name, body] of Object.entries(programs)) {
  test(name, async (t) => {
    const source = `import Piscina, { move } from 'POOL';
      import { EventEmitter, once } from 'node:events';
      import path from 'node:path';
      const filename = path.resolve('worker.js');
      const gate = new Int32Array(new SharedArrayBuffer(4));
      const open = () => (Atomics.store(gate, 0, 1), Atomics.notify(gate, 0));
      const show = console.log;
      const fails = (job) =>
        job.then(() => show('did not fail'), (error) => show(error.name, error.message, error.cause));
      ${body}`;
    const outputWith = (library) => {
      const files = {
        'twice.mjs': 'export default (n) => n * 2',
        'late.js': 'module.exports = Promise.resolve((n) => -n)',
      };
      return packageSite(
        t,
        { ...files, 'worker.js': worker.replace('POOL', library), 'app.mjs': source.replace('POOL', library) },
        ['piscina'],
      ).node('app.mjs');
    };
    assert.equal(await outputWith('brood/pool'), await outputWith('piscina'));
  });
}
