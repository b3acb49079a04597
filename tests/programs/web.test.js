'use strict';
// The chat_server and fetch_all examples, beside curl, `ws` and Node's own TLS and servers.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const path = require('node:path');
const { test } = require('node:test');
const tls = require('node:tls');
const zlib = require('node:zlib');
const { WebSocket } = require('ws');
const { Program, build, site } = require('./support');

const example = (name) => path.join(build, 'examples', name);
const secure = { TLS_CERT: 'cert.pem', TLS_KEY: 'key.pem' };

function certify(here, name) {
  const args = [
    'req',
    '-x509',
    '-newkey',
    'ed25519',
    '-nodes',
    '-subj',
    `/CN=${name}`,
    '-addext',
    'subjectAltName=IP:127.0.0.1',
    '-keyout',
    'key.pem',
    '-out',
    'cert.pem',
  ];
  execFileSync('openssl', args, { cwd: here.cwd, stdio: 'pipe' });
  return here.read('cert.pem');
}

async function join(t, url, options) {
  const client = new WebSocket(`${url}/chat`, options);
  t.after(() => client.terminate());
  await once(client, 'open');
  return client;
}

async function allHear(clients, message) {
  const hearing = clients.map((client) => once(client, 'message'));
  clients[0].send(message);
  for (const heard of await Promise.all(hearing))
    assert.deepEqual(heard, [Buffer.from(message), Buffer.isBuffer(message)]);
}

for (const [policy, isSecure] of [
  ['round-robin', true],
  ['request', false],
]) {
  const setting = isSecure ? `${policy} with TLS` : policy;
  test(`the chat reaches every worker's clients through a reload, under ${setting}`, async (t) => {
    const here = site(t, {});
    let ca = certify(here, 'first');
    const { port } = await here.serve(['-w2', '--policy', policy, '--drain-timeout', '1s', example('chat_server')], {
      env: { PORT: '0', ...(isSecure && secure) },
    });
    const url = `http${isSecure ? 's' : ''}://127.0.0.1:${port}`;
    const joinSix = () => Promise.all(Array.from({ length: 6 }, () => join(t, url, { ca })));
    assert.match(
      execFileSync('curl', ['--silent', '--noproxy', '*', '--cacert', 'cert.pem', url], {
        cwd: here.cwd,
        encoding: 'utf8',
      }),
      /<title>Chat/,
    );
    const clients = await joinSix();
    for (const message of ['héllo 😀', '7', '', Buffer.from([255, 0]), 'x'.repeat(1e6)])
      await allHear(clients, message);

    const closes = Promise.all(clients.map((client) => once(client, 'close')));
    ca = certify(here, 'second');
    await here.succeed('reload');
    assert.deepEqual(
      (await closes).map(([code]) => code),
      Array(6).fill(1001),
    );
    const returned = await joinSix();
    await allHear(returned, 'again');
    const [[code]] = await Promise.all([once(returned[0], 'close'), here.succeed('stop')]);
    assert.equal(code, 1001);
  });
}

test("workers resume each other's TLS sessions, and speak nothing older than 1.2", async (t) => {
  const here = site(t, {});
  const ca = certify(here, 'first');
  const { port } = await here.serve(['-w2', '--policy', 'round-robin', example('chat_server')], {
    env: { PORT: '0', ...secure },
  });
  const visit = async (options) => {
    const socket = tls.connect({ host: '127.0.0.1', port, ca, ...options });
    const result = {};
    socket
      .on('session', (session) => (result.session = session))
      .on('secureConnect', () => (result.isResumed = socket.isSessionReused()));
    await once(socket.resume().end('GET / HTTP/1.0\r\n\r\n'), 'close');
    return result;
  };
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    const { session } = await visit({ maxVersion });
    for (let round = 0; round < 4; round++) assert.equal((await visit({ maxVersion, session })).isResumed, true);
  }
  await assert.rejects(
    visit({ minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'ALL:@SECLEVEL=0' }),
    /protocol version/,
  );
});

test('alone, the chat answers pings, joins fragments, and closes a client that breaks the rules', async (t) => {
  const server = new Program(t, example('chat_server'), [], site(t, {}).settings({ env: { PORT: '0' } }));
  const url = `ws://127.0.0.1:${(await server.waitFor(/port (\d+)/))[1]}`;
  const client = await join(t, url);
  client.send(Buffer.from([0xc3]), { fin: false, binary: false });
  client.ping('alive');
  assert.equal(String(await once(client, 'pong')), 'alive');
  client.send(Buffer.from([0xa9]), { binary: false });
  assert.equal(String((await once(client, 'message'))[0]), 'é');
  for (const [code, data, options] of [
    [1007, Buffer.from([0xff]), { binary: false }],
    [1002, 'bare', { mask: false }],
    [1009, Buffer.alloc(9e6)],
  ]) {
    const other = await join(t, url);
    other.send(data, options);
    assert.equal((await once(other, 'close'))[0], code);
  }
  const [[code], exit] = await Promise.all([once(client, 'close'), server.stop()]);
  assert.deepEqual([code, exit], [1001, 0]);
});

test('fetch_all prints decoded sizes in order, eight at a time, and checks certificates', async (t) => {
  const here = site(t, {});
  const held = [];
  let most = 0;
  const answer = (request, response) => {
    const [, kind] = request.url.split('/');
    if (kind === 'held' && (most = Math.max(most, held.push(response))) && held.length === 8)
      setImmediate(() =>
        held
          .splice(0)
          .reverse()
          .forEach((each) => each.end('x')),
      );
    if (kind === 'gzip') response.setHeader('Content-Encoding', 'gzip').end(zlib.gzipSync(Buffer.alloc(5e6)));
    if (kind === 'br')
      response
        .setHeader('Content-Encoding', 'br')
        .end(zlib.brotliCompressSync(Buffer.alloc(8e7), { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }));
    if (kind === 'moved') response.writeHead(302, { Location: '/gzip' }).end('elsewhere');
    if (kind === 'absent') response.writeHead(404).end('no');
    if (kind === 'cut') response.writeHead(200, { 'Content-Length': 9 }).write('x', () => response.destroy());
  };
  const servers = [
    http.createServer(answer),
    https.createServer({ cert: certify(here, 'own'), key: here.read('key.pem') }, answer),
  ];
  for (const server of servers) {
    t.after(() => server.close());
    await once(server.listen(0, '127.0.0.1'), 'listening');
  }
  const [plain, encrypted] = servers.map(
    (server, index) => `http${'s'.repeat(index)}://127.0.0.1:${server.address().port}`,
  );
  const fetchAll = async (urls, env) => {
    const program = new Program(t, example('fetch_all'), urls, here.settings({ env }));
    return [await program.ended, program.output];
  };
  const lines = [
    ...Array.from({ length: 16 }, (_, index) => `200 1 ${plain}/held/${index}`),
    `200 5000000 ${plain}/moved`,
    `200 80000000 ${plain}/br`,
    `404 2 ${encrypted}/absent`,
  ];
  assert.deepEqual(
    await fetchAll(
      lines.map((line) => line.split(' ')[2]),
      { SSL_CERT_FILE: 'cert.pem' },
    ),
    [0, `${lines.join('\n')}\n`],
  );
  assert.equal(most, 8);
  assert.match(
    String(await fetchAll([`${encrypted}/absent`, `${plain}/cut`])),
    /^1,.*certificate.*\n.*8 bytes remaining/,
  );
});
