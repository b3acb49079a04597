'use strict';
// `--plain --port`: Brood holds the port for a program that knows nothing of it.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const WebSocket = require('ws');
const { ask, distinct, freePort, get, keepingAlive, load, portOf, site, until } = require('./support');

const python = (answer, { protocol = 'HTTP/1.1', status = 200 } = {}) => `import os, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    protocol_version = '${protocol}'
    wbufsize = -1
    def log_message(self, *args): pass
    def do_GET(self):
        self.rfile.read(int(self.headers.get('Content-Length', 0)))
        if self.path != '/': print('asked', self.command, self.path)
        if self.path == '/throw': raise ValueError()
        if self.path == '/fatal-once' and not os.path.exists('died'): open('died', 'w'); os._exit(1)
        while self.path == '/hold' and not os.path.exists('release'): time.sleep(0.005)
        answers = {'/pid': str(os.getpid()), '/from': str(self.headers.get_all('X-Forwarded-For'))}
        body = answers.get(self.path, '${answer}').encode()
        self.send_response(${status})
        self.send_header('Content-Length', len(body))
        self.end_headers()
        self.wfile.write(body)
        if self.path == '/brief': self.wfile.flush(); time.sleep(0.005); self.close_connection = True
    do_HEAD = do_POST = do_GET
ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(('localhost', int(os.environ['PORT'])), Handler).serve_forever()`;

const proxied = ['--plain', '--port', '0'];

for (const protocol of ['HTTP/1.1', 'HTTP/1.0']) {
  test(`a Python server of ${protocol} gets every core, probation, and reloads with no gap`, async (t) => {
    const here = site(t, { 'app.py': python('old', { protocol }) });
    const server = await here.serve([...proxied, '--probation', '1s', '--health', '/', 'app.py']);
    assert.equal(
      (await distinct(os.availableParallelism(), () => get(server.port, '/pid'))).length,
      (await here.workers()).length,
    );
    const finish = load(server.port);
    t.after(finish);
    const held = get(server.port, '/hold');
    await server.waitFor(/asked GET \/hold/);
    here.write('app.py', python('new', { protocol }));
    const reload = here.succeed('reload');
    await until(async () =>
      (await here.workers()).some((worker) => worker.state === 'draining' && worker.requests === 1),
    );
    here.write('release', '');
    assert.equal(await held, 'old');
    assert.match(await reload, /reloaded/);
    await here.succeed('restart');
    assert.deepEqual((await finish()).failures, []);
    assert.equal(await get(server.port), 'new');
    assert.equal(await server.stop(), 0);
  });
}

test('code that is worse, or that does not listen on its PORT, is refused', async (t) => {
  const here = site(t, { 'app.py': python('old') });
  const { port } = await here.serve([...proxied, '-w1', '--probation', '1h', 'app.py']);
  const finish = load(port);
  t.after(finish);
  here.write('app.py', python('new', { status: 500 }));
  assert.match((await here.run('reload')).output, /the new workers failed \d+ of \d+ requests, and the old ones 0/);
  assert.equal(await get(port), 'old');
  assert.match(
    (await here.run('cluster', ...proxied, '-w1', '--ready-timeout', '50ms', 'sleep', '600')).output,
    /did not listen on the port in its PORT variable/,
  );
  assert.match(
    (await here.run('cluster', '--plain', '--port', String(port), '--name', 'second', 'app.py')).output,
    /EADDRINUSE/,
  );
});

test("it is told its client's address, and a request that would hide that is refused", async (t) => {
  const { port } = await site(t, { 'app.py': python('') }).serve([...proxied, '-w1', 'app.py']);
  assert.equal(await get(port, '/from'), "['127.0.0.1']");
  assert.equal(
    await get({ host: '::1', port, headers: { 'x-forwarded-for': ['10.0.0.1', '10.0.0.2'] } }, '/from'),
    "['10.0.0.1, 10.0.0.2, ::1']",
  );
  const socket = net.connect(port, '127.0.0.1');
  socket.write('GET /from HTTP/1.1\nX-Forwarded-For: 10.0.0.1\n\n');
  assert.match(String(await socket.toArray()), /^HTTP\/1.1 400/);
  // It answers a HEAD with a body, after which nothing on the connection can be followed.
  const confused = net.connect(port, '127.0.0.1');
  confused.write('HEAD /pid HTTP/1.1\r\n\r\nGET /from HTTP/1.1\r\nX-Forwarded-For: 10.0.0.1\r\n\r\n');
  assert.doesNotMatch(String(await confused.toArray()), /10.0.0.1'/);
});

test('a GET is sent again if its copy dies, but not if that only hangs up', async (t) => {
  const here = site(t, { 'app.py': python('fine') });
  const server = await here.serve([...proxied, '-w2', 'app.py']);
  assert.equal(await get(server.port, '/fatal-once'), 'fine');
  fs.rmSync(path.join(here.cwd, 'died'));
  assert.equal((await ask(server.port, 'POST', '/fatal-once')).status, 502);
  assert.equal((await ask(server.port, 'GET', '/throw')).status, 502);
  const client = keepingAlive(t, server.port);
  for (let count = 0; count < 6; count++) assert.equal(await get(client, '/brief'), 'fine');
  await server.stop();
  assert.deepEqual(
    ['GET /fatal-once', 'POST /fatal-once', 'GET /throw'].map((line) => server.matches(`^asked ${line}`).length),
    [2, 1, 1],
  );
});

test('WebSockets pass, and an ecosystem file can ask for all this', async (t) => {
  const echo = `const { Server } = require(${JSON.stringify(require.resolve('ws'))});
    new Server({ port: process.env.PORT }).on('connection', (s) => s.on('message', (m) => s.send(m)))`;
  const port = await freePort(t);
  const here = site(t, {
    'echo.js': echo,
    'a.config.json': JSON.stringify({ apps: [{ script: 'echo.js', plain: true, policy: 'request', port }] }),
  });
  await here.serve(['a.config.json']);
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  await once(socket, 'open');
  socket.send('hi');
  assert.equal(String((await once(socket, 'message'))[0]), 'hi');
  socket.close(4000);
  assert.equal((await once(socket, 'close'))[0], 4000);
});

test('an upgrade loses no request', async (t) => {
  const here = site(t, { 'app.py': python('fine') });
  await here.detach(...proxied, '-w2', 'app.py');
  const finish = load(portOf((await here.workers())[0]));
  t.after(finish);
  assert.equal((await here.launch(['upgrade'])).code, 0);
  const before = finish.answers.length;
  await until(() => finish.answers.length > before + 20);
  assert.deepEqual((await finish()).failures, []);
});
