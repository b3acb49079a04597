'use strict';
// Under `--policy request` neither an app nor its clients can tell that Brood is between them.
const assert = require('node:assert/strict');
const { createHash, randomBytes } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
const { pipeline } = require('node:stream/promises');
const { test } = require('node:test');
const { Program, app, get, request, serve, until } = require('./support');

const witness = (t, options = {}) =>
  serve(t, ['-w2', '--policy', 'request', app('witness.js'), JSON.stringify(options)]);

/** Sends each string, and waits for each pattern; `null` ends its output. Gives all that came until the close. */
async function converse(port, steps) {
  const socket = net
    .connect({ port, host: '127.0.0.1', noDelay: true })
    .setEncoding('latin1')
    .on('error', () => {});
  let heard = '';
  socket.on('data', (text) => (heard += text));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  for (const step of steps) {
    if (step instanceof RegExp) await until(() => step.test(heard));
    else socket[step === null ? 'end' : 'write'](step ?? '');
  }
  await closed;
  return heard;
}

const head = (line, ...headers) => [`${line} HTTP/1.1`, 'Host: a', ...headers, '', ''].join('\r\n');
const last = head('GET /last', 'Connection: close');
const chunked = 'Transfer-Encoding: chunked';
const conversations = {
  'headers of every spelling': [
    head('GET /a?b', 'x-ONE:  1 ', 'X-One: 2', 'Empty:', 'X-Forwarded-For: 10.0.0.1', 'TE: trailers'),
    /]$/,
    last,
  ],
  'HTTP/1.0': ['GET /a HTTP/1.0\r\n\r\n'],
  'HTTP/1.0 with keep-alive': ['GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n', /]$/, last],
  'HEAD and a 304': [head('HEAD /a') + head('GET /empty') + last],
  'a body that looks like a request': [head('POST /a', `Content-Length: ${last.length}`) + last + '\r\n' + last],
  'trailers both ways': [
    `${head('POST /a', chunked)}2;x=y\r\nab\r\n0\r\nSum: 2\r\n\r\n${head('GET /trailers')}${last}`,
  ],
  'chunks that answer each other': [
    `${head('POST /echo', chunked)}1\r\na\r\n`,
    /1\r\na\r\n/,
    '1\r\nb\r\n',
    /1\r\nb\r\n/,
    `0\r\n\r\n${last}`,
  ],
  '100 Continue': [head('PUT /a', 'Expect: 100-continue', 'Content-Length: 2'), /100 Continue/, `ok${last}`],
  'an answer before the body': [head('PUT /early', 'Content-Length: 4'), /0\r\n\r\n$/, `GET ${last}`],
  'early hints': [head('GET /hints'), /late/, last],
  'a body that ends with its connection': [head('GET /unframed')],
  'an answer that is not HTTP': [head('GET /raw')],
  'half a head': [head('GET /half-a-head')],
  'an app that hangs up': [head('GET /a'), /]$/, head('GET /hang-up')],
  'an app that resets': [head('GET /reset')],
  "a response's own time-out": [head('GET /time-out', 'Connection: close')],
  'an upgrade': [`${head('GET /', 'Connection: Upgrade', 'Upgrade: echo')}early`, /early/, last, /last/, null],
  CONNECT: [head('CONNECT a:1'), /200 OK[^]*]/, 'through', /through/, null],
  'a bad escape, and an odd method': [head('GET /%zz') + head('PURGE /a') + last],
  'no Host': ['GET / HTTP/1.1\r\n\r\n'],
  'two lengths': [`${head('POST /a', 'Content-Length: 4', chunked)}0\r\n\r\n${last}`],
  'a bad chunk': [`${head('POST /deaf', chunked)}zz\r\n`],
  'bare line feeds': ['GET / HTTP/1.1\nHost: a\n\n'],
  'a TLS hello': ['\x16\x03\x01\x02\x00\x01'],
  'a head that is too large': [head('GET /a', `Padding: ${'x'.repeat(20_000)}`)],
};

test('clients get the same bytes as from plain Node', async (t) => {
  const [, alone] = await new Program(t, process.execPath, [app('witness.js')]).waitFor(/witness on (\d+)/);
  const { port } = await witness(t);
  const timeless = (text) => text.replace(/^Date: .*/gm, '');
  for (const [name, steps] of Object.entries(conversations))
    await t.test(name, async () =>
      assert.equal(timeless(await converse(port, steps)), timeless(await converse(Number(alone), steps))),
    );
});

test('a client that half closes after its request gets the answer', async (t) => {
  const { port } = await witness(t);
  const both = /"\/a"[^]*"\/b"/;
  let answer = '';
  // If a busy machine holds back its end for 20 ms, it counts as having left.
  for (let tries = 0; tries < 3 && !both.test(answer); tries++)
    answer = await converse(port, [head('GET /a') + head('GET /b'), null]);
  assert.match(answer, both);
});

test("each request has its own client's addresses, also after its response", async (t) => {
  const server = await witness(t);
  const client = async (_, name) => {
    const agent = new http.Agent({ keepAlive: true });
    t.after(() => agent.destroy());
    const [host, seen] = name % 2 ? ['::1', '::1'] : ['127.0.0.1', '::ffff:127.0.0.1'];
    for (let count = 1; count <= 5; count++) {
      const response = await request({ host, port: server.port, agent, headers: { name } }, '/who');
      const expected = `IPv6 ${seen} ${response.socket.localPort} to ${seen} ${server.port}`;
      assert.equal(String(await response.toArray()), expected);
      assert.equal((await server.waitFor(`^logged ${name} (.*)`, count))[1], expected);
    }
  };
  await Promise.all(Array.from({ length: 8 }, client));
});

test("the app's own time-outs close idle, silent and slow clients", async (t) => {
  const { port } = await witness(t, {
    keepAliveTimeout: 100,
    headersTimeout: 200,
    requestTimeout: 300,
    connectionsCheckingInterval: 20,
  });
  const [idle, ...late] = await Promise.all(
    [[head('GET /a')], [], ['GET / HTTP/1.1\r\nHo'], [head('PUT /a', 'Content-Length: 9')]].map((steps) =>
      converse(port, steps),
    ),
  );
  assert.match(idle, /^HTTP\/1.1 200[^]*]$/);
  for (const answer of late) assert.match(answer, /^HTTP\/1.1 408/);
});

test('an event stream flows at once, and the app sees its client leave', async (t) => {
  const server = await witness(t);
  const response = await request(server.port, '/events');
  assert.equal(String(await once(response, 'data')), 'data: 1\n\n');
  response.destroy();
  await server.waitFor(/the listener left/);
});

test('the app sees a client leave that has sent more behind its request', async (t) => {
  const server = await witness(t);
  for (const [index, more] of ['\r\n', last].entries()) {
    const socket = net.connect(server.port, '127.0.0.1');
    socket.write(head('GET /poll') + more);
    await server.waitFor(/^polling/, index + 1);
    socket.destroy();
    await server.waitFor(/the poller left/, index + 1);
  }
});

test('an upload that was answered early arrives whole, though its client closes', async (t) => {
  const server = await witness(t);
  assert.match(
    await converse(server.port, [head('PUT /accept', 'Content-Length: 2000000') + 'x'.repeat(2e6), null]),
    /^HTTP\/1.1 202/,
  );
  assert.equal((await server.waitFor(/accepted (\d+)/))[1], '2000000');
});

// Each worker turns it away, so one that was offered again for that would never be closed.
test('a client that the app turns away is closed', async (t) => {
  const server = await witness(t);
  await assert.rejects(get({ host: '127.0.0.1', port: server.port, localAddress: '127.0.0.2' }), {
    code: 'ECONNRESET',
  });
});

test('large bodies stream both ways, and a side that stops reading stops the other', async (t) => {
  const server = await witness(t);
  const piece = randomBytes(1 << 20);
  const pieces = Array(32).fill(piece);
  const upload = http.request({ port: server.port, path: '/echo', method: 'POST', agent: false });
  const echoed = createHash('md5');
  await Promise.all([
    pipeline(pieces, upload),
    once(upload, 'response').then(([response]) => pipeline(response, echoed)),
  ]);
  assert.equal(echoed.digest('hex'), createHash('md5').update(Buffer.concat(pieces)).digest('hex'));

  const megabytes = () =>
    Number(fs.readFileSync(`/proc/${server.process.pid}/status`, 'utf8').match(/RssAnon:\s*(\d+)/)[1]) / 1024;
  const before = megabytes();
  const flood = await request(server.port, '/flood');
  const deaf = http.request({ port: server.port, path: '/deaf', method: 'POST', agent: false }).on('error', () => {});
  deaf.end(Buffer.alloc(200 << 20));
  t.after(() => [flood, deaf].forEach((stream) => stream.destroy()));
  for (let count = 0; count < 200; count++) await get(server.port);
  assert.ok(megabytes() - before < 30 && !deaf.writableFinished);
});
