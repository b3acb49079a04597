'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const WebSocket = require('ws');
const { app, build, distinct, get, isRunning, load, policies, serverSaying, site, until } = require('./support');

const pidsOf = async (here) => (await here.workers()).map((worker) => worker.pid);

/** Each kind of worker, with a way to put good or broken code in place. */
const kinds = {
  Node: { file: 'app.js', good: () => serverSaying(1), broken: () => 'throw new Error("bad deploy")' },
  'C++': {
    file: 'app',
    good: () => fs.readFileSync(path.join(build, 'examples/http_cluster')),
    broken: () => fs.readFileSync('/bin/false'),
  },
};

for (const policy of policies) {
  for (const [kind, { file, good, broken }] of Object.entries(kinds)) {
    test(`ten reloads, scaling and a bad deploy fail no request: ${kind} workers under ${policy}`, async (t) => {
      const here = site(t, { [file]: good(), broken: broken(), good: good() });
      const deploy = (name) => fs.renameSync(path.join(here.cwd, name), path.join(here.cwd, file));
      const server = await here.serve(['-w', '2', '--policy', policy, file], { env: { PORT: '0' } });
      const finish = load(server.port);
      t.after(finish);
      for (let round = 0; round < 10; round++) {
        const before = await pidsOf(here);
        await here.succeed('reload', ...(round % 5 === 4 ? ['--rolling'] : []));
        assert.ok(!before.some(isRunning));
      }
      await here.succeed('scale', 'app', '4');
      assert.equal((await pidsOf(here)).length, 4);
      await here.succeed('scale', '1');
      const survivors = await here.workers();
      assert.deepEqual(
        survivors.map((worker) => worker.slot),
        [0],
      );

      deploy('broken');
      const { code, output } = await here.run('reload');
      assert.equal(code, 1);
      assert.match(output, kind === 'Node' ? /exited with code 1[^]*Error: bad deploy/ : /exited with code 1/);
      assert.deepEqual(await pidsOf(here), [survivors[0].pid]);
      deploy('good');
      await here.succeed('restart');

      const { served, failures } = await finish();
      assert.deepEqual(failures, []);
      assert.ok(served > 20);
    });
  }

  test(`code that listens and then exits never sees a client, under ${policy}`, async (t) => {
    const here = site(t, { 'app.js': serverSaying('"old"') });
    const server = await here.serve(['-w', '2', '--policy', policy, 'app.js']);
    // Its health is never asked for, so it stays on trial until it exits.
    here.write(
      'app.js',
      serverSaying('"new"', `server.on('listening', () => { console.log('on trial'); process.exit(3); });`),
    );
    const reload = here.run('reload');
    let ended = false;
    reload.then(() => (ended = true));
    while (!ended) assert.equal(await get(server.port), 'old');
    assert.match((await reload).output, /exited with code 3/);
    await server.waitFor(/on trial/);
  });

  for (const check of [['--wait-ready'], ['--health', '/health']]) {
    test(`with ${check[0]}, a worker gets no client until it is ready, under ${policy}`, async (t) => {
      const source = (version) => `const fs = require('fs'), isReady = () => fs.existsSync('${version}');
        require('http')
          .createServer((q, r) => r.writeHead(q.url !== '/health' || isReady() ? 200 : 503).end('${version}'))
          .listen(0, () => console.log('${version} listens'));
        const timer = setInterval(() => isReady() && (process.send('ready'), clearInterval(timer)), 5);`;
      const here = site(t, { 'app.js': source('one'), one: '' });
      const server = await here.serve(['-w', '2', '--policy', policy, ...check, 'app.js']);
      here.write('app.js', source('two'));
      const reload = here.succeed('reload');
      await server.waitFor(/two listens/, 2);
      for (let count = 0; count < 40; count++) assert.equal(await get(server.port), 'one');
      here.write('two', '');
      await reload;
      assert.equal(await get(server.port), 'two');
    });
  }
}

test('a reload follows a symlink and rereads the env file; if it fails, crashes restart the good code', async (t) => {
  const here = site(t, {
    '1/app.js': serverSaying('"one " + process.env.WORD'),
    '2/app.js': serverSaying('"two " + process.env.WORD'),
    '3/app.js': '!',
    '.env': 'WORD=a',
  });
  const { point } = here;
  point('1');
  const cwd = path.join(here.cwd, 'current');
  const server = await here.serve(['-w', '1', '--env-file', path.join(here.cwd, '.env'), 'app.js'], {
    cwd,
    env: { PWD: cwd },
  });
  assert.equal(await get(server.port), 'one a');
  point('2');
  here.write('.env', 'WORD=b');
  server.process.kill('SIGHUP');
  await server.waitFor(/has reloaded/);
  assert.equal(await get(server.port), 'two b');

  point('3');
  here.write('.env', 'WORD=c');
  assert.match((await here.run('reload')).output, /SyntaxError/);
  process.kill((await pidsOf(here))[0], 'SIGKILL');
  await server.waitFor(/killed by SIGKILL/);
  assert.equal(await get(server.port), 'two b');
});

test('a rolling reload that fails halfway goes back', async (t) => {
  const here = site(t, {
    'app.js': serverSaying(
      'process.env.WORD',
      `if (process.env.WORD + process.env.NODE_APP_INSTANCE === 'new1') process.exit(1);`,
    ),
    '.env': 'WORD=old',
  });
  const server = await here.serve(['-w', '2', '--policy', 'round-robin', '--env-file', '.env', 'app.js']);
  here.write('.env', 'WORD=new');
  assert.match((await here.run('reload', '--rolling')).output, /worker 1 did not come up/);
  for (let count = 0; count < 6; count++) assert.equal(await get(server.port), 'old');
});

test('a worker that is never ready fails the reload, which says what it waited for', async (t) => {
  const here = site(t, {
    'app.js': serverSaying(1),
    'a.config.js': `module.exports = { script: 'app.js', instances: 1 }`,
  });
  await here.serve(['a.config.js']);
  here.write(
    'a.config.js',
    `module.exports = { script: 'app.js', instances: 1, wait_ready: true, listen_timeout: 200 }`,
  );
  assert.match((await here.run('reload')).output, /was not ready within 0.2 s: it did not (send "ready"|listen)/);
});

test('a job that never listens stops before its replacement starts', async (t) => {
  const source = `const fs = require('fs'); fs.appendFileSync('trace', 'start '); setInterval(() => {}, 1000);
    process.on('SIGTERM', () => setTimeout(() => (fs.appendFileSync('trace', 'stop '), process.exit()), 200));
    process.send('ready');`;
  const here = site(t, { 'job.js': source });
  assert.equal((await here.detach('-w', '1', '--wait-ready', 'job.js')).code, 0);
  await here.succeed('reload');
  assert.equal(here.read('trace'), 'start stop start ');
});

test('a WebSocket lives on through a reload, until the drain deadline', async (t) => {
  const here = site(t);
  const server = await here.serve(['-w', '1', '--drain-timeout', '10m', app('ws.js')]);
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}`);
  await once(socket, 'open');
  const reload = here.succeed('reload');
  await until(async () => (await here.workers()).some((worker) => worker.state === 'draining'));
  socket.send('still');
  assert.equal(String((await once(socket, 'message'))[0]), 'still 0');
  socket.close();
  await reload;
});

test('a stop during a reload ends the old workers and the new', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  const server = await here.serve(['-w', '2', 'app.js']);
  here.write('app.js', 'console.log("slow", process.pid); setInterval(() => {}, 1000)');
  const reload = here.run('reload');
  const [, pid] = await server.waitFor(/slow (\d+)/, 2);
  assert.equal(await server.stop(), 0);
  assert.equal((await reload).code, 1);
  assert.ok(!isRunning(pid));
});

test('--watch reloads for a source file, in a new folder too, and not for what the app writes', async (t) => {
  const here = site(t, { 'app.js': serverSaying(`require('./lib/word')`), 'lib/word.js': 'module.exports = "one"' });
  const server = await here.serve(['-w', '1', '--watch', 'app.js']);
  here.write('upload.txt', '');
  fs.mkdirSync(path.join(here.cwd, 'more'));
  here.write('lib/word.js', 'module.exports = "two"');
  await server.waitFor(/has reloaded/);
  assert.equal(await get(server.port), 'two');
  here.write('more/other.js', '');
  await server.waitFor(/other.js has changed/);
  await server.waitFor(/has reloaded/, 2);
  assert.doesNotMatch(server.output, /upload/);
});

test('the library reloads on SIGHUP too', async (t) => {
  const { Program } = require('./support');
  const server = new Program(t, path.join(build, 'examples/http_cluster'), [], { env: { PORT: '0', WORKERS: '2' } });
  const port = Number((await server.waitFor(/localhost:(\d+)/))[1]);
  const before = await distinct(2, () => get(port));
  server.process.kill('SIGHUP');
  await server.waitFor(/reloaded/);
  assert.ok(!before.includes(await get(port)));
});
