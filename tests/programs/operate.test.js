'use strict';
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const { io } = require('socket.io-client');
const {
  Program,
  app,
  bodyOf,
  brood,
  distinct,
  get,
  isRunning,
  request,
  serverSaying,
  site,
  until,
} = require('./support');

const portOf = (output) => Number(output.match(/listening on \S+:(\d+)/)[1]);

test('an app is detached, shown, followed and stopped by name', async (t) => {
  const here = site(t, { 'api.js': serverSaying('(console.log("asked", q.url), 1)') });
  assert.match(await here.succeed('status'), /No app is running/);
  const port = portOf((await here.detach('-w', '2', 'api.js')).output);
  const [status] = await here.status();
  assert.deepEqual(
    status.workers.map((worker) => [worker.slot, worker.state, worker.restarts, ...worker.addresses]),
    [0, 1].map((slot) => [slot, 'serving', 0, `http://localhost:${port}`]),
  );
  assert.ok(status.workers.every((worker) => isRunning(worker.pid) && worker.memory > 1e6 && worker.loop_delay >= 0));
  assert.match(
    await here.succeed('status', 'api'),
    new RegExp(`^api: running[^]*\n +1 +${status.workers[1].pid} +serving`),
  );
  await here.start(['status', '--watch']).waitFor(/^api: running/, 2);

  const follower = here.start(['logs', '-f']);
  await follower.waitFor(/is listening/);
  await get(port, '/first');
  await follower.waitFor(/asked \/first/);
  assert.match(await here.succeed('logs', '-n', '1'), /^\[\d\] asked \/first\n$/);

  assert.equal((await here.detach('-w', '1', 'api.js')).code, 0);
  assert.match(
    (await here.run('stop')).output,
    /name the app: these are running: api-2, api|name the app: these are running: api, api-2/,
  );
  assert.match((await here.detach('--name', 'api', 'api.js')).output, /an app of that name is running/);
  await here.succeed('stop', 'api');
  assert.ok(!isRunning(status.pid));
  assert.equal(await follower.ended, 0);
  assert.match(fs.readFileSync(status.log, 'utf8'), /asked \/first/);
  assert.match((await here.run('reload', 'api')).output, /api is not running: `brood start api` starts it/);
});

test('--detach fails with the error of an app that does not come up', async (t) => {
  const here = site(t, { 'app.js': 'throw new Error("no database")' });
  const { code, output } = await here.detach('-w', '1', 'app.js');
  assert.equal(code, 1);
  assert.match(output, /did not start[^]*Error: no database/);
});

test('an app that ends while a command asks it counts as one that is not running', async (t) => {
  const here = site(t, { 'app.js': `console.log('last line'); ${serverSaying(1)}` });
  await here.detach('-w1', '--name', 'app', 'app.js');
  await here.succeed('shutdown');
  // What a command finds of a supervisor that exits between its connecting and its answer.
  for (const [name, hangUp] of [
    ['app', (socket) => socket.destroy()],
    ['other', (socket) => socket.once('data', () => socket.destroy())],
  ]) {
    const ending = net.createServer(hangUp).listen(path.join(here.cwd, `.brood/run/${name}.sock`));
    t.after(() => ending.close());
    await once(ending, 'listening');
  }
  const states = async (...args) => (await here.status(...args)).map(({ name, state }) => `${name} ${state}`);
  assert.match(await here.succeed('status'), /^No app is running/);
  assert.deepEqual(await states('--all'), ['app down']);
  assert.match(await here.succeed('logs', 'app'), /last line/);
  assert.match(await here.succeed('why', 'app'), /started from/);
  assert.match((await here.run('store', 'app', 'list')).output, /no app of that name runs, or has a store/);
  assert.match(await here.succeed('stop', 'app', 'other'), /app is not running[^]*other is not running/);
  assert.deepEqual(await states('app'), ['app stopped']);
  assert.match(await here.succeed('delete', 'app'), /app is deleted/);
});

test('the control socket is private, survives nonsense, and a stale one is no obstacle', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  const first = await here.serve(['-w', '1', '--name', 'app', 'app.js']);
  assert.equal(fs.statSync(path.join(here.cwd, '.brood/run')).mode & 0o777, 0o700);
  for (const nonsense of ['}{\n', '7\n', '{"command":"scale","workers":-1}\n', '{"command":"dance"}\n']) {
    await once(net.connect(path.join(here.cwd, '.brood/run/app.sock')).end(nonsense).resume(), 'close');
  }
  assert.equal((await here.workers()).length, 1);
  await first.stop('SIGKILL');
  assert.deepEqual(await here.status(), []);
  await here.serve(['-w', '1', '--name', 'app', 'app.js']);
});

test('a stuck worker is replaced, and the log says why', async (t) => {
  const server = await site(t).serve(['-w', '1', '--stuck-timeout', '400ms', app('plain.js')]);
  const before = await get(server.port, '/pid');
  get(server.port, '/block?/nonexistent').catch(() => {});
  await server.waitFor(/worker 0 is stuck: its loop has not turned for 0.4 s/);
  await until(() => !isRunning(before));
  assert.match(await get(server.port, '/pid'), /^\d+$/);
});

test('a worker that is paused in a debugger outlasts one that is stuck', async (t) => {
  const source = `require('inspector').open(0, '127.0.0.1');
    console.log(process.env.NODE_APP_INSTANCE, require('inspector').url());
    const server = require('http').createServer((q, r) => { console.log('pausing'); debugger; for (;;); }).listen(0);`;
  const here = site(t, { 'app.js': source });
  const server = await here.serve(['-w', '2', '--policy', 'round-robin', '--stuck-timeout', '1s', 'app.js']);
  const debugging = new (require('ws'))((await server.waitFor(/^0 (ws:\S+)/))[1]).on('error', () => {});
  await once(debugging, 'open');
  debugging.send('{"id":1,"method":"Debugger.enable"}');
  await server.waitFor(/Debugger attached/);
  const paused = (await here.workers())[0].pid;
  // Whichever worker takes each, the other slot is lost twice while the first stands still.
  for (let losses = 1; losses <= 2; losses++) {
    for (const path of ['/a', '/b']) get(server.port, path).catch(() => {});
    await server.waitFor(/worker 1 is stuck/, losses);
    await server.waitFor(/^1 ws:/, losses + 1);
    await until(async () => (await here.workers()).at(-1).state === 'serving');
  }
  assert.ok(isRunning(paused));
});

test('a worker past --max-memory is replaced, and the log says why', async (t) => {
  const here = site(t, { 'app.js': serverSaying('(globalThis.kept = Buffer.alloc(300 << 20, 1)).length') });
  const server = await here.serve(['-w', '1', '--max-memory', '250M', 'app.js']);
  await get(server.port).catch(() => {});
  await server.waitFor(/worker 0 uses \d+ MB of memory, past its limit of 250 MB; replacing it/);
});

test('output comes in whole lines, marked by worker, and JSON is untouched', async (t) => {
  const source = `const { writeSync } = require('fs'), slot = process.env.NODE_APP_INSTANCE;
    for (let count = 0; count < 500; count++)
      for (const piece of ['from ', slot, '\\n{"slot":', slot, '}\\n']) writeSync(1, piece);
    writeSync(2, 'no ending');`;
  const server = await site(t, { 'app.js': serverSaying(1, source) }).serve(['-w', '2', 'app.js']);
  await server.stop();
  for (const slot of [0, 1]) {
    const lines = server.marked.split('\n');
    for (const line of [`[${slot}] from ${slot}`, `{"slot":${slot}}`])
      assert.equal(lines.filter((each) => each === line).length, 500);
    assert.ok(server.marked.includes(`[${slot}] no ending\n`));
  }
});

const flood = (lines) =>
  serverSaying(`(Array.from({ length: ${lines} }, (_, n) => console.log(n, 'x'.repeat(100))), 'done')`);

test('log files rotate under their cap and keep the latest lines in order', async (t) => {
  const here = site(t, { 'app.js': flood(5000) });
  const server = await here.serve(['-w', '1', '--log', 'logs/out', '--log-max-size', '100K', 'app.js']);
  await get(server.port);
  await server.stop();
  const files = fs.readdirSync(path.join(here.cwd, 'logs')).sort().reverse();
  assert.deepEqual(files, ['out.4', 'out.3', 'out.2', 'out.1', 'out']);
  const text = files.map((name) => here.read(`logs/${name}`)).join('');
  assert.ok(text.length <= 100 << 10 && text.length > 70 << 10);
  const numbers = [...text.matchAll(/^\[0\] (\d+) x{100}$/gm)].map((match) => Number(match[1]));
  assert.ok(numbers.length > 600, `${numbers.length} lines`);
  assert.deepEqual(
    numbers,
    numbers.map((_, index) => 5000 - numbers.length + index),
  );
});

test('a full disk costs only lines, which are counted', async (t) => {
  const here = site(t, { 'app.js': flood(100) });
  const server = await here.serve(['-w', '1', '--log', '/dev/full', 'app.js']);
  assert.equal(await get(server.port), 'done');
  await until(async () => (await here.status())[0].dropped_lines === 101);
  await here.succeed('reload');
});

test('a stalled reader stalls nothing, and misses nothing', async (t) => {
  const here = site(t, { 'app.js': flood(30_000) });
  const server = await here.serve(['-w', '1', 'app.js']);
  server.process.stdout.pause();
  assert.equal(await get(server.port), 'done');
  await here.succeed('reload');
  assert.equal((await here.status())[0].dropped_lines, 0);
  server.process.stdout.resume();
  await until(() => server.output.includes('29999 x'));
  await server.stop();
  assert.equal(server.matches(/x{100}$/).length, 30_000);
});

test('--metrics serves Prometheus text, a health check and each worker, on loopback', async (t) => {
  const server = await site(t).serve(['-w', '2', '--metrics', '0', app('plain.js')]);
  const port = Number((await server.waitFor(/metrics are at http:\/\/127\.0\.0\.1:(\d+)/))[1]);
  const text = await get(port, '/metrics');
  assert.match(text, /^brood_workers_serving\{app="plain"\} 2$/m);
  assert.match(text, /^brood_worker_memory_bytes\{app="plain",worker="1"\} [1-9]\d+$/m);
  assert.equal((await request(port, '/health')).resume().statusCode, 200);
  for (const slot of ['0', '1', '1', '0']) assert.equal(await get(port, `/workers/${slot}/slot`), slot);
  const missing = await request(port, '/workers/2/slot');
  assert.deepEqual([missing.statusCode, await bodyOf(missing)], [404, 'there is no such worker\n']);
});

test('--sticky header keeps each client on one worker, even if the header comes late', async (t) => {
  const server = await site(t).serve(['-w', '3', '--sticky', 'header:X-Real-IP', app('plain.js')]);
  const ask = (client) => get({ host: '127.0.0.1', port: server.port, headers: { 'x-real-ip': client } });
  let count = 0;
  await distinct(3, () => ask(`10.0.0.${count++}`));
  for (const client of ['a', 'b', 'c', 'd']) {
    const socket = net.connect({ host: '127.0.0.1', port: server.port, noDelay: true });
    await new Promise((resolve) => socket.write('GET / HTTP/1.0\r\nX-Re', resolve));
    const slot = await ask(client);
    socket.write(`al-IP: ${client}\r\n\r\n`);
    assert.equal((await bodyOf(socket)).at(-1), slot);
    assert.equal(await ask(client), slot);
  }
});

for (const policy of ['reuseport', 'request']) {
  test(`socket.io works under --sticky ip, by long polling and then by WebSocket, under ${policy}`, async (t) => {
    const server = await site(t).serve(['-w', '3', '--policy', policy, '--sticky', 'ip', app('socket_io.js')]);
    for (const transports of [['polling'], ['polling', 'websocket']]) {
      const socket = io(`http://127.0.0.1:${server.port}`, { transports, reconnection: false, forceNew: true });
      t.after(() => socket.close());
      for (let count = 0; count < 20 || socket.io.engine.transport.name !== transports.at(-1); count++)
        assert.equal(await socket.timeout(30_000).emitWithAck('echo', count), count);
    }
  });
}

test('--plain supervises any program, and an app that forks its own cluster', async (t) => {
  const own = `const cluster = require('cluster');
    if (cluster.isPrimary) cluster.fork();
    else console.log('forked by the app', process.ppid);`;
  const here = site(t, { 'job.sh': 'trap "echo bye; exit" TERM; echo "job $1 $$"; sleep 1000 & wait', 'own.js': own });
  const job = here.start(['cluster', '--plain', '--min-uptime', '20ms', 'sh', 'job.sh', 'one']);
  process.kill(Number((await job.waitFor(/job one (\d+)/))[1]), 'SIGKILL');
  await job.waitFor(/job one/, 2);
  assert.equal(await job.stop(), 0);
  assert.match(job.output, /bye/);
  const [, parent] = await here.start(['cluster', '--plain', 'own.js']).waitFor(/forked by the app (\d+)/);
  assert.deepEqual(
    (await here.workers()).map((worker) => worker.pid),
    [Number(parent)],
  );
});

test('other runtimes get a refusal that names --plain', async (t) => {
  const here = site(t, { bun: '#!/bin/sh', 'app.js': '', 'app.py': '' });
  for (const args of [['--node', './bun', 'app.js'], ['./bun', 'app.js'], ['app.py'], ['sh', 'app.js']]) {
    assert.match((await here.run('cluster', ...args)).output, /^brood: cannot cluster .*add --plain.*\n$/);
  }
});

test('under systemd it says when it is ready, and serves an inherited socket', async (t) => {
  const here = site(t, {
    'app.js': `require('http').createServer((q, r) => r.end(String(process.env.LISTEN_FDS))).listen(process.env.PORT)`,
  });
  const notices = path.join(here.cwd, 'notify');
  const manager = new Program(t, 'socat', ['-d', '-d', '-u', `UNIX-RECV:${notices}`, '-']);
  await manager.waitFor(/starting data transfer/);
  const listener = net.createServer().listen(0);
  await once(listener, 'listening');
  const { port } = listener.address();
  const { env, cwd } = here.settings({
    env: {
      ...process.env,
      BROOD_HOME: path.join(here.cwd, '.brood'),
      PORT: port,
      LISTEN_FDS: 1,
      NOTIFY_SOCKET: notices,
    },
  });
  const service = spawn('sh', ['-c', 'LISTEN_PID=$$ exec "$0" cluster --min-uptime 20ms app.js "50% \\$x"', brood], {
    cwd,
    env,
    stdio: ['ignore', 'ignore', 2, listener._handle.fd],
  });
  t.after(() => service.kill('SIGKILL'));
  listener.close();
  await manager.waitFor(/READY=1/);
  assert.equal(await get(port), 'undefined');

  const unit = await here.succeed('systemd', 'app');
  assert.match(unit, /^ExecStart=\S+brood cluster --min-uptime 20ms app.js "50%% \$\$x"$/m);
  assert.match(unit, /^Type=notify$[^]*^KillMode=mixed$/m);
  await here.succeed('reload', String(service.pid));
  service.kill();
  await manager.waitFor(/STOPPING=1/);
});

test('as the first process of a container it reaps orphans', async (t) => {
  const here = site(t, {
    'app.js': serverSaying(`(require('child_process').execSync('true &', { stdio: 'ignore' }), 1)`),
  });
  const container = new Program(
    t,
    'unshare',
    ['--user', '--map-root-user', '--pid', '--mount-proc', '--kill-child', brood, 'cluster', '-w', '1', 'app.js'],
    here.settings(),
  );
  const port = portOf((await container.waitFor(/listening on \S+ with/))[0]);
  const childrenOf = (pid) => fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ');
  const [first] = childrenOf(container.process.pid);
  await get(port);
  await until(() => childrenOf(first).length === 1);
  process.kill(Number(first), 'SIGTERM');
  assert.equal(await container.ended, 0);
});
