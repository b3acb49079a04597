'use strict';
// Programs that end, once or on a schedule, and servers in pm2's fork mode.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { freePort, get, load, serverSaying, site, until } = require('./support');

const EVERY_SECOND = '* * * * * *';
const NEW_YEAR = '0 0 1 1 *';
const counting = (more = '') => `require('fs').appendFileSync('runs', 'x'); ${more}`;

test('--no-restart runs a job once, and exits 1 if it failed', async (t) => {
  for (const [code, flags] of [
    [0, []],
    [3, []],
    [0, ['--plain']],
    [0, ['--detach']],
  ]) {
    const here = site(t, { 'job.js': counting(`process.exitCode = ${code}`) });
    const result = await here.run('cluster', '-w1', '--no-restart', ...flags, 'job.js');
    assert.equal(result.code, code ? 1 : 0, result.output);
    assert.equal(here.read('runs'), 'x');
  }
});

test("a job's output reaches a reader that comes after the job has ended", async (t) => {
  const job = "for (let n = 0; n < 30_000; n++) console.log(n, 'x'.repeat(100));";
  const here = site(t, { 'job.js': `${job} ${counting()}` });
  const running = here.start(['cluster', '-w1', '--no-restart', 'job.js']);
  running.process.stdout.pause();
  await until(async () => fs.existsSync(path.join(here.cwd, 'runs')) && (await here.status()).length === 0);
  running.process.stdout.resume();
  assert.equal(await running.ended, 0);
  assert.equal(running.matches(/x{100}$/).length, 30_000);
});

test("the end of a job's output reaches a slow reader", async (t) => {
  const here = site(t, { 'job.js': "for (let n = 0; n < 5000; n++) console.log(n, 'x'.repeat(100));" });
  const running = here.start(['cluster', '-w1', '--no-restart', 'job.js']);
  const { stdout } = running.process;
  let sinceRest = 0;
  stdout.on('data', (text) => {
    sinceRest += text.length;
    if (sinceRest < 60_000) return;
    sinceRest = 0;
    stdout.pause();
    setTimeout(() => stdout.resume(), 300);
  });
  assert.equal(await running.ended, 0);
  assert.equal(running.matches(/x{100}$/).length, 5000);
});

test('a job runs on its schedule, even after a failure, and status has its last result and next run', async (t) => {
  const here = site(t, { 'job.js': counting('process.exitCode = 3') });
  await here.detach('-w1', '--no-restart', '--cron', EVERY_SECOND, 'job.js');
  await until(() => here.read('runs').length >= 3);
  const [status] = await here.status();
  assert.equal(status.workers.at(-1).last_result, 'exited with code 3');
  assert.ok(Math.abs(status.next_run - Date.now() / 1000) < 600);
  assert.match(await here.succeed('status'), /next run \d{4}-[^]*last run exited with code 3, at \d{4}-/);
});

test('a job that still runs at its next time is stopped first', async (t) => {
  const here = site(t, {
    'job.sh': 'trap "sleep 0.2; echo -n E >>trace; exit" TERM; echo -n S >>trace; sleep 1000 & wait',
    trace: '',
  });
  await here.detach('--plain', '--cron', EVERY_SECOND, 'job.sh');
  await until(() => here.read('trace').length >= 6);
  // The first run may be stopped as soon as it has begun.
  assert.match(here.read('trace'), /^E?SESES/);
});

test('between runs a reload only changes the code, and a restart runs the job', async (t) => {
  const here = site(t, { 'job.js': counting() });
  await here.detach('-w1', '--cron', NEW_YEAR, 'job.js');
  await until(async () => (await here.workers())[0].state === 'finished');
  await here.succeed('reload');
  assert.equal(here.read('runs'), 'x');
  await here.succeed('restart');
  await until(() => here.read('runs') === 'xx');
});

test('a server is reloaded on its schedule, and loses no request', async (t) => {
  const here = site(t, { 'app.js': serverSaying('process.pid') });
  const server = await here.serve(['-w1', '--cron', EVERY_SECOND, 'app.js']);
  const finish = load(server.port);
  t.after(finish);
  await until(() => new Set(finish.answers).size >= 3);
  assert.deepEqual((await finish()).failures, []);
});

test('a slot is given up after max_restarts quick deaths, or for one of its stop_exit_codes', async (t) => {
  for (const [keys, runs, code] of [
    ['max_restarts: 4, restart_delay: 1', 'xxxx', 1],
    ['stop_exit_codes: [3]', 'x', 0],
  ]) {
    const here = site(t, {
      'job.sh': 'echo -n x >>runs; exit 3',
      'a.config.js': `module.exports = { script: 'job.sh', min_uptime: '1h', ${keys} }`,
    });
    assert.equal((await here.run('cluster', 'a.config.js')).code, code);
    assert.equal(here.read('runs'), runs);
  }
});

const forkMode = (port) => `module.exports = { script: 'app.js', env: { PORT: ${JSON.stringify(port)} } }`;

for (const policy of ['reuseport', 'round-robin', 'request']) {
  test(`fork mode: clients wait out good and bad reloads, and two never run at once, under ${policy}`, async (t) => {
    const source = `const fs = require('fs');
      fs.appendFileSync('trace', 'S');
      process.on('exit', () => fs.appendFileSync('trace', 'E'));
      if (process.env.BAD) throw new Error('bad');
      const server = require('http').createServer((q, r) => q.resume().on('end', () => r.end(known)));
      server.listen(process.env.PORT);
      const known = require('cluster').isPrimary + ' ' + server.address().port;`;
    const port = await freePort(t);
    const here = site(t, { 'app.js': source, 'a.config.js': forkMode(port), '.env': '' });
    await here.serve(['--policy', policy, '--env-file', '.env', 'a.config.js']);
    const finish = load(port);
    t.after(finish);
    for (let round = 0; round < 3; round++) await here.succeed('reload');
    here.write('.env', 'BAD=1');
    assert.equal((await here.run('reload')).code, 1);
    assert.equal(await get(port), `true ${port}`);
    assert.deepEqual((await finish()).failures, []);
    assert.equal(here.read('trace'), 'SESESESESES');
  });
}

test('a fork-mode app can fork a cluster of its own, set the mode of its socket, and see a taken port', async (t) => {
  const port = await freePort(t);
  const own = `const cluster = require('cluster');
    if (cluster.isPrimary) cluster.fork();
    else require('http').createServer((q, r) => r.end('forked')).listen(process.env.PORT)`;
  await site(t, { 'app.js': own, 'a.config.js': forkMode(port) }).serve(['a.config.js']);
  assert.equal(await get(port), 'forked');

  const rival = site(t, {
    'app.js': `require('net').createServer().listen(process.env.PORT)
      .on('error', (e) => { console.log(e.syscall, e.code); process.exit(1); })`,
    'a.config.js': forkMode(port),
  });
  assert.match((await rival.run('cluster', 'a.config.js')).output, /listen EADDRINUSE/);

  const unix = site(t, {
    'app.js': `require('http').createServer((q, r) => r.end('unix')).listen('socket');
      require('fs').chmodSync('socket', 0o666)`,
    'a.config.js': forkMode(''),
  });
  assert.equal((await unix.detach('a.config.js')).code, 0);
  assert.equal(await get({ socketPath: `${unix.cwd}/socket` }), 'unix');
});
