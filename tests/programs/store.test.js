'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const zlib = require('node:zlib');
const { passes, script } = require('./store_support');
const { Program, build, npmPackage, packageSite, root, site, startRedis, until } = require('./support');

const backEnds = {
  disk: async () => 'disk',
  memory: async () => 'memory',
  Redis: async (t) => (await startRedis(t)).url,
};

for (const [name, urlOf] of Object.entries(backEnds)) {
  test(`each call works from Node, on ${name}`, async (t) => {
    const here = packageSite(t, {
      'app.mjs': script(`
        assert.equal(await store.get('key'), undefined);
        store.set('key', { a: 1, b: [2] });
        assert.equal(await store.compareAndSet('key', { b: [2], a: 1 }, 'x'), true);
        assert.equal(await store.compareAndSet('key', undefined, 'y'), false);
        assert.deepEqual(await Promise.all([store.incr('n'), store.incr('n', -3), store.get('n')]), [1, -2, -2]);
        await assert.rejects(store.incr('key'), { code: 'ERANGE', message: /add to "key"/ });
        await assert.rejects(store.incr('n', 0.5), /whole number/);
        await assert.rejects(store.get(7), /must be a string/);
        await assert.rejects(store.set('key'), /undefined/);
        await assert.rejects(store.set('key', 1, 500), /ttl/);
        await assert.rejects(store.set('key', () => {}), /could not be cloned/);
        await store.set('brief', 1, { ttl: 60_000 });
        assert.equal(Math.ceil((await store.ttl('brief')) / 60_000), 1);
        assert.deepEqual([await store.ttl('n'), await store.ttl('absent')], [Infinity, undefined]);
        await assert.rejects(store.list('\\0'), /NUL/);
        const many = [...Array(12_000).keys()].map((number) => 'many ' + number).sort();
        many.push('many \\uffff', 'many 😀');
        await Promise.all(many.map((key) => store.set(key, 1)));
        assert.deepEqual(await store.list('many'), many);
        const deletions = [];
        for await (const key of store.scan('many')) deletions.push(store.del(key));
        await Promise.all(deletions);
        assert.equal(await store.expire('brief', 1), true);
        while (await store.get('brief'));
        assert.deepEqual(await store.list(), ['key', 'n']);
        assert.deepEqual([await store.del('key'), await store.del('key')], [true, false]);
        const seen = [];
        const unsubscribe = await bus.subscribe('news', (number) => seen.push(number));
        const { heard } = await next('end');
        await Promise.all([...Array(500).keys()].map((number) => bus.publish('news', number)));
        await bus.publish('end', 1);
        await heard;
        unsubscribe();
        const again = await next('news');
        await bus.publish('news', 'late');
        await again.heard;
        assert.deepEqual(seen, [...Array(500).keys()])`),
    });
    await passes(here.start(['cluster', '-w1', '--store', await urlOf(t), 'app.mjs']));
  });

  test(`C++ and Node see the same values, on ${name}`, async (t) => {
    const here = packageSite(t, {
      'app.mjs': script(`
        const { spawn } = await import('node:child_process');
        const child = spawn(${JSON.stringify(path.join(build, 'tests/store_user'))}, ['mirror']);
        await new Promise((resolve) => child.stdout.once('data', resolve));
        for (const value of [7, -0, 2 ** 53, '7', '', '\\ufeffé😀', '\\ud800', null, 5n, new Date(5),
                             Buffer.from([255, 0]), new Float64Array([1.5]),
                             { list: [1, { set: new Set('a') }], map: new Map([[1, /x/g]]) }, 'x'.repeat(1e6)]) {
          const { heard } = await next('mirrored');
          await store.set('key', value);
          await bus.publish('mirror', 'key');
          assert.deepEqual([await heard, await store.get('key copy')], [value, value]);
          assert.equal(await store.compareAndSet('key copy', value, undefined), true);
        }
        child.kill()`),
    });
    await passes(here.start(['cluster', '-w1', '--store', await urlOf(t), 'app.mjs']));
  });

  test(`a host holds few of the large answers that a stopped worker has asked for, on ${name}`, async (t) => {
    const here = packageSite(t, {
      'app.mjs': script(`
        const writing = store.set('large', 'x'.repeat(4e6));
        const sizes = Array.from({ length: 150 }, () => store.get('large').then((text) => text.length));
        store.del('large');
        await new Promise(process.nextTick);
        console.log('asked', process.pid);
        process.kill(process.pid, 'SIGSTOP');
        assert.deepEqual(await Promise.all(sizes), Array(150).fill(4e6));
        await writing`),
    });
    const program = here.start(['cluster', '-w1', '--name', 'app', '--store', await urlOf(t), 'app.mjs'], {
      env: { ASAN_OPTIONS: `quarantine_size_mb=8:${process.env.ASAN_OPTIONS ?? ''}` },
    });
    const worker = Number((await program.waitFor('asked (\\d+)'))[1]);
    await until(() => fs.readFileSync(`/proc/${worker}/stat`, 'utf8').includes(') T'));
    await here.succeed('store', 'app', 'set', 'after', 'them');
    process.kill(worker, 'SIGCONT');
    await passes(program);
    const [, peak] = fs.readFileSync(`/proc/${program.process.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/);
    assert.ok(peak < (build.endsWith('tsan') ? 1_500_000 : 300_000), `${peak} kB`);
  });

  test(`four workers count to 40,000 while a fifth is killed again and again, on ${name}`, async (t) => {
    const here = packageSite(t, {
      'app.mjs': script(`
        if (process.env.NODE_APP_INSTANCE === '4') {
          await store.incr('lives');
          console.log('victim', process.pid);
          for (;;) await Promise.all([store.incr('noise'), store.get('hits')]);
        }
        for (let round = 0; round < 100; round++) {
          while (((await store.get('lives')) ?? 0) < Math.floor(round / 33))
            await new Promise((resolve) => setTimeout(resolve, 5));
          await Promise.all(Array.from({ length: 100 }, () => store.incr('hits')));
        }
        if ((await store.incr('finished')) === 4) console.log('total', await store.get('hits'))`),
    });
    const program = here.start(['cluster', '-w5', '--store', await urlOf(t), 'app.mjs']);
    for (let life = 1; life <= 3; life++)
      process.kill(Number((await program.waitFor('victim (\\d+)', life))[1]), 'SIGKILL');
    await passes(program, 4);
    assert.equal((await program.waitFor('total (\\d+)'))[1], '40000');
  });
}

test('a stopped subscriber holds up nobody, and is told how much it missed', async (t) => {
  const here = packageSite(t, {
    'app.mjs': script(`
      if (process.env.NODE_APP_INSTANCE === '0') {
        let heard = 0;
        await bus.subscribe('news', () => heard++, { onGap: (missed) => console.log('accounted for', heard + missed) });
        await store.set('subscriber', process.pid);
      } else {
        let pid;
        while (!(pid = await store.get('subscriber')));
        process.kill(pid, 'SIGSTOP');
        for (let count = 0; count < 60; count++)
          await Promise.all([bus.publish('news', 'x'.repeat(1e6)), store.incr('sent')]);
        process.kill(pid, 'SIGCONT');
      }`),
  });
  const program = here.start(['cluster', '-w2', 'app.mjs']);
  assert.equal((await program.waitFor('accounted for (\\d+)'))[1], '60');
  await passes(program, 2);
});

test('apps share no store by accident, and one that never uses it has none', async (t) => {
  const counter = script("console.log('count', await store.incr('runs'))");
  const here = packageSite(t, {
    'a/app.mjs': counter,
    'b/app.mjs': counter,
    'idle.js': 'setInterval(() => {}, 1000); console.log("up")',
  });
  await here.start(['cluster', '-w1', 'idle.js']).waitFor('^up');
  const apps = path.join(here.cwd, '.brood/apps');
  assert.ok(
    !fs.existsSync(apps) || fs.readdirSync(apps).every((name) => !fs.existsSync(path.join(apps, name, 'store'))),
  );
  for (const app of ['a/app.mjs', 'b/app.mjs'])
    assert.equal((await here.start(['cluster', '-w1', app]).waitFor('count (\\d+)'))[1], '1');
  await here.start(['cluster', '-w1', 'a/app.mjs']).waitFor('another running copy of this app has it');
});

test("values are kept in version 15 of V8's format, whichever this Node writes", async (t) => {
  const { Serializer } = require('node:v8');
  const { decode, encode } = require(path.join(npmPackage, 'store/values.cjs'));
  const value = new Map([[1n, Buffer.from('é')]]);
  const usual = encode(value);
  const writing = (version) =>
    t.mock.method(Serializer.prototype, 'writeHeader', function () {
      this.writeRawBytes(Buffer.from([0xff, version]));
    });
  writing(16);
  assert.deepEqual([encode(value), usual[1]], [usual, 15]);
  assert.deepEqual(decode(Buffer.from(usual).fill(16, 1, 2)), value);
  writing(17);
  assert.throws(() => encode(value), /version 17/);
});

test('a store that version 0.1 left with an unreplayed journal opens whole', async (t) => {
  const here = packageSite(t, {
    'app.mjs': script(`
      assert.deepEqual(await store.list(), ['count', 'expiring', 'object', 'text']);
      assert.deepEqual(await store.get('object'), { list: [1, 2n], date: new Date(5), bytes: Buffer.from([255]) });
      const rest = await Promise.all([store.get('text'), store.get('expiring'), store.incr('count')]);
      assert.deepEqual(rest, ['from the journal é', true, 21])`),
  });
  const folder = path.join(here.cwd, '.brood/apps/app/store');
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const name of ['data.mdb', 'journal'])
    fs.writeFileSync(
      path.join(folder, name),
      zlib.gunzipSync(fs.readFileSync(path.join(__dirname, `version-1/${name}.gz`))),
    );
  await passes(here.start(['cluster', '-w1', '--name', 'app', 'app.mjs']));
});

test("the manual's JavaScript runs", async (t) => {
  const [, code] = fs.readFileSync(path.join(root, 'docs/store.md'), 'utf8').match(/```js\n([^]*?)```/);
  const here = packageSite(t, { 'app.js': `(async () => { ${code} })()` });
  await here.start(['cluster', '-w1', 'app.js']).waitFor(code.match(/Prints (.*)/)[1]);
});

test('the job_queue example gets its results from a consumer', async (t) => {
  const env = { BROOD_STORE: (await startRedis(t)).url };
  const [, submitter] = [['consume'], []].map(
    (args) => new Program(t, path.join(build, 'examples/job_queue'), args, { env }),
  );
  assert.equal(await submitter.ended, 0);
  assert.equal(submitter.output, '3 7\n');
});

test('a C++ worker that subscribes still stops in good order', async (t) => {
  const here = site(t, {});
  const program = here.start(['cluster', '-w1', path.join(build, 'tests/store_user'), 'mirror']);
  await program.waitFor('mirroring');
  await until(async () => (await here.workers()).length === 1);
  assert.equal(await program.stop(), 0);
});

test('under plain node the store says what it needs', async (t) => {
  const program = new Program(t, process.execPath, ['app.js'], {
    cwd: packageSite(t, { 'app.js': "require('brood').store.get('key')" }).cwd,
  });
  assert.equal(await program.ended, 1);
  assert.match(program.output, /start this program with `brood cluster`/);
});
