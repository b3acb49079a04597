'use strict';
// Things that real Node apps do, which must not cost them a request.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { bodyOf, get, load, request, serverSaying, site, until } = require('./support');

const serveApp = async (t, source, ...flags) => {
  const here = site(t, { 'app.js': source });
  return { here, server: await here.serve(['-w1', ...flags, 'app.js']) };
};

const lossless = {
  'sets keep-alive itself': `require('http').createServer((q, r) => {
    q.resume().on('end', () => r.writeHead(200, { Connection: 'keep-alive' }).end());
  }).listen(0)`,
  'asks for reusePort': `require('http').createServer((q, r) => q.resume().on('end', () => r.end()))
    .listen({ port: 0, reusePort: true })`,
  'calls a helper server of its own': `const http = require('http');
    const helper = http.createServer((q, r) => r.end()).listen({ port: 0, exclusive: true });
    const relay = (r) => http.get({ port: helper.address().port, agent: false }, (answer) => answer.pipe(r));
    http.createServer((q, r) => q.resume().on('end', () => setTimeout(relay, 30, r))).listen(0)`,
};
for (const [habit, source] of Object.entries(lossless)) {
  test(`an app that ${habit} is reloaded without a loss`, async (t) => {
    const { here, server } = await serveApp(t, source);
    const finish = load(server.port);
    t.after(finish);
    for (let round = 0; round < 2; round++) await here.succeed('reload');
    assert.deepEqual((await finish()).failures, []);
  });
}

test('a new worker is not up until it has as many ports as the old, and any of them may answer --health', async (t) => {
  const withSidePort = (then) =>
    `require('http').createServer((q, r) => r.writeHead(404).end())
      .listen(0, () => setTimeout(() => { ${then} }, 200))`;
  const { here, server } = await serveApp(t, withSidePort(serverSaying('"old"')));
  const [, port] = await server.waitFor(/:(\d+) with/, 2);
  here.write('app.js', withSidePort('throw new Error("no database")'));
  assert.match((await here.run('reload')).output, /goes on as it was[^]*no database/);
  assert.equal(await get(Number(port)), 'old');

  await serveApp(t, withSidePort(serverSaying(1)), '--health', '/');
});

test('a side port cannot pass the health check for a main port that once did', async (t) => {
  const answering = (status) => `const http = require('http');
    const serve = (code, then) => http.createServer((q, r) => r.writeHead(code).end()).listen(0, then);
    serve(${status}, () => serve(200))`;
  const { here } = await serveApp(t, answering(200), '--health', '/', '--ready-timeout', '6s');
  here.write('app.js', answering(404));
  assert.match((await here.run('reload')).output, /goes on as it was/);
});

test('a port that a living worker closes is free at once, and one still taken fails an app that retries', async (t) => {
  const side = `const side = require('net').createServer().listen(0);
    process.on('SIGHUP', () => side.close(() => console.log('side closed')))`;
  const { here, server } = await serveApp(t, serverSaying('side.address().port', side));
  const port = Number(await get(Number((await here.workers())[0].addresses[0].split(':').pop())));
  process.kill((await here.workers())[0].pid, 'SIGHUP');
  await server.waitFor('side closed');
  await until(async () => (await here.workers())[0].addresses.length === 1);
  await assert.rejects(get(port), { code: 'ECONNREFUSED' });

  const taken = (await here.workers())[0].addresses[0].split(':').pop();
  here.write(
    'rival.js',
    `const server = require('net').createServer();
    server.on('error', () => setTimeout(() => server.listen(${taken}), 100)).listen(${taken})`,
  );
  assert.match((await here.run('cluster', '-w1', 'rival.js')).output, /did not start.*EADDRINUSE/);
  assert.equal(await server.stop(), 0);
});

test('a worker that closes its server and lives on is replaced, while clients wait', async (t) => {
  const { here, server } = await serveApp(t, serverSaying('process.pid', "process.on('SIGHUP', () => server.close())"));
  const pid = await get(server.port);
  // One that has listened for less than a second is taken for a probe.
  const [{ uptime }] = await here.workers();
  await until(async () => (await here.workers())[0].uptime > uptime + 1);
  process.kill(Number(pid), 'SIGHUP');
  await until(async () => (await here.workers())[0].state === 'draining');
  assert.notEqual(await get(server.port), pid);
  await server.waitFor('has closed its servers');
});

test('a restart moves a port to another host, and a reload says that it cannot', async (t) => {
  const on = (...address) =>
    `require('http').createServer((q, r) => r.end('here')).listen(...${JSON.stringify(address)})`;
  const { here, server } = await serveApp(t, on(0, '127.0.0.1'));
  here.write('app.js', on(server.port));
  assert.match((await here.run('reload')).output, /restart --force` can move it/);
  await here.succeed('restart');
  assert.equal(await get(server.port), 'here');
});

test('sockets that a worker has sent to its own child are not kept', async (t) => {
  const here = site(t, {
    'child.js': "process.on('message', (_, socket) => socket.resume().end('HTTP/1.0 200 OK\\r\\n\\r\\nchild'))",
    'app.js': `const child = require('child_process').fork('child.js');
      require('net').createServer({ pauseOnConnect: true }, (socket) => child.send(1, socket)).listen(0)`,
  });
  const server = await here.serve(['-w1', '--drain-timeout', '1h', 'app.js']);
  assert.equal(await bodyOf(await request(server.port)), 'child');
  assert.equal(await server.stop(), 0);
});

test("the handler of the signal that came runs, among any others, and a user's signal is declined", async (t) => {
  const handlers = `process.on('SIGINT', () => 1).on('SIGINT', () => 2);
    process.on('SIGTERM', () => { console.log('saved'); process.exit(); })`;
  const { server } = await serveApp(t, serverSaying(1, handlers));
  server.process.kill('SIGUSR2');
  await server.waitFor('SIGUSR2 is ignored');
  assert.equal(await server.stop(), 0);
  assert.match(server.output, /saved/);
});

test("NODE_OPTIONS in Node's own --env-file takes effect", async (t) => {
  // Node 18 has no such option, so a stand-in drops it.
  const here = site(t, {
    '.env': 'NODE_OPTIONS=--max-http-header-size=99999',
    'app.js': serverSaying("require('http').maxHeaderSize"),
    runtime: '#!/bin/sh\nshift; exec node "$@"',
  });
  const server = await here.serve(['-w1', '--node', './runtime', '--node-args=--env-file=.env', 'app.js']);
  assert.equal(await get(server.port), '99999');
});

test('an app that deletes its socket before it listens costs the supervisor no descriptor', async (t) => {
  const here = site(t, {
    'app.js': "require('fs').rmSync('socket', { force: true }); require('net').createServer().listen('socket')",
  });
  await here.detach('-w1', 'app.js');
  const [{ pid }] = await here.status();
  const descriptors = () => fs.readdirSync(path.join('/proc', String(pid), 'fd')).length;
  const before = descriptors();
  for (let round = 0; round < 6; round++) await here.succeed('reload');
  await until(() => descriptors() <= before + 1);
});
