'use strict';
// What the package does for an app that has gone from one process to several, with the real libraries.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const os = require('node:os');
const { test } = require('node:test');
const { io } = require('socket.io-client');
const { ask, distinct, get, packageSite, serverSaying, startRedis, until } = require('./support');

/** The ports of one app: on two workers, or on two supervisors that share a Redis. */
const layouts = {
  'two workers': async (t, here) =>
    Array(2).fill((await here.serve(['-w2', '--policy', 'round-robin', 'app.js'])).port),
  async 'two machines'(t, here) {
    const args = ['-w1', '--name', 'shop', '--store', (await startRedis(t)).url, 'app.js'];
    const serve = async (home) => {
      const program = here.start(['cluster', '--min-uptime', '20ms', ...args], {
        env: { BROOD_HOME: `${here.cwd}/${home}` },
      });
      return Number((await program.waitFor(/:(\d+) with/))[1]);
    };
    return Promise.all(['one', 'two'].map(serve));
  },
};

const chat = `const http = require('http').createServer().listen(0);
  const adapter = require('brood/socket.io').createAdapter({ heartbeatTimeout: 600_000 });
  const io = new (require('socket.io').Server)(http, { adapter });
  io.on('connection', (socket) => {
    socket.data.pid = process.pid;
    socket.on('run', async (source, reply) => reply(await eval(source)));
  });
  io.on('ask', (reply) => reply(process.pid));`;

const limited = `const { rateLimit } = require('express-rate-limit');
  const { RateLimitStore } = require('brood');
  const limit = (options) =>
    rateLimit({ limit: 5, keyGenerator: (q) => q.query.who ?? 'all', store: new RateLimitStore(), ...options });
  const [first, second, forgiving] = [limit(), limit(), limit({ skipSuccessfulRequests: true })];
  require('express')()
    .get('/first', first, (q, r) => r.end()).get('/second', second, (q, r) => r.end())
    .get('/brief', limit({ limit: 1, windowMs: 50 }), (q, r) => r.end())
    .get('/forgiven', forgiving, (q, r) => r.end())
    .get('/forgiven/hits', async (q, r) => r.json((await forgiving.getKey('all')).totalHits))
    .get('/reset', async (q, r) => r.json([(await first.getKey('all')).totalHits, await first.resetKey('all')]))
    .listen(0);`;

for (const [name, layOut] of Object.entries(layouts)) {
  test(`socket.io's broadcasts, rooms and acknowledgements reach every client, on ${name}`, async (t) => {
    const ports = await layOut(t, packageSite(t, { 'app.js': chat }, ['socket.io']));
    const clients = [];
    const run = (source, client = clients[0]) => client.emitWithAck('run', source);
    await distinct(2, async () => {
      const client = io(`ws://127.0.0.1:${ports[clients.length % 2]}`, {
        transports: ['websocket'],
        forceNew: true,
        reconnection: false,
      });
      t.after(() => client.close());
      clients.push(client.on('question', (reply) => reply(client.id)));
      return run('process.pid', client);
    });
    await until(async () => (await run("io.of('/').adapter.serverCount()")) === 2);
    const far = clients.at(-1);
    const heardAfter = async (source, hearers) =>
      (await Promise.all([...hearers.map((client) => once(client, 'news')), run(source)])).slice(0, -1);

    const news = await heardAfter(
      `io.emit('news', { at: new Date(5), id: { toJSON: () => 'id' }, call() {} }, [Buffer.from('é')]),
        socket.emit('news', 'second'), 0`,
      clients,
    );
    assert.deepEqual(
      news,
      clients.map(() => [{ at: '1970-01-01T00:00:00.005Z', id: 'id' }, [Buffer.from('é')]]),
    );
    assert.deepEqual(
      await heardAfter(
        `io.in('${far.id}').socketsJoin('room'), io.to('empty').emit('news', 0), io.to('room').emit('news', 1)`,
        [far],
      ),
      [[1]],
    );
    assert.deepEqual(
      (await run("io.timeout(60_000).emitWithAck('question')")).sort(),
      clients.map(({ id }) => id).sort(),
    );
    assert.deepEqual(
      await run("io.in('room').fetchSockets().then((all) => all.map(({ data }) => data.pid))"),
      await run("io.serverSideEmitWithAck('ask')"),
    );
    // A worker that exits is not waited for.
    far.emit('run', 'process.exit()');
    await once(far, 'disconnect');
    assert.deepEqual(await run("io.in('room').fetchSockets()"), []);
  });

  test(`express-rate-limit counts each client once, on ${name}`, async (t) => {
    const ports = await layOut(t, packageSite(t, { 'app.js': limited }, ['express', 'express-rate-limit']));
    const allowed = async (path, length) =>
      (await Promise.all(Array.from({ length }, (_, turn) => ask(ports[turn % 2], 'GET', path)))).filter(
        ({ status }) => status === 200,
      ).length;
    assert.deepEqual(
      [await allowed('/first', 20), await allowed('/second', 20), await allowed(`/first?who=${'x'.repeat(900)}`, 6)],
      [5, 5, 5],
    );
    assert.ok(Number((await ask(ports[1], 'GET', '/first')).headers['retry-after']) <= 60);
    assert.equal(await get(ports[0], '/reset'), '[21,null]');
    assert.equal(await allowed('/first', 6), 5);
    await until(async () => (await allowed('/brief', 2)) < 2);
    await until(() => allowed('/brief', 1));
    assert.equal(await allowed('/forgiven', 1), 1);
    await until(async () => (await get(ports[1], '/forgiven/hits')) === '0');
  });
}

test('a Fastify login holds on every worker, with no express-session', async (t) => {
  const here = packageSite(
    t,
    {
      'app.js': `const store = new (require('brood').SessionStore)();
      require('fastify')().register(require('@fastify/cookie'))
        .register(require('@fastify/session'), {
          store, secret: 's'.repeat(32), cookie: { secure: false, maxAge: 600_000 },
        })
        .get('/login', async (q) => (await q.session.regenerate(), (q.session.user = 'reader')))
        .get('/logout', async (q) => (await q.session.destroy(), ''))
        .get('/me', async (q) => q.session.user + ' ' + process.pid).listen({ port: 0, host: '127.0.0.1' });`,
    },
    ['fastify', '@fastify/cookie', '@fastify/session'],
  );
  const { port } = await here.serve(['-w2', 'app.js']);
  const client = {
    host: '127.0.0.1',
    port,
    headers: { cookie: (await ask(port, 'GET', '/login')).headers['set-cookie'][0].split(';')[0] },
  };
  for (const answer of await distinct(2, () => get(client, '/me'))) assert.match(answer, /^reader /);
  for (const answer of await Promise.all(Array.from({ length: 20 }, () => get(client, '/me'))))
    assert.match(answer, /^reader /);
  await Promise.all(['/me', '/logout', '/me', '/me'].map((page) => get(client, page)));
  for (const answer of await distinct(2, () => get(client, '/me'))) assert.match(answer, /^undefined /);
});

test("a pool's default size allows for the other workers", async (t) => {
  const here = packageSite(t, { 'app.js': serverSaying("new (require('brood').Pool)().maxThreads") });
  const alone = Number(await here.node('-p', "new (require('brood').Pool)().maxThreads"));
  assert.ok(alone >= 1 && alone <= os.cpus().length);
  assert.equal(Number(await get((await here.serve(['-w2', 'app.js'])).port)), Math.ceil(alone / 2));
});

test('reads need no supervisor once they have begun, and let the event loop turn', async (t) => {
  const here = packageSite(t, {
    'app.mjs': `import { store } from 'brood';
      setInterval(() => {}, 1000);
      await store.set('key', { text: 'value' });
      for (let round = 0; round < 2; round++) await store.get('key'), await store.set('other', '\\ufeff7');
      process.kill(process.ppid, 'SIGSTOP');
      let turns = 0;
      const turn = () => ++turns < 20 && setImmediate(turn);
      turn();
      while (turns < 20) await store.get('key');
      const values = await Promise.all(['key', 'other', 'absent'].map(store.get));
      process.kill(process.ppid, 'SIGCONT');
      console.log(JSON.stringify(values));`,
  });
  await here.start(['cluster', '-w1', '--store', 'memory', 'app.mjs']).waitFor('^\\[{"text":"value"},"\ufeff7",null]');
});

for (const flags of [[], ['--no-addons']]) {
  const without = flags.length > 0 ? ', without the addon' : '';
  test(`a read sees each write that was made before it, awaited or not${without}`, async (t) => {
    const here = packageSite(t, {
      'app.mjs': `import { bus, store } from 'brood'; import assert from 'node:assert/strict';
        const own = Number(process.env.NODE_APP_INSTANCE);
        const pass = (number) => (store.set('ball', number), bus.publish('to ' + (1 - own), number));
        await bus.subscribe('to ' + own, async (number) => {
          assert.equal(await store.get('ball'), number);
          store.set('own' + own, number);
          const reads = [store.get('own' + own), store.incr('own' + own), store.get('own' + own)];
          assert.deepEqual(await Promise.all(reads), [number, number + 1, number + 1]);
          if (number < 200) pass(number + 1);
          else console.log('finished');
        });
        if ((await store.incr('ready')) === 2) pass(0);
        setInterval(() => {}, 1000);`,
    });
    const program = here.start(['cluster', '-w2', 'app.mjs'], { env: { NODE_OPTIONS: flags.join() } });
    assert.equal((await program.waitFor('finished|Error'))[0], 'finished', program.output);
  });
}

test('limiters with equal settings keep their own counts, whichever a worker loads first', async (t) => {
  const route = `module.exports = new (require('brood').RateLimitStore)();
    module.exports.init({ windowMs: 600_000, limit: 5 });`;
  const app = `const order = process.env.NODE_APP_INSTANCE === '0' ? ['./login', './search'] : ['./search', './login'];
    order.forEach((file) => require(file));
    require('http').createServer(async (q, r) => {
      r.end((await require('./login').increment('a')).totalHits + ' ' + process.pid);
    }).listen(0);`;
  const server = await packageSite(t, { 'login.js': route, 'search.js': route, 'app.js': app }).serve([
    '-w2',
    'app.js',
  ]);
  let hits = 0;
  await distinct(2, async () => {
    const [counted, pid] = (await get(server.port)).split(' ');
    assert.equal(Number(counted), ++hits);
    return pid;
  });
});
