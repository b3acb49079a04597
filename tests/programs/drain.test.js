'use strict';
// What clients keep when their worker is replaced.
const assert = require('node:assert/strict');
const dgram = require('node:dgram');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const http2 = require('node:http2');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const timers = require('node:timers/promises');
const { Program, app, bodyOf, build, get, isRunning, load, request, serverSaying, site, until } = require('./support');

const withEvents = `const routes = require(${JSON.stringify(app('routes.js'))});
  require('http').createServer((q, r) => {
    if (q.url === '/events') r.writeHead(200, { 'Content-Type': 'text/event-stream' }).write('data: open\\n\\n');
    else routes(q, r);
  }).listen(0)`;
const kinds = {
  Node: { 'app.js': withEvents },
  'C++': { app: fs.readFileSync(path.join(build, 'tests/moody_server')) },
};

async function serveKind(t, kind, flags, options) {
  const here = site(t, kinds[kind]);
  return { here, server: await here.serve([...flags, Object.keys(kinds[kind])[0]], options) };
}

async function openEvents(port) {
  const response = await request(port, '/events');
  return {
    closed: new Promise((resolve) =>
      response
        .on('error', () => {})
        .on('close', resolve)
        .resume(),
    ),
  };
}

for (const kind of Object.keys(kinds)) {
  test(`at a reload a long request outlasts the streams, and the command does not wait for it: ${kind}`, async (t) => {
    const { here, server } = await serveKind(t, kind, ['-w1']);
    const [old] = await here.workers();
    const held = request(
      { host: '127.0.0.1', port: server.port, agent: new http.Agent({ keepAlive: true }) },
      `/hold?${here.cwd}/release`,
    );
    await server.waitFor(/holding/);
    const streams = await Promise.all([1, 2, 3].map(() => openEvents(server.port)));
    assert.match(await here.succeed('reload'), /3 open streams were cut; still draining: 1 worker with 1 request/);
    await Promise.all(streams.map(({ closed }) => closed));
    assert.match(await here.succeed('status'), new RegExp(`${old.pid} +draining .*\\n +1 request in progress`));
    here.write('release', '');
    const response = await held;
    await bodyOf(response);
    assert.deepEqual([response.statusCode, response.headers.connection], [200, 'close']);
    await until(() => !isRunning(old.pid));
  });

  test(`a --drain-timeout that is given is the limit, and what is cut is counted: ${kind}`, async (t) => {
    const { here, server } = await serveKind(t, kind, ['-w1', '--drain-timeout', '2s']);
    for (const [round, command] of ['reload', 'stop'].entries()) {
      const held = assert.rejects(get(server.port, '/hold?/nonexistent'));
      await server.waitFor(/holding/, round + 1);
      assert.match(await here.succeed(command), /1 request was cut/);
      await held;
      await server.waitFor(/worker 0 has left: 1 request was cut/, round + 1);
    }
  });

  test(`an open stream does not hold up a restart: ${kind}`, async (t) => {
    const { here, server } = await serveKind(t, kind, ['-w1', '--drain-timeout', '1h']);
    const { closed } = await openEvents(server.port);
    await here.succeed('restart');
    await closed;
  });

  test(`keep-alive clients spread to a worker that is added: ${kind}`, async (t) => {
    const here = site(t, kind === 'Node' ? { 'app.js': serverSaying('process.pid') } : kinds[kind]);
    const server = await here.serve(['-w1', Object.keys(kinds[kind])[0]]);
    const finish = load(server.port, { onlyKeepAlive: true });
    t.after(finish);
    await until(() => finish.answers.length > 50);
    await here.succeed('scale', '2');
    await until(
      () =>
        finish.answers.slice(-200).filter((pid) => pid === finish.answers[0]).length < 130 &&
        finish.answers.length > 200,
    );
    assert.deepEqual((await finish()).failures, []);
  });

  test(`no datagram goes unanswered over reloads: ${kind}`, async (t) => {
    const echo = `const s = require('dgram').createSocket('udp4');
      s.on('message', (m, from) => setTimeout(() => s.send(m, from.port, from.address), 5)).bind(0, '127.0.0.1');
      process.on('SIGTERM', () => s.close())`;
    const here = site(t, kind === 'Node' ? { 'app.js': serverSaying(1, echo) } : kinds[kind]);
    const server = await here.serve(['-w2', Object.keys(kinds[kind])[0]], { env: { UDP: '1' } });
    const port = Number((await server.waitFor(/udp:\/\/\S+:(\d+)/))[1]);
    const client = dgram.createSocket('udp4');
    t.after(() => client.close());
    let reloaded = false;
    const reloading = here.succeed('reload').finally(() => (reloaded = true));
    while (!reloaded) {
      client.send('ping', port, '127.0.0.1');
      await once(client, 'message');
    }
    await reloading;
  });
}

for (const secure of [false, true]) {
  test(`HTTP/2 clients lose no request over reloads, ${secure ? 'with' : 'without'} TLS`, async (t) => {
    const create = secure
      ? "createSecureServer({ key: fs.readFileSync('key'), cert: fs.readFileSync('cert') }, "
      : 'createServer(';
    const here = site(t, {
      'app.js': `const fs = require('fs'); require('http2').${create}(q, r) => r.end('two')).listen(0)`,
    });
    const make = [
      'req',
      '-x509',
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:prime256v1',
      '-nodes',
      '-subj',
      '/CN=localhost',
      '-keyout',
      'key',
      '-out',
      'cert',
    ];
    assert.equal(await new Program(t, 'openssl', make, { cwd: here.cwd }).ended, 0);
    const server = await here.serve(['-w2', '--probation', '200ms', 'app.js']);
    let session;
    let running = true;
    t.after(() => ((running = false), session.destroy()));
    const client = async () => {
      while (running) {
        if (!session || session.closed || session.destroyed)
          session = http2.connect(`http${secure ? 's' : ''}://127.0.0.1:${server.port}`, { rejectUnauthorized: false });
        assert.equal(await bodyOf(session.request()), 'two');
      }
    };
    const reloading = async () => {
      for (let round = 0; round < 4; round++) await here.succeed('reload');
      running = false;
    };
    await Promise.all([reloading(), ...Array.from({ length: 8 }, client)]);
    session.close();
  });
}

test('an app that deletes its Unix socket keeps its clients through a good reload and a failed one', async (t) => {
  const tidy = `const fs = require('fs');
    fs.rmSync('socket', { force: true });
    process.on('exit', () => fs.unlinkSync('socket'));`;
  const serving = `${tidy}
    setTimeout(() => {
      const server = require('http').createServer((q, r) => q.resume().on('end', () => r.end()));
      server.listen('socket', () => fs.chmodSync('socket', 0o660));
    }, 100)`;
  const here = site(t, { 'app.js': serving });
  await here.detach('-w2', 'app.js');
  const socketPath = path.join(here.cwd, 'socket');
  const finish = load({ socketPath });
  t.after(finish);
  await here.succeed('reload');
  here.write('app.js', `${tidy} throw new Error('bad')`);
  assert.equal((await here.run('reload')).code, 1);
  assert.deepEqual((await finish()).failures, []);

  // The preload cannot stop this one.
  here.write('app.js', "require('child_process').execSync('rm socket'); throw new Error('bad')");
  assert.equal((await here.run('reload')).code, 1);
  assert.equal(fs.statSync(socketPath).mode & 0o777, 0o660);
  await get({ socketPath });
});

test('a worker past --max-memory serves until its replacement is up', async (t) => {
  const gated = `const fs = require('fs'); console.log('starting');
    const serve = () => require('http').createServer((q, r) => {
      globalThis.kept ??= q.url === '/grow' ? Buffer.alloc(300 << 20, 1) : undefined;
      r.end(String(process.pid));
    }).listen(0);
    const timer = setInterval(() => fs.existsSync('go') && (clearInterval(timer), serve()), 5)`;
  const here = site(t, { 'app.js': gated, go: '' });
  const server = await here.serve(['-w1', '--max-memory', '250M', 'app.js']);
  fs.rmSync(path.join(here.cwd, 'go'));
  const pid = await get(server.port, '/grow');
  await server.waitFor(/^starting/, 2);
  assert.equal(await get(server.port), pid);
  here.write('go', '');
  await until(() => !isRunning(pid));
  assert.match(await get(server.port), /^\d+$/);
});

test('a client that pipelines is not moved for the sake of balance', async (t) => {
  const here = site(t, { 'app.js': serverSaying('"."', 'server.keepAliveTimeout = 600_000') });
  const server = await here.serve(['-w1', '--probation', '1h', 'app.js']);
  const socket = net.connect(server.port, '127.0.0.1').setEncoding('utf8');
  t.after(() => socket.destroy());
  let received = '';
  socket.on('data', (text) => (received += text));
  const burst = async () => {
    received = '';
    socket.write('GET / HTTP/1.1\r\nHost: app\r\n\r\n'.repeat(4));
    await until(() => received.split('\r\n\r\n.').length === 5 || socket.destroyed);
    assert.doesNotMatch(received, /close/);
    assert.ok(!socket.destroyed);
  };
  await burst();
  here.start(['reload']);
  await until(async () => (await here.workers()).some((worker) => worker.state === 'probation'));
  for (let count = 0; count < 20; count++, await timers.setImmediate()) await burst();
});
