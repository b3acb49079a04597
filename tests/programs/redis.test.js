'use strict';
// Redis as it is run in production: over TLS, with replicas, and under Sentinel. FAILOVERS is how many of each to make.
const assert = require('node:assert/strict');
const { execFile, execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const {
  Program,
  app,
  ask,
  brood,
  folder,
  freePort,
  get,
  npmPackage,
  packageSite,
  startRedis,
  until,
} = require('./support');

const FAILOVERS = Number(process.env.FAILOVERS ?? 2);
const HOSTS = ['127.0.0.2', '127.0.0.3'];

/** A certificate that is its own authority. */
function certify(t) {
  const cwd = folder(t);
  const names = `subjectAltName=DNS:redis.test,IP:127.0.0.1,${HOSTS.map((host) => `IP:${host}`)}`;
  execFileSync(
    'openssl',
    [...'req -x509 -newkey ed25519 -nodes -subj /CN=redis -keyout key -out cert -addext'.split(' '), names],
    { cwd, stdio: 'pipe' },
  );
  return { cert: path.join(cwd, 'cert'), key: path.join(cwd, 'key') };
}

/** A server that speaks only TLS, and has the password "hush". */
async function secureServer(t, { cert, key }, host, port, lines = [], ...flags) {
  const settings = [
    `bind ${host}`,
    'port 0',
    `tls-port ${port}`,
    `tls-cert-file ${cert}`,
    `tls-key-file ${key}`,
    `tls-ca-cert-file ${cert}`,
  ];
  const cwd = folder(t, {
    conf: [...settings, 'tls-auth-clients no', 'tls-replication yes', 'requirepass hush', ...lines].join('\n'),
  });
  const options = ['-h', host, '-p', port, '--tls', '--cacert', cert, '--no-auth-warning', '-a', 'hush'];
  const server = {
    host,
    cli: async (...words) => (await promisify(execFile)('redis-cli', [...options, ...words])).stdout,
    async start(...more) {
      server.program = new Program(t, 'redis-server', ['conf', ...flags, ...more], { cwd });
      await server.program.waitFor('Ready to accept|Sentinel ID');
      await until(() => server.cli('ping').catch(() => false));
    },
  };
  await server.start();
  return server;
}

async function replicaPair(t, keys) {
  const port = await freePort(t);
  const lines = (host) => ['save ""', 'masterauth hush', 'repl-diskless-sync-delay 0', `replica-announce-ip ${host}`];
  const servers = [
    await secureServer(t, keys, HOSTS[0], port, lines(HOSTS[0])),
    await secureServer(t, keys, HOSTS[1], port, lines(HOSTS[1])),
  ];
  await servers[1].cli('replicaof', HOSTS[0], port);
  return { port, servers };
}

const inStep = ([primary, replica]) =>
  until(
    async () =>
      (await primary.cli('info', 'replication')).includes('state=online') &&
      (await replica.cli('info', 'replication')).includes('master_link_status:up'),
  );

// Each visit renews a session, counts, adds to a key of its own, publishes, and waits for a job.
const shop = `const { Pool, Queue, SessionStore, bus, store } = require('brood');
  const queue = new Queue('work');
  const pool = new Pool({ filename: ${JSON.stringify(app('pool_jobs.js'))}, maxThreads: 1 });
  queue.consume(pool, { concurrency: 8, deadAfter: 1000, attempts: 100 });
  const sessions = { store: new SessionStore(), secret: 's', resave: false, saveUninitialized: false };
  const app = require('express')().use(require('express-session')(sessions));
  const route = (path, answer) => app.get(path, (q, r, next) => answer(q).then((value) => r.json(value), next));
  let heard = 0;
  route('/visit/:id', async (q) => {
    q.session.last = q.params.id;
    const [hits, own, sum] = await Promise.all([
      store.incr('hits'), store.incr('once ' + q.params.id), queue.call('add', 1, 2), bus.publish('news', 1),
    ]);
    return { hits, own, sum, heard };
  });
  route('/totals', async () => ({
    hits: await store.get('hits'),
    own: [...new Set(await Promise.all((await store.list('once')).map(store.get)))],
  }));
  app.use((error, q, r, next) => {
    if (r.headersSent) console.log('late:', error.message);
    else r.status(500).json(error.message);
  });
  bus.subscribe('news', () => heard++, { onGap() {} }).then(() => app.listen(0));`;

/** Runs the shop under load through failovers. Its /etc/hosts is the site's file `hosts`. */
async function throughFailovers(t, url, servers, failOver) {
  const here = packageSite(t, { 'shop.js': shop, hosts: `${HOSTS[0]} redis.test\n` }, ['express', 'express-session']);
  const shell = 'mount --bind hosts /etc/hosts && exec "$0" cluster -w2 --name shop shop.js';
  const program = new Program(
    t,
    'unshare',
    ['--map-root-user', '--mount', 'sh', '-c', shell, brood],
    here.settings({ env: { BROOD_STORE: url } }),
  );
  const port = Number((await program.waitFor(/is listening on \S+:(\d+) with/))[1]);
  const [visits, failures] = [[], []];
  let isRunning = true;
  let lastId = 0;
  const clients = Array.from({ length: 8 }, async () => {
    while (isRunning && lastId < 1e6) {
      const { status, body } = await ask(port, 'GET', `/visit/${++lastId}`);
      (status === 200 ? visits : failures).push(JSON.parse(body));
    }
  });
  t.after(() => (isRunning = false));
  const busyFor = (count, from = visits.length) => until(() => visits.length > from + count);
  for (let round = 0; round < FAILOVERS; round++, servers.reverse()) {
    await Promise.all([busyFor(50), inStep(servers)]);
    await failOver(servers, here, round);
  }
  await busyFor(50);
  const heard = Math.max(...visits.map((visit) => visit.heard));
  await until(() => visits.at(-1).heard > heard);
  isRunning = false;
  await Promise.all(clients);
  const totals = JSON.parse(await get(port, '/totals'));
  assert.deepEqual([totals.own, new Set(visits.map(({ own, sum }) => own + sum))], [[1], new Set([4])]);
  assert.equal(Number(await servers[0].cli('get', 'shop:hits')), totals.hits);
  assert.doesNotMatch(program.output, /exited|hush/);
  t.diagnostic(
    `${visits.length} visits, ${failures.length} failed, ${totals.hits} counted: ${[...new Set(failures)].join(' | ')}`,
  );
  return { visits, failures, totals };
}

test('an app loses no call when a name moves to the other of a pair', async (t) => {
  const keys = certify(t);
  const { port, servers } = await replicaPair(t, keys);
  const { visits, failures, totals } = await throughFailovers(
    t,
    `rediss://:hush@redis.test:${port}?ca=${keys.cert}`,
    servers,
    async ([primary, replica], here) => {
      await replica.cli('script', 'flush');
      assert.equal(await primary.cli('failover'), 'OK\n');
      await until(async () => /role:slave[^]*no-failover/.test(await primary.cli('info', 'replication')));
      fs.writeFileSync(path.join(here.cwd, 'hosts'), `${replica.host} redis.test\n`, { flag: 'r+' });
    },
  );
  // Redis hangs up on some clients as it steps down, and what they had sent is then in doubt.
  for (const message of failures) assert.match(message, /may or may not have been made/);
  assert.equal(new Set(visits.map(({ hits }) => hits)).size, visits.length);
  assert.ok(totals.hits >= visits.length && totals.hits <= visits.length + failures.length);
});

test('an app follows Sentinel when a primary dies, and when one is only replaced', async (t) => {
  const keys = certify(t);
  const { port, servers } = await replicaPair(t, keys);
  await inStep(servers);
  const [absent, sentinelPort] = [await freePort(t), await freePort(t)];
  const watch = [
    `sentinel monitor main ${HOSTS[0]} ${port} 1`,
    'sentinel auth-pass main hush',
    'sentinel down-after-milliseconds main 30000',
    'sentinel failover-timeout main 10000',
  ];
  const sentinel = await secureServer(t, keys, '127.0.0.1', sentinelPort, watch, '--sentinel');
  // Any shorter, and a failover is given up whenever the replica's last INFO is a little late.
  await sentinel.cli('sentinel', 'debug', 'info-period', '1000');
  const setPatience = (time) => sentinel.cli('sentinel', 'set', 'main', 'down-after-milliseconds', time);
  const url = `rediss+sentinel://:hush@127.0.0.1:${absent},127.0.0.1:${sentinelPort}/main?ca=${keys.cert}`;
  await throughFailovers(t, url, servers, async ([primary, replica], here, round) => {
    await until(async () =>
      /^flags\nslave\n[^]*^master-link-status\nok\n/m.test(await sentinel.cli('sentinel', 'replicas', 'main')),
    );
    const switches = sentinel.program.matches('switch-master').length;
    if (round % 2) await until(async () => (await sentinel.cli('sentinel', 'failover', 'main')) === 'OK\n');
    else await primary.program.stop('SIGKILL').then(() => setPatience('1000'));
    await sentinel.program.waitFor('switch-master', switches + 1);
    await setPatience('30000');
    // The old primary still takes writes, so only the Sentinel can have sent the app away.
    const hits = Number(await replica.cli('get', 'shop:hits'));
    await until(async () => Number(await replica.cli('get', 'shop:hits')) > hits + 50);
    await (round % 2 ? primary.cli('replicaof', replica.host, port) : primary.start('--replicaof', replica.host, port));
  });
  const { run } = packageSite(t, {});
  assert.match(
    (await run('store', 'shop', 'list', '--store', url.replace('/main', '/other').replace(`127.0.0.1:${absent},`, '')))
      .output,
    /knows no primary called other/,
  );
  assert.match(
    (await run('store', 'shop', 'list', '--store', `rediss://:hush@127.0.0.1:${sentinelPort}?ca=${keys.cert}`)).output,
    /it is a Sentinel/,
  );
});

test("a server's certificate must be trusted, and be for its name", async (t) => {
  const keys = certify(t);
  const port = await freePort(t);
  const server = await secureServer(t, keys, '127.0.0.1', port);
  const here = packageSite(t, {});
  const outcome = async (url, env) => {
    const program = here.start(
      ['store', 'shop', 'set', 'key', 'value', '--store', url.replace('HOST', `:hush@127.0.0.1:${port}`)],
      { env },
    );
    return (await program.ended) === 0 ? 'fine' : program.output;
  };
  assert.match(await outcome('rediss://HOST'), /certificate is refused: self-signed/);
  assert.match(
    await outcome(`rediss://:hush@localhost:${port}?ca=${keys.cert}`),
    /certificate is refused: hostname mismatch/,
  );
  assert.match(await outcome('rediss://HOST?ca=/absent'), /\/absent: No such file/);
  assert.equal(await outcome('rediss://HOST', { SSL_CERT_FILE: keys.cert }), 'fine');
  await server.cli('config', 'set', 'tls-auth-clients', 'yes');
  assert.equal(await outcome(`rediss://HOST?ca=${keys.cert}&cert=${keys.cert}&key=${keys.key}`), 'fine');
});

const cliOf =
  ({ url }) =>
  (...words) =>
    String(execFileSync('redis-cli', ['-u', url, ...words]));

test('calls wait, in their order, for a server that is loading or has lost its primary', async (t) => {
  const redis = await startRedis(
    t,
    '--enable-debug-command',
    'yes',
    '--replica-serve-stale-data',
    'no',
    '--loading-process-events-interval-bytes',
    '1024',
  );
  const cli = cliOf(redis);
  const here = packageSite(t, {
    'app.js': `const { store, bus } = require('brood');
      bus.subscribe('news', (news) => console.log('heard', news), { onGap: (missed) => console.log('gap', missed) })
        .then(() => store.incr('n')).then(() => console.log('ready'));
      process.on('SIGUSR2', () => Promise.all([
        store.get('n'), store.incr('n'), store.get('n'), store.incr('n'),
        store.del('lock'), store.compareAndSet('lock', undefined, 1),
      ]).then((seen) => console.log('saw', seen.join()), console.log));
      setInterval(() => {}, 1000);`,
  });
  const program = here.start(['cluster', '-w1', '--name', 'shop', '--store', redis.url, 'app.js']);
  await program.waitFor('^ready');
  execFileSync('redis-cli', ['-u', redis.url, '-x', 'publish', 'shop:news'], { input: Buffer.from([255, 15, 63]) });
  cli('publish', 'shop:news', 'whole');
  await program.waitFor('gap 1\nheard whole');

  const [{ pid }] = await here.workers();
  cli('replicaof', '127.0.0.1', await freePort(t));
  process.kill(pid, 'SIGUSR2');
  await until(() => cli('info', 'errorstats').includes('MASTERDOWN'));
  cli('replicaof', 'no', 'one');
  await program.waitFor('saw 1,2,2,3,false,true');

  cli('debug', 'populate', '20000');
  cli('config', 'set', 'key-load-delay', '5000');
  new Program(t, 'redis-cli', ['-u', redis.url, 'debug', 'reload']);
  await until(() => cli('info', 'persistence').includes('\nloading:1'));
  process.kill(pid, 'SIGUSR2');
  await until(() => cli('info', 'errorstats').includes('LOADING'));
  cli('config', 'set', 'key-load-delay', '0');
  await program.waitFor('saw 3,4,4,5,true,true');

  cli('config', 'resetstat');
  cli('config', 'set', 'replica-serve-stale-data', 'yes');
  cli('replicaof', '127.0.0.1', await freePort(t));
  process.kill(pid, 'SIGUSR2');
  await until(() => cli('info', 'errorstats').includes('READONLY'));
  cli('replicaof', 'no', 'one');
  await program.waitFor('saw 5,6,6,7,true,true');
});

test('a Sentinel that names a dead primary is passed over', async (t) => {
  const sentinelOf = async (primary) => {
    const port = await freePort(t);
    const cwd = folder(t, { conf: `bind 127.0.0.1\nport ${port}\nsentinel monitor main 127.0.0.1 ${primary} 2\n` });
    await new Program(t, 'redis-server', ['conf', '--sentinel'], { cwd }).waitFor('monitor master');
    return `127.0.0.1:${port}`;
  };
  const sentinels = [await sentinelOf(await freePort(t)), await sentinelOf(new URL((await startRedis(t)).url).port)];
  await packageSite(t, {}).succeed(
    'store',
    'shop',
    'set',
    'key',
    'value',
    '--store',
    `redis+sentinel://${sentinels}/main`,
  );
});

test('a Redis Cluster is refused at the start, by name', async (t) => {
  const { url } = await startRedis(t, '--cluster-enabled', 'yes', '--cluster-port', await freePort(t));
  const { code, output } = await packageSite(t, { 'app.js': 'console.log("started")' }).run(
    'cluster',
    '--store',
    url,
    'app.js',
  );
  assert.deepEqual([code, /it is a Redis Cluster/.test(output), /started/.test(output)], [1, true, false], output);
});

test('what version 0.1 wrote to Redis is read whole, and its jobs are run', async (t) => {
  const { Pool, Queue } = require(npmPackage);
  const redis = await startRedis(
    t,
    '--dir',
    folder(t, { 'dump.rdb': fs.readFileSync(path.join(__dirname, 'version-1/redis.rdb')) }),
  );
  const here = packageSite(t, {
    'jobs.js': 'exports.measure = (word) => require("worker_threads").parentPort.postMessage(word)',
    'app.js': `const { store } = require('brood');
      const inOneLine = (values) => require('util').inspect(values, { depth: 9, breakLength: Infinity, compact: 9 });
      store.list()
        .then((keys) => Promise.all([...keys.map(store.get), store.ttl('expiring').then(Number.isFinite)]))
        .then((values) => console.log('found', inOneLine(values)));`,
  });
  const [, found] = await here
    .start(['cluster', '-w1', '--name', 'app', '--store', redis.url, 'app.js'])
    .waitFor('found (.*)');
  assert.equal(
    found,
    "[ 20, true, { list: [ 1, 2n ], date: 1970-01-01T00:00:00.005Z, bytes: <Buffer ff> }, 'on Redis é', true ]",
  );

  const words = [];
  const pool = new Pool({ filename: path.join(here.cwd, 'jobs.js'), maxThreads: 1 }).on('message', (word) =>
    words.push(word),
  );
  const queue = new Queue('words', { url: redis.url, app: 'app' });
  const stop = new AbortController();
  t.after(() => (queue.close(), pool.destroy()));
  const consuming = queue.consume(pool, { signal: stop.signal });
  await until(() => words.length === 2);
  stop.abort();
  await consuming;
  assert.deepEqual(words.sort(), ['cat', 'giraffe']);
});
