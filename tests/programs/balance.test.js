'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { app, cluster, distinct, folder, get, policies, serve } = require('./support');

const times = (count, ask) => Promise.all(Array.from({ length: count }, ask));

test('new connections do not wait for blocked workers', async (t) => {
  const release = path.join(folder(t), 'release');
  const server = await serve(t, ['-w', '3', app('plain.js')]);
  const blocked = [];
  for (const count of [1, 2]) {
    blocked.push(get(server.port, `/block?${release}`));
    await server.waitFor(/^blocked/, count);
  }
  const stuck = server.matches(/^blocked (\d)/).map(([, slot]) => slot);
  const free = ['0', '1', '2'].find((slot) => !stuck.includes(slot));
  assert.deepEqual(new Set(await times(60, () => get(server.port))), new Set([free]));
  fs.writeFileSync(release, '');
  assert.deepEqual(await Promise.all(blocked), ['unblocked', 'unblocked']);
  assert.deepEqual(await distinct(3, () => get(server.port)), ['0', '1', '2']);
});

test('a client past maxConnections waits for its turn', async (t) => {
  const files = folder(t, {
    'app.js': `const answer = (request, response) => setTimeout(() => response.end('served'), 5);
      require('http').createServer(answer).listen(0).maxConnections = 1;`,
  });
  const server = await serve(t, ['-w', '2', path.join(files, 'app.js')]);
  assert.deepEqual(new Set(await times(20, () => get(server.port))), new Set(['served']));
});

for (const policy of policies) {
  test(`no connection is lost while a slot is empty under ${policy}`, async (t) => {
    const files = folder(t, {
      'app.js': `if (!require('fs').existsSync(__dirname + '/broken')) require(${JSON.stringify(app('plain.js'))});
        else process.exit(3);`,
    });
    const server = await serve(t, ['-w', '2', '--policy', policy, path.join(files, 'app.js')]);
    fs.writeFileSync(path.join(files, 'broken'), '');
    process.kill(Number(await get(server.port, '/pid')), 'SIGKILL');
    await server.waitFor(/exited with code 3/);
    assert.match([...new Set(await times(60, () => get(server.port, '/pid')))].join(), /^\d+$/);
  });

  test(`connections wait for the only worker's replacement under ${policy}`, async (t) => {
    const server = await serve(t, ['-w', '1', '--policy', policy, app('plain.js')]);
    process.kill(Number(await get(server.port, '/pid')), 'SIGKILL');
    await server.waitFor(/was killed by SIGKILL|left the cluster/);
    for (const pid of await times(20, () => get(server.port, '/pid'))) assert.match(pid, /^\d+$/);
  });

  test(`a second app cannot join the port under ${policy}`, async (t) => {
    const { port } = await serve(t, ['-w', '2', '--policy', policy, app('plain.js')]);
    const second = cluster(t, ['-w', '2', app('plain.js'), JSON.stringify({ port })]);
    assert.equal(await second.ended, 1);
    assert.match(second.output, new RegExp(`^brood: [^\\n]*:${port}[^\\n]*EADDRINUSE[^\\n]*\\n$`));
  });
}

test('round-robin keeps a connection until a worker accepts it', async (t) => {
  const files = folder(t, {
    'app.js': `const server = require(${JSON.stringify(app('plain.js'))});
      if (process.env.NODE_APP_INSTANCE === '0') Object.assign(server, { maxConnections: 1, _connections: 1 });`,
  });
  const { port } = await serve(t, ['-w', '2', '--policy', 'round-robin', path.join(files, 'app.js')]);
  assert.deepEqual(new Set(await times(20, () => get(port))), new Set(['1']));
});

test('NODE_CLUSTER_SCHED_POLICY is honoured, and --policy overrides it', async (t) => {
  const files = folder(t, {
    'app.js': `const server = require('http').createServer((request, response) => {
      const { fd } = server._handle;
      response.end(fd === undefined ? 'handed over' : require('fs').readlinkSync('/proc/self/fd/' + fd));
    }).listen(0);`,
  });
  const sockets = async (policy, ...args) => {
    const { port } = await serve(t, ['-w', '2', ...args, path.join(files, 'app.js')], {
      env: { NODE_CLUSTER_SCHED_POLICY: policy },
    });
    return [...new Set(await times(64, () => get(port)))];
  };
  assert.deepEqual(await sockets('rr'), ['handed over']);
  assert.match(String(await sockets('none')), /^socket:\[\d+\]$/);
  assert.match(String(await sockets('rr', '--policy', 'reuseport')), /^socket:/);
});
