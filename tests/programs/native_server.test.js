'use strict';
// examples/http_cluster, under each kind of primary and with real clients.
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { randomBytes } = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { test } = require('node:test');
const { forgiveOwnStall } = require('./stalls');
const { promisify } = require('node:util');
const { Program, app, build, distinct, folder, get, isRunning, policies, serve, until } = require('./support');

const binary = path.join(build, 'examples/http_cluster');
const env = { PORT: '0', WORKERS: '2' };
const output = async (command, ...args) => (await promisify(execFile)(command, args, { maxBuffer: 1e8 })).stdout;

async function listening(program, count = 1) {
  const [, port] = await program.waitFor(/localhost:(\d+)\n/, count);
  return Object.assign(program, { port: Number(port), url: `http://127.0.0.1:${port}/` });
}

test('by itself it serves from every worker, replaces one that dies, and stops cleanly', async (t) => {
  const server = await listening(new Program(t, binary, [], { env }));
  const pids = await distinct(2, () => get(server.port));
  process.kill(Number(pids[0]), 'SIGKILL');
  await server.waitFor(/was killed by SIGKILL; replacing it/);
  assert.ok((await distinct(2, () => get(server.port))).includes(pids[1]));
  assert.equal(await server.stop(), 0);
});

test('curl, wrk, ab and fetch all work against it', async (t) => {
  const { url } = await listening(new Program(t, binary, [], { env }));
  const body = randomBytes(3e6);
  assert.ok(body.equals(Buffer.from(await (await fetch(url, { method: 'POST', body })).arrayBuffer())));

  const text = body.toString('base64');
  const file = path.join(folder(t, { text }), 'text');
  for (const options of [[], ['--http1.0'], ['--header', 'Transfer-Encoding: chunked']]) {
    assert.ok(
      (await output('curl', '--silent', '--noproxy', '*', '--data-binary', `@${file}`, ...options, url)) === text,
    );
  }
  for (const options of [[], ['-k']]) {
    assert.match(
      await output('ab', '-q', '-l', '-n', '500', '-c', '20', ...options, url),
      /Complete requests: +500\nFailed requests: +0\n/,
    );
  }
  const report = await output(
    'wrk',
    '--threads',
    '1',
    '--connections',
    '20',
    '--duration',
    '1s',
    '--timeout',
    '60s',
    url,
  );
  assert.match(report, /Requests\/sec/);
  assert.doesNotMatch(report, /Socket errors|Non-2xx/);
});

for (const policy of policies) {
  test(`under brood cluster with ${policy}, a stop under load fails no request`, async (t) => {
    const server = await serve(t, ['-w', '2', '--policy', policy, '--drain-timeout', '10m', binary], { env });
    const pids = new Set();
    let served = 0;
    const client = async (agent) => {
      for (let count = 0; count < 100_000; count++) {
        await get({ host: '127.0.0.1', port: server.port, agent }).then((pid) => pids.add(pid), forgiveOwnStall);
        if (++served === 500) server.stop();
      }
    };
    const clients = [false, false, new http.Agent({ keepAlive: true })].map(client);
    for (const { reason } of await Promise.allSettled(clients)) assert.equal(reason?.code, 'ECONNREFUSED');
    assert.equal(await server.ended, 0);
    assert.ok(pids.size === 2 || policy === 'shared');
  });
}

for (const policy of ['rr', 'none']) {
  const underNode = (t) =>
    listening(
      new Program(t, process.execPath, [app('node_primary.js'), binary], {
        env: { ...env, NODE_CLUSTER_SCHED_POLICY: policy },
      }),
      2,
    );

  test(`it serves under a Node primary with ${policy}, and leaves when disconnected`, async (t) => {
    const server = await underNode(t);
    await distinct(policy === 'rr' ? 2 : 1, () => get(server.port));
    assert.equal(await server.stop(), 0);
    assert.equal(server.matches(/^exit 0 true/).length, 2);
  });

  test(`it does not outlive a Node primary with ${policy}`, async (t) => {
    const server = await underNode(t);
    const pid = Number(await get(server.port));
    await server.stop('SIGKILL');
    await until(() => !isRunning(pid));
  });
}

test('a taken port is one line', async (t) => {
  const { port } = await listening(new Program(t, binary, [], { env }));
  const second = new Program(t, binary, [], { env: { ...env, PORT: port } });
  assert.equal(await second.ended, 1);
  assert.match(second.output, /the app did not start: it could not listen on .*EADDRINUSE/);
});

test('out of descriptors, it keeps clients waiting and then serves them', async (t) => {
  const server = await listening(
    new Program(t, 'sh', ['-c', `ulimit -n 40; exec "$0"`, binary], { env: { ...env, WORKERS: '1' } }),
  );
  const pid = (await get(server.port)).trim();
  const agent = new http.Agent({ keepAlive: true });
  const answers = Array.from({ length: 60 }, () => get({ host: '127.0.0.1', port: server.port, agent }));
  await until(() => fs.readdirSync(`/proc/${pid}/fd`).length === 40);
  const closeIdle = setInterval(
    () =>
      Object.values(agent.freeSockets)
        .flat()
        .forEach((socket) => socket.destroy()),
    5,
  );
  t.after(() => clearInterval(closeIdle));
  assert.deepEqual(new Set(await Promise.all(answers)), new Set([`${pid}\n`]));
});
