'use strict';
// Seeing what happened, and what a worker is doing: why, profile, status and the app's own metrics.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, app, brood, get, isRunning, load, root, serverSaying, site, until } = require('./support');

const history = async (here) => JSON.parse(await here.succeed('why', '--json'));
const deaths = async (here) => (await history(here)).filter((event) => event.kind === 'death');

test('why shows deaths and deploys, with the end of stderr, after a restart too', async (t) => {
  const here = site(t, { 'app.js': serverSaying('(console.error("out of luck"), process.exit(7))') });
  const server = await here.serve(['-w1', 'app.js']);
  const [{ pid }] = await here.workers();
  await assert.rejects(get(server.port));
  await until(async () => (await deaths(here)).length === 1);
  await here.succeed('reload');
  here.write('app.js', 'throw new Error("bad deploy")');
  await here.run('reload');
  await server.stop();
  here.write('app.js', serverSaying(1));
  await here.serve(['-w1', 'app.js']);

  const events = await history(here);
  assert.deepEqual(
    events.map(({ kind, failed }) => (failed ? `${kind}!` : kind)),
    ['start', 'death!', 'reload', 'death!', 'reload!', 'stop', 'start'],
  );
  assert.deepEqual(
    [events[1].slot, events[1].pid, events[1].exit_code, events[1].stderr_tail],
    [0, pid, 7, '[0] out of luck'],
  );
  assert.ok(Math.abs(events[1].time - Date.now() / 1000) < 600);
  const death = `worker 0 \\(pid ${pid}\\) exited with code 7, after \\d+s`;
  assert.match(
    await here.succeed('why'),
    new RegExp(`^\\d{4}-\\d\\d-\\d\\d [\\d:]{8}  ${death}\\n    \\[0\\] out of luck$`, 'm'),
  );
});

test('the history is bounded, and a crash loop is one entry', async (t) => {
  const here = site(t, { 'job.sh': 'test -e fail && exit 3; exec sleep 1000' });
  await here.detach('--plain', '--min-uptime', '0', 'job.sh');
  for (let count = 0; count < 22; count++) await here.succeed('reload');
  const [{ pid }] = await here.workers();
  await until(() => fs.readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n');
  here.write('fail', '');
  process.kill(pid, 'SIGKILL');
  await until(async () => (await deaths(here)).at(-1)?.count >= 3);
  assert.deepEqual(
    (await deaths(here)).map((event) => [event.signal, event.exit_code, event.out_of_memory]),
    [
      ['SIGKILL', undefined, false],
      [undefined, 3, false],
    ],
  );
  assert.equal((await history(here)).filter((event) => event.kind === 'reload').length, 20);
});

test('a SIGKILL that the kernel has counted is put down to memory', async (t) => {
  // Its own mounts show it a cgroup whose count this test can raise.
  const here = site(t, {
    'app.js': serverSaying(1),
    'cgroup/memory.events': 'oom_kill 4\n',
    'cgroup/memory/memory.oom_control': 'oom_kill 4\n',
  });
  const command = ['sh', '-c', 'mount --bind cgroup /sys/fs/cgroup && exec "$0" cluster -w1 app.js', brood];
  const server = new Program(t, 'unshare', ['--user', '--map-root-user', '--mount', ...command], here.settings());
  await server.waitFor(/is listening/);
  const [{ pid }] = await here.workers();
  process.kill(server.process.pid, 'SIGSTOP');
  for (const file of ['memory.events', 'memory/memory.oom_control']) here.write(`cgroup/${file}`, 'oom_kill 5\n');
  process.kill(pid, 'SIGKILL');
  process.kill(server.process.pid, 'SIGCONT');
  await server.waitFor(/killed by SIGKILL, as the kernel ran out of memory/);
  await until(async () => (await deaths(here))[0]?.out_of_memory);
});

test("a stuck worker's stack is recorded, and its inspector's address reaches no log", async (t) => {
  const here = site(t, {
    'app.js': `function spinForEver() { for (;;); }
      ${serverSaying('spinForEver()', "process.on('SIGINT', () => {})")}`,
  });
  const server = await here.serve(['-w1', '--stuck-timeout', '400ms', 'app.js']);
  await assert.rejects(get(server.port));
  await until(async () => (await deaths(here)).length === 1);
  assert.match((await deaths(here))[0].stack, /^ +at spinForEver \(\S+app\.js:1:/);
  assert.doesNotMatch(server.output + JSON.stringify(await history(here)), /ws:\/\//);
});

test('an inspector that SIGUSR1 opens tells no other user its path', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  const server = await here.serve(['-w1', 'app.js']);
  process.kill((await here.workers())[0].pid, 'SIGUSR1');
  const [, port, secret] = await server.waitFor(/Debugger listening on ws:\/\/127\.0\.0\.1:(\d+)\/(\S+)/);
  assert.ok(!(await get(Number(port), '/json/list')).includes(secret));
});

test('profile names the hottest function, and --heap takes its worker out of traffic and spares it', async (t) => {
  const toil =
    'function toil() { for (let n = 0; n < 1e6; n++); }; globalThis.kept = { marker: "needle" + process.pid }';
  const here = site(t, { 'app.js': serverSaying('(toil(), 1)', toil) });
  // The compiler would put the function inside its caller.
  const server = await here.serve(['-w2', '--node-args=--jitless', 'app.js']);
  const finish = load(server.port);
  t.after(finish);
  assert.match(
    await here.succeed('profile', '--duration', '1500ms', '-o', 'cpu'),
    /Of that:\n +[\d.]+% +toil +\S+app\.js:1\n/,
  );
  assert.ok(JSON.parse(here.read('cpu')).samples.length > 0);

  const pids = (await here.workers()).map((worker) => worker.pid);
  let done = false;
  const snapshot = here.succeed('profile', '--heap', '--worker', '1').finally(() => (done = true));
  await until(async () => (await here.workers())[1].state === 'standby' || assert.ok(!done));
  const file = (await snapshot).match(/Wrote (\S+\.heapsnapshot)/)[1];
  assert.ok(JSON.parse(here.read(file)).strings.some((text) => text.startsWith('needle')));
  for (const name of ['cpu', file]) assert.equal(fs.statSync(path.join(here.cwd, name)).mode & 0o777, 0o600);
  await until(async () => (await here.workers())[1].state === 'serving');
  assert.ok(pids.every(isRunning));
  assert.deepEqual((await finish()).failures, []);
  assert.match((await here.run('profile', '--worker', '5')).output, /no such worker is serving/);
});

test('status fits 80 columns, counts requests and errors, and with --watch draws the last minute', async (t) => {
  const here = site(t, { 'app.js': "require('http').createServer((q, r) => r.writeHead(500).end()).listen(0)" });
  const server = await here.serve(['-w1', 'app.js']);
  t.after(load(server.port));
  await until(async () => (await here.workers())[0].requests_per_second > 0);
  assert.ok((await here.workers())[0].errors > 0);
  const watching = here.start(['status', '--watch']);
  await watching.waitFor(/^ {2}req\/s +\S+ ▁+[▂-█][▁-█]*\n {2}errors .*\n {2}CPU .*\n {2}memory .*█/);
  assert.match(watching.output, /REQ\/S ERRORS\n.* serving .* \d+ ms +[1-9]\S* +[1-9]\S*\n/);
  assert.deepEqual(
    watching.output.split('\n').filter((line) => line.length > 80),
    [],
  );
});

test("the metrics port serves the app's own metrics from every worker as one page", async (t) => {
  const metrics = `require('http').createServer((q, r) => {
    r.end('# TYPE hits counter\\nhits{route="/"} 1' + process.env.NODE_APP_INSTANCE);
  }).listen(0)`;
  const here = site(t, {
    'app.js': `require('http').createServer((q, r) => r.writeHead(404).end()).listen(0, () => ${metrics})`,
  });
  const server = await here.serve(['-w2', '--metrics', '0', 'app.js']);
  await until(async () => (await here.workers()).every((worker) => worker.addresses.length === 2));
  const port = Number((await server.waitFor(/metrics are at \S+:(\d+)/))[1]);
  const page = await get(port, '/workers/all/metrics');
  assert.ok(
    page.endsWith(
      'scraped{worker="1"} 1\n# TYPE hits counter\nhits{worker="0",route="/"} 10\nhits{worker="1",route="/"} 11\n',
    ),
    page,
  );
});

test('what log4js writes in a worker reaches the log', async (t) => {
  const server = await site(t).serve(['-w2', app('log4js.js')]);
  await server.waitFor(/\[INFO\] shop - .*open for business/, 2);
});

test('so does what a log4js writes that cannot be known by its path, as in a bundle', async (t) => {
  const here = site(t, {
    'app.js': `const logger = require('./vendor').getLogger('shop');
      logger.level = 'info';
      const order = { id: '7', total: NaN };
      order.self = order;
      logger.warn('%d items:', 3, order, undefined, new RangeError('sold out'));
      require('http').createServer().listen(0);`,
  });
  const modules = path.join(root, 'node_modules');
  fs.cpSync(path.join(modules, 'log4js'), path.join(here.cwd, 'vendor'), { recursive: true });
  const server = await here.serve(['-w1', 'app.js'], { env: { NODE_PATH: modules } });
  await server.waitFor(/\[WARN\] shop - 3 items: <ref \*1> { id: '7', total: NaN, .*} undefined RangeError: sold out/);
});
