'use strict';
// A pool gives each value as `structuredClone` would, whichever way it travels.
const assert = require('node:assert/strict');
const { createSecretKey } = require('node:crypto');
const { test } = require('node:test');
const v8 = require('node:v8');
const { MessageChannel } = require('node:worker_threads');
const { app, npmPackage } = require('./support');

const { Pool } = require(npmPackage);
const { decode, encoder } = require(`${npmPackage}/pool/codec.cjs`);
const { JobRingReader, JobRingWriter } = require(`${npmPackage}/pool/job_ring.cjs`);

class Order {
  #hidden = 1;
  get total() {
    return this.#hidden;
  }
}

function randomFrom(seed) {
  return (limit) => Math.floor((((seed = (Math.imul(seed, 1664525) + 1013904223) | 0) >>> 0) / 2 ** 32) * limit);
}

/** With `isOdd`, it also holds what the codec must decline. */
function randomValue(random, isOdd) {
  const seen = [];
  const pick = (list) => list[random(list.length)];
  const text = () =>
    Array.from({ length: pick([0, 1, 3, 4, 5, 24, 25, 300]) }, () =>
      pick(random(8) ? ['a', 'b', '\0', 'é'] : ['\ud800', '😀', '7']),
    ).join('');
  const fill = (object, add) => {
    seen.push(object);
    for (let count = seen.length > 40 ? 0 : random(6); count > 0; count--) add(object);
    return object;
  };
  const common = [
    () =>
      pick([
        undefined,
        null,
        true,
        false,
        0,
        -0,
        NaN,
        -Infinity,
        0.1,
        2 ** 27 - 1,
        2 ** 27,
        -(2 ** 27),
        -(2 ** 27) - 1,
        2 ** 53,
        -5n,
        2n ** 70n,
      ]),
    text,
    () => fill({}, (object) => (object[pick([text(), '1', 'constructor'])] = value())),
    () => fill(new Order(), (order) => (order.item = value())),
    () => fill(new Uint8Array(40_000).fill(random(256)), () => {}),
    () => fill([], (array) => array.push(value())),
    () => fill(new Map(), (map) => map.set(value(), value())),
    () => fill(new Set(), (set) => set.add(value())),
    () => fill(new Date(random(2e12)), () => {}),
    () =>
      fill(
        new (pick([Uint8Array, Int16Array, Float64Array]))(
          new Uint8Array(64).map(() => random(64)).buffer,
          8,
          random(5),
        ),
        () => {},
      ),
    () => seen.find(ArrayBuffer.isView)?.buffer,
    () => pick(seen),
  ];
  const odd = [
    () => Object.assign([1], { 3: 1 }),
    () => Object.assign(Array(1), { extra: 1 }),
    () => JSON.parse('{"__proto__": 1}'),
    () =>
      pick([
        /a/g,
        Object(1),
        Object.create(null),
        new (class extends Set {})([1]),
        new DataView(new ArrayBuffer(2)),
        new ArrayBuffer(0),
      ]),
  ];
  const value = () => pick(isOdd && random(10) === 0 ? odd : common)();
  return value();
}

/** Equal, and with the same order of keys and the same objects shared. */
function assertSame(actual, expected) {
  const describe = (value, seen) => {
    if (typeof value !== 'object' || value === null) return value;
    if (seen.has(value)) return { again: seen.get(value) };
    seen.set(value, seen.size);
    const parts = ArrayBuffer.isView(value)
      ? [value.buffer, value.byteOffset, value.byteLength]
      : value instanceof Set
        ? [...value]
        : (value instanceof Map ? [...value] : Object.entries(value)).flat();
    const isLeaf =
      value instanceof ArrayBuffer || value instanceof Date || value instanceof RegExp || value instanceof Number;
    return [Object.getPrototypeOf(value), value.length, isLeaf ? value : parts.map((part) => describe(part, seen))];
  };
  assert.deepEqual(describe(actual, new Map()), describe(expected, new Map()));
}

test('the codec takes every common value, and gives back its clone', () => {
  for (let seed = 0; seed < 2000; seed++) {
    const record = [randomValue(randomFrom(seed * 7919), false)];
    assert.ok(encoder.encode(record), `seed ${seed}`);
    assertSame(decode(encoder.take()), structuredClone(record));
  }
});

test("the store's reader of plain values agrees with V8's, or leaves the value to it", () => {
  const { NOT_PLAIN, readPlain } = require(`${npmPackage}/store/plain_reader.cjs`);
  const read = (value) => readPlain(v8.serialize(value));
  for (let seed = 0; seed < 4000; seed++) {
    const value = randomValue(randomFrom(seed * 7919), true);
    if (read(value) !== NOT_PLAIN) assertSame(read(value), structuredClone(value));
    const plain = JSON.parse(
      JSON.stringify([seed % 2 ? -seed : { [seed]: 2 ** 31 - seed }, typeof value === 'string' && value]),
    );
    assertSame(read(plain), plain);
  }
  const whole = v8.serialize({ list: [1, 'text'] });
  for (let size = 2; size < whole.length - 1; size++) assert.equal(readPlain(whole.subarray(0, size)), NOT_PLAIN);
});

test('the ring gives each job that is not cancelled to one reader, whole and in order', () => {
  const random = randomFrom(1);
  const writer = new JobRingWriter();
  const readers = [1, 2].map((id) => new JobRingReader(writer.memory, id));
  const waiting = [];
  for (let step = 0, refusals = 0; step < 60_000 || refusals === 0; step++) {
    const [phase, isLarge] = [(step / 10_000) & 1, step > 30_000];
    if (random(10) < (phase ? 2 : 8)) {
      const entry = { ringNumber: -1, workerId: 0, record: [step, 'x'.repeat(random(isLarge ? 9000 : 9))] };
      encoder.encode(entry.record);
      if (!writer.add(entry, encoder.words, encoder.size)) refusals++;
      else if (random(20) > 0 || !writer.cancel(entry)) waiting.push(entry);
      continue;
    }
    const index = random(2);
    const record = readers[index].next() < 0 ? undefined : readers[index].claim(readers[index].next());
    if (!record) continue;
    const entry = waiting.shift();
    assert.deepEqual([record, writer.ownerOf(entry), writer.cancel(entry)], [entry.record, index + 1, false]);
  }
  const left = [];
  while (readers[0].next() >= 0) left.push(readers[0].claim(readers[0].next()));
  assert.deepEqual(
    left.filter(Boolean),
    waiting.map(({ record }) => record),
  );
});

test('any value goes there and back', async (t) => {
  const pool = new Pool({ filename: app('pool_jobs.js'), maxThreads: 2 });
  t.after(() => pool.destroy());
  const values = Array.from({ length: 1500 }, (_, seed) => randomValue(randomFrom(seed * 104729), true));
  const rows = (length) => Array.from({ length }, (_, id) => ({ id, name: `row ${id}` }));
  values.push(
    rows(10_000),
    rows(60_000),
    'é'.repeat(200_000),
    ...Array(40).fill('ü😀'.repeat(40_000)),
    Buffer.alloc(9, 'viewed').subarray(3),
  );
  values.push(
    Array(200)
      .fill()
      .reduce((inner) => ({ inner }), 0),
  );
  const results = await Promise.all(values.map((value) => pool.run(value)));
  results.forEach((result, index) => assertSame(result, structuredClone(values[index])));

  const [blob, key, shared] = await pool.run([
    new Blob(['text']),
    createSecretKey(Buffer.from('key')),
    new Int32Array(new SharedArrayBuffer(4)),
  ]);
  assert.deepEqual(
    [await blob.text(), String(key.export()), shared.buffer instanceof SharedArrayBuffer],
    ['text', 'key', true],
  );
  const counters = new Int32Array(new SharedArrayBuffer(8), 4);
  for (const [view, buffer] of await Promise.all(
    Array.from({ length: 20 }, () => pool.run([counters, counters.buffer])),
  )) {
    assert.equal(view.buffer, buffer);
    view[0]++;
  }
  assert.deepEqual([...new Int32Array(counters.buffer)], [0, 20]);
  for (const value of [{ call() {} }, [Symbol('no')], { inside: new Proxy({}, {}) }])
    await assert.rejects(pool.run(value), { name: 'DataCloneError' });
  await assert.rejects(pool.run('({ call() {} })', { name: 'make' }), { name: 'DataCloneError' });
  await assert.rejects(pool.run('Array(5000).fill().reduce((inner) => [inner], 0)', { name: 'make' }), RangeError);
  const inner = [];
  assert.deepEqual(
    await pool.run({
      get a() {
        return inner.push(pool.run('inner'));
      },
      b: 2,
    }),
    { a: 1, b: 2 },
  );
  assert.deepEqual(await Promise.all(inner), ['inner']);
});

test('a value is taken at the call, however long its job waits', async (t) => {
  const pool = new Pool({ filename: app('pool_jobs.js'), maxThreads: 1 });
  t.after(() => pool.destroy());
  const [plain, odd] = [{}, { pattern: /a/ }];
  const jobs = Array.from({ length: 6000 }, (_, index) =>
    pool.run(Object.assign(index > 5000 && index % 9 === 0 ? odd : plain, { index })),
  );
  const bytes = new Uint8Array([1, 2]);
  const { port1, port2 } = new MessageChannel();
  const moving = pool.run({ bytes, port2 }, { transferList: [bytes.buffer, port2] }).catch((error) => error);
  assert.equal(bytes.length, 0);
  assert.deepEqual(
    (await Promise.all(jobs)).map(({ index }) => index),
    [...jobs.keys()],
  );
  assert.match((await moving).message, /transfer/i); // The job gives the port back without moving it.
  port1.close();
});
