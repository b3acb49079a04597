'use strict';
// Where `--policy request` sends each request, and what it does when workers are blocked or die.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const timers = require('node:timers/promises');
const { app, ask, build, distinct, get, keepingAlive, site, until } = require('./support');

const source = `const fs = require('fs');
  const server = require('http').createServer((q, r) => {
    if (q.url.startsWith('/block') || q.url.startsWith('/hold'))
      return require(${JSON.stringify(app('routes.js'))})(q, r);
    fs.appendFileSync('seen', q.method + ' ' + q.url + '\\n');
    if (q.url === '/fatal' || (q.url === '/fatal-once' && !fs.existsSync('died')))
      return fs.writeFileSync('died', ''), process.kill(process.pid, 'SIGKILL');
    if (q.url === '/half') return r.write('half', () => process.kill(process.pid, 'SIGKILL'));
    if (q.url === '/hang-up') return q.socket.destroy();
    if (q.url === '/login') r.setHeader('Set-Cookie', ['theme=dark; sid=no', 'sid=' + Math.random() + '; Path=/']);
    q.toArray().then((body) => r.end(process.env.NODE_APP_INSTANCE + Buffer.concat(body)));
  }).listen(0);
  server.keepAliveTimeout = 600000;`;

async function dispatching(t, flags, more = '') {
  const here = site(t, { 'app.js': source + more, seen: '' });
  const server = await here.serve(['--policy', 'request', '--metrics', '0', ...flags, 'app.js']);
  const metricsPort = Number((await server.waitFor(/metrics are at .*:(\d+)/))[1]);
  const metric = async (name, label = '') =>
    Number((await get(metricsPort, '/metrics')).match(`\nbrood_${name}\\{app="app"${label}\\} (.*)`)?.[1]);
  const release = path.join(here.cwd, 'release');
  const block = async () => {
    const count = server.matches(/^blocked/).length;
    const answer = get(server.port, `/block?${release}`).catch((error) => error);
    const [, slot] = await server.waitFor(/^blocked (\d)/, count + 1);
    return { slot, answer };
  };
  const timesSeen = (line) =>
    here
      .read('seen')
      .split('\n')
      .filter((each) => each === line).length;
  return {
    here,
    server,
    port: server.port,
    metric,
    block,
    timesSeen,
    release,
    unblock: () => fs.writeFileSync(release, ''),
  };
}

test("a keep-alive client's requests pass a blocked worker by, even if that has the fewest", async (t) => {
  const { server, port, metric, block, unblock, release, timesSeen } = await dispatching(t, ['-w2']);
  const clients = Array.from({ length: 4 }, () => keepingAlive(t, port));
  for (const client of clients) await get(client);
  const { slot, answer } = await block();
  const held = [1, 2, 3].map(() => get(port, `/hold?${release}`));
  await server.waitFor(/^holding/, 3);
  const free = String(1 - slot);
  for (const client of clients) assert.equal((await ask(client, 'POST', '/order', 'paid')).body, `${free}paid`);
  assert.ok((await metric('requests_taken_back_total')) > 0);
  unblock();
  assert.deepEqual(await Promise.all([answer, ...held]), ['unblocked', 'held', 'held', 'held']);
  assert.deepEqual(await distinct(2, () => get(port)), ['0', '1']);
  assert.equal(timesSeen('POST /order'), 4);
});

test('only a GET or HEAD with no answer yet is tried again when its worker dies, and only once', async (t) => {
  const { here, port, metric, timesSeen } = await dispatching(t, ['-w2']);
  for (const [method, status, times] of [
    ['GET', 200, 2],
    ['HEAD', 200, 2],
    ['POST', 502, 1],
    ['DELETE', 502, 1],
  ]) {
    fs.rmSync(path.join(here.cwd, 'died'), { force: true });
    assert.equal((await ask(port, method, '/fatal-once')).status, status);
    assert.equal(timesSeen(`${method} /fatal-once`), times);
  }
  assert.equal((await ask(port, 'GET', '/fatal')).status, 502);
  await assert.rejects(get(port, '/half'), /aborted/);
  await assert.rejects(get(port, '/hang-up'), /socket hang up/);
  assert.deepEqual(
    ['/fatal', '/half', '/hang-up'].map((url) => timesSeen(`GET ${url}`)),
    [2, 1, 1],
  );
  assert.deepEqual([await metric('request_retries_total'), await metric('requests_total', ',code="502"')], [3, 3]);
  const timed = await metric('request_duration_seconds_bucket', ',le="\\+Inf"');
  assert.ok(timed > 0);
  assert.equal(await metric('request_queue_seconds_count'), timed);
});

test('a POST that its worker never read outlives that worker, and an idle client does too', async (t) => {
  const { here, port, metric, block, unblock, timesSeen } = await dispatching(t, ['-w1']);
  const idle = keepingAlive(t, port);
  const before = (await ask(idle, 'GET', '/')).localPort;
  await block();
  const order = ask(port, 'POST', '/order', 'paid');
  await until(async () => (await metric('requests_queued')) === 1);
  process.kill((await here.workers())[0].pid, 'SIGKILL');
  unblock();
  assert.equal((await order).body, '0paid');
  assert.equal(timesSeen('POST /order'), 1);
  assert.equal((await ask(idle, 'GET', '/')).localPort, before);
});

test('past the length of the queue a request gets a 503, and one whose client has left is dropped', async (t) => {
  const { port, metric, block, unblock, timesSeen } = await dispatching(t, ['-w1']);
  const { answer } = await block();
  const waiting = [];
  t.after(() => waiting.forEach((socket) => socket.destroy()));
  while (waiting.length < 4096) {
    for (let count = 0; count < 256; count++)
      waiting[waiting.push(net.connect(port, '127.0.0.1')) - 1].write('GET /crowd HTTP/1.1\r\nHost: a\r\n\r\n');
    await until(async () => (await metric('requests_queued')) === waiting.length);
  }
  const refused = await ask(port, 'GET', '/');
  assert.deepEqual([refused.status, refused.headers['retry-after']], [503, '1']);
  await timers.setTimeout(30); // A client that closes sooner is taken to have only half closed.
  for (const socket of waiting.splice(96)) socket.destroy();
  await until(async () => (await metric('requests_queued')) === 96);
  unblock();
  await Promise.all([answer, ...waiting.map((socket) => once(socket, 'data'))]);
  assert.equal(timesSeen('GET /crowd'), 96);
});

test('a worker at its maxConnections is passed by', async (t) => {
  const { port } = await dispatching(
    t,
    ['-w2'],
    "if (process.env.NODE_APP_INSTANCE === '0') Object.assign(server, { maxConnections: 1, _connections: 1 });",
  );
  for (let count = 0; count < 10; count++) assert.equal((await ask(port, 'POST', '/', 'x')).body, '1x');
});

test('a reload leaves keep-alive clients connected', async (t) => {
  const { here, port } = await dispatching(t, ['-w2', '--probation', '200ms']);
  const client = keepingAlive(t, port);
  const ports = new Set();
  let isOver = false;
  const reload = here.succeed('reload').finally(() => (isOver = true));
  while (!isOver) ports.add((await ask(client, 'GET', '/')).localPort);
  await reload;
  assert.equal(ports.size, 1);
});

test('--sticky goes by each request, though all come over one connection', async (t) => {
  const byHeader = keepingAlive(t, (await dispatching(t, ['-w3', '--sticky', 'header:X-Real-IP'])).port);
  const slotsByHeader = async () => {
    const slots = [];
    for (let user = 0; user < 30; user++)
      slots.push(await get({ ...byHeader, headers: { 'x-real-ip': `10.0.0.${user}` } }));
    return slots;
  };
  const first = await slotsByHeader();
  assert.equal(new Set(first).size, 3);
  assert.deepEqual(await slotsByHeader(), first);

  const { port } = await dispatching(t, ['-w3', '--sticky', 'cookie:sid']);
  const byCookie = keepingAlive(t, port);
  const logins = [];
  while (new Set(logins.map((login) => login.body)).size < 3) logins.push(await ask(port, 'GET', '/login'));
  for (const { body, headers } of [...logins, ...logins])
    assert.equal(
      await get({ ...byCookie, headers: { cookie: `xsid=1; ${headers['set-cookie'][1].split(';')[0]}; b=2` } }),
      body,
    );
});

test('a port that is not HTTP is balanced by connection, even one that a reload changes', async (t) => {
  const greeter = "require('net').createServer((socket) => socket.end('hello ' + socket.remotePort))";
  const { here, server, port } = await dispatching(t, ['-w2']);
  const greeting = async (target) => {
    const socket = net.connect(target, '127.0.0.1');
    await once(socket, 'connect');
    const expected = `hello ${socket.localPort}`;
    assert.equal(String(await socket.toArray()), expected);
  };
  here.write(
    'app.js',
    `${greeter}.listen(0); ${greeter}.listen(0, function () { console.log('second', this.address().port) });`,
  );
  await here.succeed('reload');
  await greeting(port);
  await greeting(Number((await server.waitFor(/^second (\d+)/))[1]));
  here.write('app.js', source);
  await here.succeed('reload', '--force');
  assert.match(await get(port), /^[01]$/);
});

test('C++ workers are sent requests too', async (t) => {
  const here = site(t);
  const { port } = await here.serve(['-w2', '--policy', 'request', path.join(build, 'tests/moody_server')], {
    env: { STATUS: '200' },
  });
  const client = keepingAlive(t, port);
  const { body, localPort } = await ask(client, 'GET', '/who');
  assert.equal(body, `[::ffff:127.0.0.1]:${localPort}`);
  assert.equal((await here.status())[0].dispatch.clients, 1);
  for (const { pid } of await here.workers()) process.kill(pid, 'SIGKILL');
  assert.equal((await ask(client, 'GET', '/who')).body, body);
});

test('under the default policy, status suggests this one when requests wait behind a blocked loop', async (t) => {
  const slow = `require('http').createServer((q, r) => {
    if (process.env.NODE_APP_INSTANCE === '0') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60);
    r.end();
  }).listen(0)`;
  const here = site(t, { 'app.js': slow });
  const { port } = await here.serve(['-w2', '--policy', 'round-robin', '--stuck-timeout', '2s', 'app.js']);
  assert.doesNotMatch(await here.succeed('status'), /policy/);
  const agent = new http.Agent({ keepAlive: true });
  let isLoading = true;
  const clients = Array.from({ length: 8 }, () => until(() => get({ port, agent }).then(() => !isLoading)));
  await until(async () => /`--policy request` would/.test(await here.succeed('status')));
  isLoading = false;
  await Promise.all(clients);
  agent.destroy();
});

test('options that cannot work together are refused, with the way out', async (t) => {
  const here = site(t, { 'app.js': source, 'app.py': '' });
  for (const [flags, advice] of [
    ['--sticky cookie:sid app.js', /needs --policy request/],
    ['--policy request --no-preload app.js', /needs the preload/],
    ['--port 0 app.js', /set PORT for it, or add --plain/],
    ['--plain --policy request app.py', /needs --port/],
    ['--plain --port example:80 app.py', /an IP address and a port/],
  ])
    assert.match((await here.run('cluster', ...flags.split(' '))).output, advice);
});
