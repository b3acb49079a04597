'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { packageSite, site, startRedis } = require('./support');

const values = `{
  text: 'two\\nlines é', digits: '7', count: 7, '': null,
  object: { list: [1n, Buffer.from([255])] }, nuls: '\\0'.repeat(100),
}`;
const writer = `const { store } = require('brood');
  const writes = [...Object.entries(${values}), ...Array(11_000).keys()]
    .map((each) => (each.at ? store.set(...each) : store.set('n' + each, each)));
  Promise.all([...writes, store.set('brief', 1, { ttl: 3_600_000 })]).then(async () => {
    console.log('written');
    for (;;) await store.incr('noise');
  });`;
const checker = `const { store } = require('brood');
  (async () => {
    for (const [key, value] of Object.entries(${values}))
      require('assert').deepStrictEqual(await store.get(key), value);
    const hours = Math.ceil((await store.ttl('brief')) / 3_600_000);
    console.log('whole', (await store.list('n')).length, hours, await store.ttl('text'));
  })();`;

test('keys are read and changed while the app runs, and after it has stopped', async (t) => {
  const here = packageSite(t, {
    'app.js': "require('brood').store.set('user', { name: 'é' }).then(() => require('http').createServer().listen(0))",
  });
  const server = await here.serve(['-w1', '--name', 'my shop', 'app.js']);
  const store = (...words) => here.succeed('store', 'my shop', ...words);
  assert.equal(await store('get', 'user'), '{"name":"é"}\n');
  await store('set', 'text', '007', '--ttl', '1h');
  await store('set', '--json', '--', '-n', '-7');
  assert.deepEqual(
    [await store('get', 'text'), await store('get', 'text', '--json'), await store('get', '--', '-n')],
    ['007\n', '"007"\n', '-7\n'],
  );
  assert.match((await store('ttl', 'text')) + (await store('ttl', 'user')), /^3[456]\d\d[.\d]*s\nfor ever\n$/);
  await server.stop();
  await store('del', 'text');
  assert.deepEqual([await store('list'), await store('list', 'u')], ['-n\nuser\n', 'user\n']);
  for (const verb of ['get', 'del', 'ttl'])
    assert.deepEqual(await here.run('store', 'my shop', verb, 'text'), {
      code: 1,
      output: 'brood: there is no key "text"\n',
    });
  for (const [words, cause] of [
    ['shpo list', /no app of that name/],
    ['shop get', /NAME get KEY/],
    ['get key', /after the app's name/],
  ]) {
    const { code, output } = await here.run('store', ...words.split(' '));
    assert.deepEqual([code, cause.test(output)], [2, true], output);
  }
});

test("a running app's dump moves it to Redis, and Redis's restores it on another machine", async (t) => {
  const [here, there] = [1, 2].map(() => packageSite(t, { 'writer.js': writer, 'checker.js': checker }));
  const { url } = await startRedis(t);
  const check = async (place, ...options) =>
    assert.equal(
      (await place.start(['cluster', '-w1', '--name', 'shop', ...options, 'checker.js']).waitFor('whole (.*)'))[1],
      '11002 1 Infinity',
    );
  const writing = here.start(['cluster', '-w1', '--name', 'shop', 'writer.js']);
  await writing.waitFor('written');
  await here.succeed('store', 'shop', 'set', 'noise', '--json', '0');
  assert.equal(await here.succeed('store', 'shop', 'dump', 'backup'), 'Wrote 11008 keys to backup\n');
  assert.equal(fs.statSync(path.join(here.cwd, 'backup')).mode & 0o077, 0);
  await writing.stop('SIGKILL');
  await here.start(['store', 'shop', 'load', 'backup'], { env: { BROOD_STORE: url } }).waitFor('keys into Redis at');
  execFileSync('redis-cli', ['-u', url, 'hset', 'shop:foreign', 'a', 'b']);
  await check(here, '--store', url);

  const loading = there.start(['store', 'shop', 'load']);
  loading.process.stdin.end(await here.succeed('store', 'shop', 'dump', '--store', url));
  assert.equal(await loading.ended, 0, loading.output);
  await check(there);
});

test('a dump loads however it was saved, and a damaged one is named', async (t) => {
  const lines = [
    '{"brood_store_dump":1}',
    '{"key":"a","value":"1"}',
    '{"key_hex":"62","value":"2","expires":5}',
    '{"keys":2}',
  ];
  const here = site(t, { saved: `\ufeff${lines.join('\r\n\r\n')}` });
  assert.equal(await here.succeed('store', 'shop', 'load', 'saved'), 'Loaded 1 key into the store on disk\n');
  await here.succeed('store', 'shop', 'set', 'b', 'newer');
  await here.succeed('store', 'shop', 'load', 'saved');
  assert.equal(await here.succeed('store', 'shop', 'list'), 'a\nb\n');
  for (const [damaged, cause] of [
    [lines.slice(0, 3), /cut short; 1 key loaded/],
    [lines.filter((line) => !line.includes('hex')), /should have 2 keys/],
    [[lines[0], '{"key":"\\u0000q","value":""}'], /line 2: it holds a NUL/],
    [[lines[0], '{"key":"a","value_hex":"f"}'], /line 2: .*hexadecimal/],
    [['{"brood_store_dump":2}'], /newer Brood/],
    [['REDIS0010'], /line 1: it is not one that/],
  ]) {
    here.write('damaged', damaged.join('\n'));
    assert.match((await here.run('store', 'shop', 'load', 'damaged')).output, cause);
  }
});
