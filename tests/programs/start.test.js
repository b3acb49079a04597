'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const { Program, app, brood, cluster, distinct, folder, get, serve } = require('./support');

const plain = `require(${JSON.stringify(app('plain.js'))});`;
const report = (expression) =>
  `require('http').createServer((q, r) => r.end(JSON.stringify(${expression}))).listen(0);`;

async function refusal(t, args, options) {
  const program = cluster(t, args, options);
  assert.notEqual(await program.ended, 0);
  assert.match(program.output, /^brood: [^\n]+\n$/);
  return program.output;
}

test('the script is the real entry point, and gets its own arguments', async (t) => {
  const file = path.join(
    folder(t, { 'app.cjs': report('[require.main === module, process.argv.slice(1), process.execArgv]') }),
    'app.cjs',
  );
  const server = await serve(t, [
    '-w',
    '1',
    '--name',
    'shop',
    '--node-args',
    '--no-warnings --title="a b"',
    file,
    '-w',
    '5',
    '--help',
    'cluster',
  ]);
  assert.deepEqual(JSON.parse(await get(server.port)), [
    true,
    [file, '-w', '5', '--help', 'cluster'],
    ['--no-warnings', '--title=a b'],
  ]);
  assert.match(server.output, /shop is listening/);
});

test('there is one worker for each core that it may use', async (t) => {
  const [, core] = fs.readFileSync('/proc/self/status', 'utf8').match(/Cpus_allowed_list:\s*(\d+)/);
  await new Program(t, 'taskset', ['-c', core, brood, 'cluster', app('plain.js')]).waitFor(/with 1 worker$/);
});

test("a package's start script runs in its folder, with its variables, flags and programs", async (t) => {
  const top = folder(t, {
    'package.json': JSON.stringify({ name: 'shop', scripts: { start: 'MODE=live serve --fast' } }),
    'node_modules/.bin/serve': `#!/usr/bin/env node
      ${report('[process.cwd(), process.env.MODE, process.argv.slice(2)]')}`,
  });
  const server = await serve(t, ['-w', '2', '--node', process.execPath, top, 'extra']);
  assert.deepEqual(JSON.parse(await get(server.port)), [top, 'live', ['--fast', 'extra']]);
  assert.match(server.output, /shop is listening/);
});

test('TypeScript runs where Node can run it, and is refused clearly elsewhere', async (t) => {
  const file = path.join(folder(t, { 'app.ts': `const answer: number = 42; ${report('answer')}` }), 'app.ts');
  if (process.features.typescript) assert.equal(await get((await serve(t, ['-w', '1', file])).port), '42');
  else assert.match(await refusal(t, [file]), /does not run TypeScript/);
});

test("the preload reaches neither the app's children nor its threads", async (t) => {
  const top = folder(t, {
    'child.js': `const seen = [process.env.NODE_OPTIONS,
        Object.keys(process.env).filter((name) => name.startsWith('BROOD_NODE')),
        String(require('net').Server.prototype.listen).includes('sockets')];
      require('worker_threads').parentPort?.postMessage(seen) ?? process.send?.(seen);`,
    'app.js': `const child = __dirname + '/child.js';
      for (const each of [require('child_process').fork(child), new (require('worker_threads').Worker)(child)]) {
        each.on('message', (seen) => console.log('seen', JSON.stringify(seen)));
      }`,
  });
  const program = cluster(t, ['-w', '1', path.join(top, 'app.js')], { env: { NODE_OPTIONS: '--no-deprecation' } });
  await program.waitFor(/^seen/, 2);
  for (const [, seen] of program.matches(/^seen (.*)/))
    assert.deepEqual(JSON.parse(seen), ['--no-deprecation', [], false]);
});

test('a program written for cluster runs its worker branch, and is told once that nobody hears it', async (t) => {
  const source = `if (require('cluster').isPrimary) throw new Error('the primary branch ran');
    process.send('ready'); process.send({ hits: 1 }); process.send({ hits: 2 }); ${plain}`;
  const server = await serve(t, ['-w', '2', path.join(folder(t, { 'app.js': source }), 'app.js')]);
  assert.equal(await server.stop(), 0);
  assert.equal(server.matches(/nobody hears/).length, 1);
});

test('a dead worker is replaced in the same slot, and the others are left alone', async (t) => {
  const file = path.join(folder(t, { 'app.js': report('[process.env.NODE_APP_INSTANCE, process.pid]') }), 'app.js');
  const server = await serve(t, ['-w', '2', file]);
  const before = await distinct(2, () => get(server.port));
  process.kill(JSON.parse(before[1])[1], 'SIGKILL');
  await server.waitFor(/worker 1 was killed by SIGKILL; replacing it$/);
  const after = await distinct(2, () => get(server.port));
  assert.equal(after[0], before[0]);
  assert.equal(JSON.parse(after[1])[0], '1');
});

test('a worker that disconnects itself is replaced', async (t) => {
  const source = `require('http')
    .createServer((q, r) => { r.end(String(process.pid)); require('cluster').worker.disconnect(); })
    .listen(0, () => console.log('up')); setInterval(() => {}, 1000);`;
  const server = await serve(t, ['-w', '1', path.join(folder(t, { 'app.js': source }), 'app.js')]);
  await get(server.port);
  await server.waitFor(/left the cluster; replacing it/);
  await server.waitFor(/^up/, 2);
});

test('an app that never comes up is given up, with its error in view', async (t) => {
  const program = cluster(t, [
    '-w',
    '2',
    path.join(folder(t, { 'app.js': 'throw new Error("no database")' }), 'app.js'),
  ]);
  assert.equal(await program.ended, 1);
  assert.match(program.output, /Error: no database[^]*the app did not start: it exited with code 1\n$/);
});

test('one slot that keeps failing never stops a healthy worker', async (t) => {
  const source = `if (process.env.NODE_APP_INSTANCE === '1') process.exit(9); ${plain}`;
  const program = cluster(t, ['-w', '2', path.join(folder(t, { 'app.js': source }), 'app.js')]);
  const { port } = JSON.parse((await program.waitFor(/^address (.*)\n/))[1]);
  await program.waitFor(/worker 1 exited with code 9; replacing it in 400 ms/);
  assert.equal(await get(port), '0');
});

test('a taken port gets one line, even from Express, which swallows the error', async (t) => {
  const holder = net.createServer().listen(0);
  await once(holder, 'listening');
  t.after(() => holder.close());
  assert.match(await refusal(t, ['-w', '2', app('express.js'), String(holder.address().port)]), /EADDRINUSE/);
});

test('each other mistake gets one line that names it', async (t) => {
  const top = folder(t, {
    'shell/package.json': '{"scripts":{"start":"node dist | tee log"}}',
    'broken/package.json': '{',
  });
  assert.match(await refusal(t, ['absent.js']), /absent\.js: No such file/);
  assert.match(await refusal(t, [app('plain.js')], { env: { PATH: top } }), /cannot find node/);
  assert.match(await refusal(t, [top]), /no package\.json/);
  assert.match(await refusal(t, [path.join(top, 'shell')]), /needs a shell/);
  assert.match(await refusal(t, [path.join(top, 'broken')]), /not valid JSON/);
  assert.match(await refusal(t, ['-w', '0', 'x.js']), /--workers/);
  assert.match(await refusal(t, ['--policy', 'best', 'x.js']), /round-robin/);
  assert.match(await refusal(t, ['--drain-timeout', '5', 'x.js']), /300ms or 5s/);
  assert.match(await refusal(t, ['--wrokers', '2', 'x.js']), /--wrokers/);
});
