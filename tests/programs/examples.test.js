'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, build, folder, get, isRunning, root, serve, until } = require('./support');

const example = (name) => path.join(build, 'examples', name);

async function outputOf(t, command, ...args) {
  const program = new Program(t, command, args);
  assert.equal(await program.ended, 0, program.output);
  return program.output;
}

const expected = {
  asio_bridge: /^on Asio's loop: hello\nfrom a future: again\n$/,
  cluster_broadcast:
    /^(worker 1 heard from 2\nworker 2 heard from 1|worker 2 heard from 1\nworker 1 heard from 2)\nall have left\n$/,
  exec: /^\.\n.*\nhello from bash\nNode v\d+.*\nit exited with code 3: no such table\n$/,
  exec_abort: /^run sleep 60: its stop token was triggered\n$/,
  fork: /^reply: 42\nstdout: the child is working\nthe child exited with code 0\n$/,
  interleave: /^bread: waiting for yeast\nsoup: simmering\nsoup: done\nbread: baked with yeast\n$/,
  join_events: /^<h1>Willkommen, visitor 3<\/h1>\n$/,
  process_pool: /^cat: 3\ncorrupt: run a job: its process was killed by SIGKILL\ngiraffe: 7\n$/,
  script_eval: /^{ colour: 'teal' }\nexit code 0, PAINTED=teal\n$/,
  worker: /^online\nGood morning, world\nexit code 1\nit threw: nobody to greet\n$/,
  read_file: /^blocking: (\d+) bytes\nthe loop is free meanwhile\non the pool: \1 bytes\n$/,
  spawn: /^line: apple\nline: fig\nline: pear\nsort exited with code 0\n$/,
};

for (const [name, pattern] of Object.entries(expected)) {
  test(name, async (t) => assert.match(await outputOf(t, example(name)), pattern));
}

async function pageOf(t, name, url) {
  const [, port] = await new Program(t, example(name), [], { env: { PORT: '0' } }).waitFor(/localhost:(\d+)\n/);
  return (await fetch(`http://127.0.0.1:${port}${url}`)).text();
}

test('hello_cluster', async (t) => {
  const server = await serve(t, ['-w', '1', example('hello_cluster')], { env: { PORT: '0' } });
  assert.equal(await get(server.port), 'hello\n');
});

test('http_pool', async (t) => assert.equal(await pageOf(t, 'http_pool', '/fibonacci?n=20'), '6765\n'));

test('http_page', async (t) =>
  assert.match(await pageOf(t, 'http_page', '/'), /^system: Linux\nkernel: \d.*\ncores: \d+\n$/));

test('pool', async (t) => {
  assert.match(
    await outputOf(t, example('pool'), '100000'),
    /^with no set-up: 25 primes below 100\n(\d+ of the cores: 9592 primes .*\n)+$/,
  );
});

test('script_worker', async (t) => {
  assert.equal(
    await outputOf(t, example('script_worker'), path.join(root, 'examples/script/shout.js'), 'some words'),
    'SOME WORDS!\n',
  );
});

test('prime_counter', async (t) => {
  const parent = path.join(root, 'examples/prime_counter.js');
  assert.equal(
    await outputOf(t, process.execPath, parent, example('prime_counter')),
    '664579 primes below ten million\n',
  );
});

test('search_with_children', async (t) => {
  const top = folder(t, { table: '1;a\n12;b\n2;c\n1;d\n', ids: '2;x\r\n1\r\n9\r\n' });
  assert.equal(
    await outputOf(t, example('search_with_children'), path.join(top, 'table'), path.join(top, 'ids')),
    '2;c\n1;a\n1;d\n',
  );
});

test('spawn_detached', async (t) => {
  const file = path.join(folder(t), 'result');
  const [pid] = (await outputOf(t, example('spawn_detached'), file)).match(/\d+/);
  await until(() => !isRunning(pid));
  assert.equal(fs.readFileSync(file, 'utf8'), 'finished\n');
});
