'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const dgram = require('node:dgram');
const { once } = require('node:events');
const fs = require('node:fs');
const https = require('node:https');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const WebSocket = require('ws');
const { app, cluster, distinct, folder, get, policies, request, serve } = require('./support');

const slots = ['0', '1', '2'];
const routes = `require(${JSON.stringify(app('routes.js'))})`;
const script = (t, source) => path.join(folder(t, { 'app.js': source }), 'app.js');

test('every way of calling listen and bind works', { timeout: 60_000 }, async (t) => {
  const source = `
    const host = '127.0.0.1';
    const lists = [
      [], [0], ['0'], [0, host], [0, 'localhost'], ['0', host, 100], [0, 100], [0, undefined], [undefined, host],
      [{ port: 0 }], [{ port: '0', host, backlog: 1.5, ipv6Only: false, signal: new AbortController().signal }],
      [__dirname + '/a'], [__dirname + '/b', 5], [{ path: __dirname + '/c' }],
    ];
    const datagrams = [[], [0], ['0'], [0, host], [{ port: 0, address: host }]];
    Promise.all([
      ...lists.map((args) => new Promise((resolve) => require('net').createServer().listen(...args, resolve))),
      ...datagrams.map((args) => new Promise((done) => require('dgram').createSocket('udp4').bind(...args, done))),
    ]).then(() => console.log('all bound'));`;
  await cluster(t, ['-w', '2', script(t, source)]).waitFor('^all bound', 2);
});

for (const policy of policies) {
  const args = ['-w', '3', '--policy', policy];
  // With one shared socket, the kernel may well wake the same worker every time.
  const expectAll = async (ask, expected = slots) =>
    policy === 'shared'
      ? assert.ok(expected.includes(await ask()))
      : assert.deepEqual(await distinct(3, ask), expected);

  for (const name of ['express.js', 'fastify.mjs']) {
    test(`${name} serves from every worker under ${policy}`, async (t) => {
      const server = await serve(t, [...args, app(name)]);
      await expectAll(() => get(server.port));
      assert.equal(await server.stop(), 0);
    });
  }

  test(`ws serves from every worker under ${policy}`, async (t) => {
    const { port } = await serve(t, [...args, app('ws.js')]);
    await expectAll(
      async () => {
        const socket = new WebSocket(`ws://127.0.0.1:${port}`);
        await once(socket, 'open');
        socket.send('hi');
        const [reply] = await once(socket, 'message');
        socket.close();
        return String(reply);
      },
      slots.map((slot) => `hi ${slot}`),
    );
  });

  test(`port 0 is one port on both families, and the app sees it, under ${policy}`, async (t) => {
    const server = await serve(t, [...args, app('plain.js')]);
    for (const host of ['127.0.0.1', '::1']) await expectAll(() => get({ host, port: server.port }));
    await server.waitFor(/^address/, 3);
    for (const [, address] of server.matches(/^address (.*)/)) {
      assert.deepEqual(JSON.parse(address), { address: '::', family: 'IPv6', port: server.port });
    }
  });

  test(`a Unix path is served, opened to others and removed under ${policy}`, async (t) => {
    const socketPath = path.join(folder(t), 'app.sock');
    const server = cluster(t, [...args, app('plain.js'), JSON.stringify({ path: socketPath, writableAll: true })]);
    await server.waitFor(/listening on unix:.* with 3 workers/);
    await expectAll(() => get({ socketPath }));
    assert.equal(fs.statSync(socketPath).mode & 0o222, 0o222);
    assert.equal(await server.stop(), 0);
    assert.ok(!fs.existsSync(socketPath));
  });

  test(`a TLS session from one worker resumes on the others under ${policy}`, async (t) => {
    const keys = folder(t);
    const command =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert';
    execFileSync('openssl', command.split(' '), { cwd: keys, stdio: 'ignore' });
    const source = `const read = (name) => require('fs').readFileSync(${JSON.stringify(keys)} + '/' + name);
      require('https').createServer({ key: read('key'), cert: read('cert') }, ${routes}).listen(0);`;
    const server = await serve(t, [...args, script(t, source)]);
    const target = { host: '127.0.0.1', port: server.port, rejectUnauthorized: false, maxVersion: 'TLSv1.2' };
    const session = (await request(target, '/', https)).resume().socket.getSession();
    await expectAll(async () => {
      const response = await request({ ...target, session }, '/', https);
      assert.ok(response.socket.isSessionReused());
      return String((await once(response, 'data'))[0]);
    });
    assert.equal(await server.stop(), 0);
  });
}

test('a host limits where it listens', async (t) => {
  const { port } = await serve(t, ['-w', '2', app('plain.js'), '{"port":0,"host":"::1","ipv6Only":true}']);
  assert.deepEqual(await distinct(2, () => get({ host: '::1', port })), ['0', '1']);
});

test('an abstract Unix name is served', async (t) => {
  const socketPath = `\0brood-test-${process.pid}`.padEnd(108, '-');
  const server = cluster(t, ['-w', '2', app('plain.js'), JSON.stringify({ path: socketPath })]);
  await server.waitFor(/listening on unix:@brood-test/);
  // Debian's Node 18 cannot connect to one.
  const ask = () =>
    execFileSync(
      'curl',
      ['--silent', '--noproxy', '*', '--abstract-unix-socket', socketPath.slice(1), 'http://localhost/'],
      { encoding: 'utf8' },
    );
  assert.deepEqual(await distinct(2, ask), ['0', '1']);
});

test('workers that each delete the socket file first all serve', async (t) => {
  const socketPath = path.join(folder(t), 'app.sock');
  const source = `const fs = require('fs'), file = ${JSON.stringify(socketPath)};
    while (process.env.NODE_APP_INSTANCE === '1' && !fs.existsSync(file));
    fs.rmSync(file, { force: true });
    require('http').createServer(${routes}).listen(file);`;
  await cluster(t, ['-w', '2', script(t, source)]).waitFor(/with 2 workers/);
  assert.deepEqual(await distinct(2, () => get({ socketPath })), ['0', '1']);
});

test('several ports and UDP are shared at once', async (t) => {
  const source = `for (const name of ['a', 'b']) require('http').createServer((q, r) => r.end(name)).listen(0);
    const udp = require('dgram').createSocket('udp4').bind(0, '127.0.0.1');
    udp.on('message', (text, from) => udp.send(text + '!', from.port, from.address));`;
  const server = cluster(t, ['-w', '2', script(t, source)]);
  await server.waitFor(/with 2 workers/, 3);
  const answers = server.matches(/http:\/\/localhost:(\d+)/).map(([, port]) => get(Number(port)));
  assert.deepEqual((await Promise.all(answers)).sort(), ['a', 'b']);
  const client = dgram.createSocket('udp4');
  t.after(() => client.close());
  client.send('ping', Number(server.matches(/udp:\S+:(\d+)/)[0][1]), '127.0.0.1');
  assert.equal(String((await once(client, 'message'))[0]), 'ping!');
  assert.equal(await server.stop(), 0);
});

test("listen({fd}) takes a socket that the primary inherited, and none of the primary's own", async (t) => {
  const listener = net.createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  const server = cluster(t, ['-w', '2', app('plain.js'), '{"fd":3}'], {
    stdio: ['ignore', 'pipe', 'pipe', listener._handle.fd],
  });
  listener.close();
  await server.waitFor(/with 2 workers/);
  assert.deepEqual(await distinct(2, () => get(port)), ['0', '1']);

  const refused = cluster(t, ['-w', '1', app('plain.js'), '{"fd":4}']);
  assert.equal(await refused.ended, 1);
  assert.match(refused.output, /descriptor 4/);
});

test('a second listen on the same port is EADDRINUSE, and a port that all have closed is free again', async (t) => {
  const source = `const net = require('net');
    const probe = net.createServer().listen(0, () => {
      const { port } = probe.address();
      probe.close(() => net.createServer().listen(port, () => {
        net.createServer().listen(port).on('error', (error) => console.log('second:', error.code));
      }));
    });`;
  await cluster(t, ['-w', '1', script(t, source)]).waitFor(/second: EADDRINUSE/);
});
