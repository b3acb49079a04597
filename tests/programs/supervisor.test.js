'use strict';
// The supervisor holds up, and tells the truth, when its workers or its surroundings misbehave.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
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

async function healthOf(server) {
  const port = Number((await server.waitFor(/metrics are at \S+:(\d+)/))[1]);
  return async () => (await request(port, '/health')).resume().statusCode;
}

test('a replacement that hangs before it listens is replaced, and /health fails meanwhile', async (t) => {
  const here = site(t, {
    'app.js': `if (require('fs').existsSync('hang')) { console.log('hanging'); setInterval(() => {}, 1000); }
      else { ${serverSaying(1)} }`,
  });
  const server = await here.serve(['-w1', '--ready-timeout', '1s', '--metrics', '0', 'app.js']);
  const health = await healthOf(server);
  here.write('hang', '');
  process.kill((await here.workers())[0].pid, 'SIGKILL');
  await server.waitFor(/hanging/);
  assert.equal(await health(), 503);
  fs.rmSync(path.join(here.cwd, 'hang'));
  await server.waitFor(/was not ready within [\d.]+ s: it did not listen; replacing it/);
  await until(async () => (await health()) === 200);
});

test('--health takes an answer by its length, from a server that keeps the connection', async (t) => {
  const source = `require('net').createServer((s) => {
    s.once('data', () => s.write('HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\nok'));
  }).listen(0)`;
  await site(t, { 'app.js': source }).serve(['-w1', '--health', '/', 'app.js']);
});

test("the workers' children die with a killed supervisor", async (t) => {
  const here = site(t, {
    'app.js': serverSaying(
      'child.pid',
      "const child = require('child_process').spawn('sleep', ['1000'], { stdio: 'ignore' })",
    ),
  });
  const server = await here.serve(['-w1', 'app.js']);
  const child = await get(server.port);
  assert.ok(isRunning(child));
  await server.stop('SIGKILL');
  await until(() => !isRunning(child));
});

test('--sticky serves a crowd that is larger than its descriptor limit', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  const server = new Program(
    t,
    'sh',
    ['-c', 'ulimit -n 128; exec "$0" cluster -w1 --sticky header:X-Client app.js', brood],
    here.settings(),
  );
  const port = Number((await server.waitFor(/listening on \S+:(\d+)/))[1]);
  const crowd = Array.from({ length: 200 }, () => net.connect(port, '127.0.0.1'));
  await Promise.all(crowd.map((socket) => once(socket, 'connect')));
  await until(() => fs.readdirSync(`/proc/${server.process.pid}/fd`).length > 90);
  crowd.forEach((socket, index) => socket.write(`GET / HTTP/1.0\r\nX-Client: ${index}\r\n\r\n`));
  for (const answer of await Promise.all(crowd.map(bodyOf))) assert.match(answer, /^HTTP\/1.1 200/);
});

test('--policy request serves such a crowd too', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  const server = new Program(
    t,
    'sh',
    ['-c', 'ulimit -n 256; exec "$0" cluster -w3 --policy request app.js', brood],
    here.settings(),
  );
  const port = Number((await server.waitFor(/listening on \S+:(\d+)/))[1]);
  assert.deepEqual(new Set(await Promise.all(Array.from({ length: 400 }, () => get(port)))), new Set(['1']));
});

test("a dead worker's sticky clients move once", async (t) => {
  const here = site(t, {
    'app.js': `if (require('fs').existsSync('hold')) {
      const t = setInterval(() => require('fs').existsSync('hold') || (clearInterval(t), serve()), 5);
    } else serve();
    function serve() { ${serverSaying('process.pid')} }`,
  });
  const server = await here.serve(['-w2', '--sticky', 'header:X-Client', 'app.js']);
  const ask = () => get({ host: '127.0.0.1', port: server.port, headers: { 'x-client': 'one' } });
  const first = await ask();
  here.write('hold', '');
  process.kill(Number(first), 'SIGKILL');
  await server.waitFor(/killed by SIGKILL/);
  const second = await ask();
  fs.rmSync(path.join(here.cwd, 'hold'));
  await until(async () => (await here.workers()).every((worker) => worker.state === 'serving'));
  assert.equal(await ask(), second);
});

test('printing what a debugger prints does not excuse a stuck worker', async (t) => {
  const pretend = "console.error('Debugger listening on ws://127.0.0.1:1/id\\nDebugger attached.')";
  const here = site(t, { 'app.js': `${pretend}; require(${JSON.stringify(app('plain.js'))})` });
  const server = await here.serve(['-w1', '--stuck-timeout', '400ms', 'app.js']);
  get(server.port, '/block?/nonexistent').catch(() => {});
  await server.waitFor(/worker 0 is stuck/);
});

test('under --inspect each worker is given a port of its own, during a reload too', async (t) => {
  // A stand-in for Node shows the flags, so that no fixed port is opened.
  const here = site(t, {
    'app.js': serverSaying(1),
    runtime: '#!/bin/sh\necho "flags $1 $2"; shift 2; exec node "$@"',
  });
  const server = await here.serve(['-w2', '--node', './runtime', '--node-args=--inspect=127.0.0.1:7000', 'app.js']);
  await here.succeed('reload');
  await server.waitFor(/^flags/, 4);
  assert.deepEqual(
    server
      .matches(/^flags --inspect=127.0.0.1:7000 --inspect-port=(\d+)/)
      .map((match) => match[1])
      .sort(),
    ['7000', '7001', '7002', '7003'],
  );
});

test('with --stop-delay it serves on after SIGTERM, while /health fails', async (t) => {
  const here = site(t);
  const server = await here.serve(['-w2', '--stop-delay', '1h', '--metrics', '0', app('plain.js')]);
  const health = await healthOf(server);
  server.process.kill('SIGTERM');
  await server.waitFor(/stopping in 3600 s/);
  assert.equal(await health(), 503);
  await distinct(2, () => get(server.port));
  await here.succeed('stop');
  assert.equal(await server.ended, 0);
});

test("it says when the workers' heaps may outgrow the cgroup", async (t) => {
  // Its own mounts show it a cgroup with a limit, whatever the machine has.
  const limited = `mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory &&
    echo 536870912 | tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes &&
    exec "$@"`;
  const here = site(t, { 'app.js': serverSaying(1) });
  const command = [brood, 'cluster', '-w2', '--min-uptime', '20ms', '--node-args=--max-old-space-size=400', 'app.js'];
  const server = new Program(
    t,
    'unshare',
    ['--user', '--map-root-user', '--mount', 'sh', '-c', limited, 'sh', ...command],
    here.settings(),
  );
  await server.waitFor(
    /the heaps of 2 workers may grow to \d+ MB, but the cgroup has 512 MB; add --node-args=--max-old-space-size=128/,
  );
});
