'use strict';
// pools.js PACKAGE_PATH VALUE IN_FLIGHT [OPTIONS]: prints jobs/s for Brood's pool or a peer's, with a thread for each
// core.
const assert = require('node:assert/strict');
const path = require('node:path');
const { printRateOf } = require('./meter');

const [library, kind, inFlight, options = '{}'] = process.argv.slice(2);
const filename = require.resolve('./pool_jobs');
const threads = require('node:os').availableParallelism();

async function makePool() {
  const settings = { filename, minThreads: threads, maxThreads: threads, ...JSON.parse(options) };
  const name = path.basename(library);
  if (name === 'workerpool') {
    process.env.WORKERPOOL = library;
    const pool = require(library).pool(filename, { minWorkers: threads, maxWorkers: threads, ...JSON.parse(options) });
    return (value, { name }) => pool.exec(name, [value]);
  }
  const Pool =
    name === 'tinypool'
      ? (await import(`${library}/dist/index.js`)).Tinypool
      : (require(library).Pool ?? require(library).Piscina);
  const pool = new Pool(settings);
  return Object.assign((value, how) => pool.run(value, how), { map: pool.map?.bind(pool) });
}

/** The peers have no `map`, and are given every item at once. */
async function printMapRate(run) {
  const [name, valueFor, isRight] = work.small();
  const map = run.map ?? ((items, how) => Promise.all(items.map((item) => run(item, how))));
  const items = Array.from({ length: inFlight }, (_, id) => valueFor(id));
  await map(items.slice(0, items.length / 10), { name });
  const began = performance.now();
  const results = await map(items, { name });
  console.log(String((items.length * 1000) / (performance.now() - began)));
  assert.equal(results.filter(isRight).length, items.length);
}

const rows = (length) =>
  Array.from({ length }, (_, id) => ({ id, name: `customer ${id}`, balance: id * 1.5, tags: ['new', 'paid'] }));
const shared = new Int32Array(new SharedArrayBuffer(4096)).fill(7);
const echoing = (value, isRight) => ['echo', () => value, isRight];
const work = {
  small: () => [
    'small',
    (id) => ({ id, sku: 'A-1042', price: 2.5, count: 4 }),
    (result, id) => result.id === id && result.total === 10,
  ],
  number: () => echoing(7, (result) => result === 7),
  records: () => echoing(rows(1000), (result) => result[999].id === 999),
  text: () => echoing('Lorem ipsum. '.repeat(5000), (result) => result.length === 65_000),
  bytes: () => echoing(new Uint8Array(1e6).fill(7), (result) => result[999_999] === 7),
  shared: () => ['first', () => shared, (result) => result === 7],
  heavy: () => ['heavy', () => 1e8, Number.isInteger],
};

async function printJobRate(run) {
  const [name, valueFor, isRight] = work[kind]();
  await run(valueFor(0), { name });
  let count = 0;
  await printRateOf(inFlight, async () => {
    const id = count++;
    assert.ok(isRight(await run(valueFor(id), { name }), id));
  });
}

makePool()
  .then(kind === 'map' ? printMapRate : printJobRate)
  .then(() => process.exit());
