'use strict';
// Express sessions in the store.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { distinct, packageSite, startRedis } = require('./support');

const expressSite = (t, files) => packageSite(t, files, ['express', 'express-session']);

const shop = `const { SessionStore, bus } = require('brood');
  const store = new SessionStore();
  const app = require('express')().use(require('express-session')({
    store, secret: 's', resave: false, saveUninitialized: false, cookie: { maxAge: 600_000 },
  }));
  app.get('/login', (q, r) => q.session.regenerate(() => { q.session.user = 'reader'; r.end(); }));
  app.get('/logout', (q, r) => q.session.destroy(() => store.length((error, count) => r.end(String(count)))));
  app.get('/me', (q, r) => r.end(q.session.user + ' ' + process.pid));
  app.get('/shout', (q, r) => bus.publish('news', 'hello').then(() => r.end()));
  bus.subscribe('news', (news) => console.log('heard', news), { onGap: () => console.log('gap') })
    .then(() => app.listen(0));`;

const visit = (server, page, cookie = '') =>
  new Promise((resolve, reject) => {
    const answered = async (response) =>
      resolve({ body: (await response.toArray()).join(''), cookie: response.headers['set-cookie']?.[0].split(';')[0] });
    require('node:http')
      .get({ host: '127.0.0.1', port: server.port, path: page, agent: false, headers: { cookie } }, answered)
      .on('error', reject);
  });

async function knownToEveryWorker(server, cookie) {
  for (const answer of await distinct(2, async () => (await visit(server, '/me', cookie)).body))
    assert.match(answer, /^reader /);
}

test('an Express login survives moving between workers, a reload and a killed supervisor', async (t) => {
  const here = expressSite(t, { 'shop.js': shop });
  let server = await here.serve(['-w2', 'shop.js']);
  const { cookie } = await visit(server, '/login');
  await knownToEveryWorker(server, cookie);
  await here.succeed('reload');
  await knownToEveryWorker(server, cookie);
  await server.stop('SIGKILL');
  server = await here.serve(['-w2', 'shop.js']);
  await knownToEveryWorker(server, cookie);
  assert.equal((await visit(server, '/logout', cookie)).body, '0');
  assert.equal(await server.stop(), 0);
});

test('a rolling session outlives its first expiry, also when it is saved by hand', async (t) => {
  const here = expressSite(t, {
    'app.js': `const store = new (require('brood').SessionStore)();
      const app = require('express')().use(require('express-session')({
        store, secret: 's', rolling: true, resave: false, saveUninitialized: false, cookie: { maxAge: 600_000 },
      }));
      // Each request comes nine minutes after the last, by the app's clock.
      const { now } = Date;
      let skipped = 0;
      Date.now = () => now() + skipped;
      app.get('/login', (q, r) => { q.session.user = 'reader'; r.end(); });
      app.get('/later', (q, r) => { skipped += 540_000; r.end(q.session.user + ' ' + (q.session.cookie.maxAge > 0)); });
      app.get('/slow-save', (q, r) => { skipped += 660_000; q.session.save(() => r.end()); });
      app.get('/expire', (q, r) => { q.session.cookie.maxAge = -1; q.session.save(() => r.end()); });
      app.listen(0);`,
  });
  const server = await here.serve(['-w1', 'app.js']);
  const { cookie } = await visit(server, '/login');
  const later = async () => (await visit(server, '/later', cookie)).body;
  for (let count = 0; count < 3; count++) assert.equal(await later(), 'reader true');
  await visit(server, '/slow-save', cookie);
  assert.match(await later(), /^reader /);
  await visit(server, '/expire', cookie);
  assert.match(await later(), /^undefined /);
});

test('two supervisors share sessions and broadcasts through Redis, and show no password', async (t) => {
  const redis = await startRedis(t, '--requirepass', 'hush');
  const url = redis.url.replace('//', '//:hush@');
  const [here, there] = [expressSite(t, { 'shop.js': shop }), expressSite(t, { 'shop.js': shop })];
  const first = await here.serve(['-w2', '--store', url, 'shop.js']);
  const second = await there.serve(['-w2', 'shop.js'], { env: { BROOD_STORE: url } });
  await knownToEveryWorker(second, (await visit(first, '/login')).cookie);

  await redis.program.stop('SIGKILL');
  await redis.start();
  for (const server of [first, second]) await server.waitFor('^gap', 2);
  await visit(first, '/shout');
  for (const server of [first, second]) await server.waitFor('heard hello', 2);
  const shown = [
    await here.succeed('status'),
    await here.succeed('status', '--json'),
    await here.succeed('systemd'),
    first.output,
  ].join('');
  assert.match(shown, /redis:\/\/\*\*\*@127/);
  assert.doesNotMatch(shown, /hush/);
});
