'use strict';
// Node as the parent of a C++ child.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { bodyOf, build } = require('./support');

function start(t, program, args, serialization) {
  const child = spawn(path.join(build, program), args, {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    serialization,
  });
  t.after(() => child.kill('SIGKILL'));
  return child;
}

async function echo(child, message) {
  child.send(message);
  return (await once(child, 'message'))[0];
}

async function listening() {
  const server = net.createServer({ pauseOnConnect: true }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return [server, server.address().port];
}

const plain = [
  null,
  0,
  -1.5e300,
  1e21,
  'héllo 😀 \ud800 \0\n',
  [[], {}],
  { b: 1, a: [true], cmd: 'NODE_' },
  'x'.repeat(3e6),
];
const rich = [
  { nothing: undefined, zero: -0, nan: NaN },
  [2n ** 100n, new Date(0), /a+/giu, new Map([[{}, new Set([1])]])],
  [
    Buffer.from('hi'),
    new Float64Array([1.5]),
    new BigInt64Array([-1n]),
    new DataView(new ArrayBuffer(2)),
    new ArrayBuffer(3),
  ],
  new RangeError('too far', { cause: new Error('why') }),
];

for (const mode of ['json', 'advanced']) {
  test(`ipc_echo sends back each message in ${mode} mode`, async (t) => {
    const child = start(t, 'examples/ipc_echo', [], mode);
    for (const message of mode === 'json' ? plain : [...plain, ...rich])
      assert.deepEqual(await echo(child, message), message);
    child.disconnect();
    assert.deepEqual(await once(child, 'exit'), [0, null]);
  });

  test(`a C++ child serves a connection that it is sent, and the server can then close, in ${mode} mode`, async (t) => {
    const child = start(t, 'tests/child', ['greet'], mode);
    const [server, port] = await listening();
    server.on('connection', (socket) => child.send('from C++', socket));
    assert.equal(await bodyOf(net.connect(port, '127.0.0.1')), 'from C++');
    assert.equal(await promisify(server.getConnections).call(server), 0);
    await promisify(server.close).call(server);
  });

  test(`a C++ child accepts from a server that it is sent, in ${mode} mode`, async (t) => {
    const child = start(t, 'tests/child', ['greet'], mode);
    const [server, port] = await listening();
    child.send('from C++', server);
    await once(child, 'message');
    server.close();
    assert.equal(await bodyOf(net.connect(port, '127.0.0.1')), 'from C++');
  });
}

test('shared references come back as one object', async (t) => {
  const shared = { name: 'shared' };
  const back = await echo(start(t, 'examples/ipc_echo', [], 'advanced'), [new Date(0), shared, { again: shared }]);
  assert.deepEqual(back[1], shared);
  assert.equal(back[2].again, back[1]);
});
