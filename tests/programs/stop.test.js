'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const http2 = require('node:http2');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const { forgiveOwnStall } = require('./stalls');
const WebSocket = require('ws');
const { app, bodyOf, distinct, folder, get, isRunning, policies, request, serve, until } = require('./support');

// Long enough that no test passes by running into them.
const patient = ['--drain-timeout', '10m', '--kill-timeout', '10m'];

/** Resolves once the drain has begun and has swept idle connections, which is when it closes this one. */
async function idleConnection(port) {
  const socket = net.connect(port, '127.0.0.1');
  socket.write('GET / HTTP/1.1\r\nHost: app\r\n\r\n');
  await once(socket, 'data');
  return { closed: once(socket, 'close') };
}

for (const policy of policies) {
  test(`a request in progress and a large response to a slow reader both finish under ${policy}`, async (t) => {
    const release = path.join(folder(t), 'release');
    const server = await serve(t, ['-w', '1', '--policy', policy, ...patient, app('plain.js')]);
    const held = get(server.port, `/hold?${release}`);
    await server.waitFor(/holding/);
    const big = await request(
      { host: '127.0.0.1', port: server.port, agent: new http.Agent({ keepAlive: true }) },
      '/big',
    );
    const idle = await idleConnection(server.port);
    const ended = server.stop();
    await idle.closed;
    fs.writeFileSync(release, '');
    assert.equal(await held, 'held');
    assert.equal((await bodyOf(big)).length, 32 << 20);
    assert.equal(await ended, 0);
  });

  test(`under load, a stop refuses new clients and fails no request, under ${policy}`, async (t) => {
    const server = await serve(t, ['-w', '2', '--policy', policy, ...patient, app('plain.js')]);
    let served = 0;
    const client = async (agent) => {
      for (let count = 0; count < 100_000; count++) {
        await get({ host: '127.0.0.1', port: server.port, agent }).catch(forgiveOwnStall);
        if (++served === 300) server.stop();
      }
    };
    const clients = [false, false, false, new http.Agent({ keepAlive: true }), new http.Agent({ keepAlive: true })].map(
      client,
    );
    for (const { reason } of await Promise.allSettled(clients)) assert.equal(reason?.code, 'ECONNREFUSED');
    assert.equal(await server.ended, 0);
  });
}

for (const handler of ['SIGTERM', 'SIGINT', 'shutdown']) {
  for (const signal of ['SIGTERM', 'SIGINT']) {
    test(`on ${signal}, the app's ${handler} handler runs to its end and its close succeeds`, async (t) => {
      const server = await serve(t, ['-w', '2', ...patient, app('shutdown.js'), handler]);
      await get(server.port);
      assert.equal(await server.stop(signal), 0);
      assert.equal(server.matches(`^closed on ${handler}: no error`).length, 2);
    });
  }
}

test('an app with timers and a message listener, but no handler, does not hold up the stop', async (t) => {
  const source = `setInterval(() => {}, 1000);
    process.on('message', () => {});
    require(${JSON.stringify(app('plain.js'))});`;
  const server = await serve(t, ['-w', '1', ...patient, path.join(folder(t, { 'app.js': source }), 'app.js')]);
  const spare = net.connect(server.port, '127.0.0.1').on('error', () => {});
  await once(spare, 'connect');
  assert.equal(await server.stop(), 0);
});

test('an HTTP/2 session is told to go away', async (t) => {
  const source = `require('http2').createServer((q, r) => r.end('two')).listen(0);`;
  const server = await serve(t, ['-w', '1', ...patient, path.join(folder(t, { 'app.js': source }), 'app.js')]);
  const session = http2.connect(`http://127.0.0.1:${server.port}`);
  assert.equal(await bodyOf(session.request()), 'two');
  assert.equal(await server.stop(), 0);
});

test('a WebSocket gets until the drain deadline', async (t) => {
  const server = await serve(t, ['-w', '1', '--drain-timeout', '200ms', '--kill-timeout', '10m', app('ws.js')]);
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}`);
  await once(socket, 'open');
  const [code] = await Promise.all([server.stop(), once(socket, 'close')]);
  assert.equal(code, 0);
});

async function blockedServer(t, limits) {
  const server = await serve(t, ['-w', '1', ...limits, app('plain.js')]);
  get(server.port, '/block?/nonexistent').catch(() => {});
  await server.waitFor(/blocked/);
  return server;
}

test('a stuck worker is killed at the deadline', async (t) => {
  const server = await blockedServer(t, ['--drain-timeout', '50ms', '--kill-timeout', '50ms']);
  assert.equal(await server.stop(), 1);
  assert.match(server.output, /did not stop in time/);
});

test('a second signal stops at once', async (t) => {
  const server = await blockedServer(t, patient);
  server.process.kill('SIGINT');
  await server.waitFor(/stopping/);
  const insisting = setInterval(() => server.process.kill('SIGINT'), 20);
  t.after(() => clearInterval(insisting));
  assert.notEqual(await server.ended, 0);
});

test('without the preload, workers are disconnected and then signalled', async (t) => {
  const source = `setInterval(() => {}, 1000); require(${JSON.stringify(app('plain.js'))});
    process.on('SIGTERM', () => process.exit());
    process.on('disconnect', () => console.log('disconnected'));`;
  const server = await serve(t, [
    '-w',
    '1',
    '--no-preload',
    ...patient,
    path.join(folder(t, { 'app.js': source }), 'app.js'),
  ]);
  assert.equal(await server.stop(), 0);
  assert.match(server.output, /disconnected/);
});

test('workers lead their own process groups, and even a blocked one dies with a killed primary', async (t) => {
  const server = await serve(t, ['-w', '2', app('plain.js')]);
  const pids = await distinct(2, () => get(server.port, '/pid'));
  for (const pid of pids) assert.equal(fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')[2], pid);
  get(server.port, '/block?/nonexistent').catch(() => {});
  await server.waitFor(/blocked/);
  assert.equal(await server.stop('SIGKILL'), 'SIGKILL');
  await until(() => !pids.some(isRunning));
});
