'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const readline = require('node:readline');
const { test } = require('node:test');
const {
  Program,
  bodyOf,
  freePort,
  get,
  isRunning,
  load,
  npmPackage,
  policies,
  portOf,
  request,
  serverSaying,
  site,
  until,
} = require('./support');

const requireStore = `const { store } = require(${JSON.stringify(npmPackage)});`;

async function upgrade(here, ...names) {
  const { code, output } = await here.launch(['upgrade', ...names]);
  assert.equal(code, 0, output);
  return output;
}

/** As `brood upgrade` asks, but for a program that is not Brood. */
async function upgradeTo(here, script) {
  const program = path.join(here.cwd, 'installed');
  fs.writeFileSync(program, `#!/bin/sh\n${script}`, { mode: 0o755 });
  const control = net.connect(path.join(here.cwd, '.brood/run/app.sock'));
  control.write(`${JSON.stringify({ command: 'upgrade', program })}\n`);
  const [answer] = await once(readline.createInterface(control), 'line');
  control.destroy();
  return JSON.parse(answer);
}

for (const [policy, store] of policies.map((each, index) => [each, index === 1 ? 'memory' : 'disk'])) {
  test(`two upgrades lose no request and no write, under ${policy} with the store in ${store}`, async (t) => {
    const source = `${requireStore}
      require('http').createServer((q, r) => {
        q.resume().on('end', async () => r.end(String(await store.incr('n'))));
      }).listen(0)`;
    const here = site(t, { 'app.js': source });
    await here.detach('-w2', '--policy', policy, '--store', store, '--metrics', '127.0.0.1:0', 'app.js');
    const [first] = await here.status();
    const finish = load(portOf(first.workers[0]));
    t.after(finish);
    for (let round = 0; round < 2; round++) {
      const [{ pid }] = await here.status();
      await upgrade(here);
      await until(() => !isRunning(pid));
      const served = finish.answers.length;
      await until(() => finish.answers.length > served + 50);
    }
    const { failures, answers } = await finish();
    assert.deepEqual(failures, []);
    assert.deepEqual(
      answers.map(Number).sort((a, b) => a - b),
      answers.map((_, index) => index + 1),
    );
    assert.match(await (await fetch(`${first.metrics}/health`)).text(), /running, 2 serving/);
    assert.match(await here.succeed('logs'), /is listening on[^]*has been taken over/);
    await here.succeed('reload');
    await here.succeed('stop');
  });
}

test('the size, the release and the way back are kept, though the link leads elsewhere', async (t) => {
  const here = site(t, { '1/app.js': serverSaying(1), '2/app.js': serverSaying(2), '3/app.js': serverSaying(3) });
  here.point('1');
  await here.detach('-w1', 'current/app.js');
  const port = portOf((await here.workers())[0]);
  here.point('2');
  await here.succeed('reload');
  await here.succeed('scale', '2');
  here.point('3');
  await upgrade(here);
  assert.deepEqual([await get(port), (await here.workers()).length], ['2', 2]);
  await here.succeed('rollback');
  assert.equal(await get(port), '1');
});

test('a long request finishes under the old supervisor, with its store, and a Unix socket stays', async (t) => {
  const source = `${requireStore} require('http').createServer(async (q, r) => {
    if (q.url === '/go') return r.end(String(await store.set('go', true)));
    r.write('begun ');
    while (!(await store.get('go'))) await new Promise((resolve) => setTimeout(resolve, 5));
    r.end('done');
  }).listen('socket')`;
  const here = site(t, { 'app.js': source });
  await here.detach('-w1', 'app.js');
  const [{ pid }] = await here.status();
  const socketPath = path.join(here.cwd, 'socket');
  const response = await request({ socketPath });
  assert.match(await upgrade(here), /still/);
  await get({ socketPath }, '/go');
  assert.equal(await bodyOf(response), 'begun done');
  await until(() => !isRunning(pid));
  assert.equal(await get({ socketPath }), 'begun done');
});

for (const mode of ['cluster', 'fork']) {
  test(`a new binary that fails leaves the old one serving, in ${mode} mode`, async (t) => {
    const port = await freePort(t);
    const source = `if (require('fs').existsSync('bad')) throw new Error('no database');
      require('http').createServer((q, r) => q.resume().on('end', () => r.end('up'))).listen(${port})`;
    const here = site(t, { 'app.js': source, 'a.json': JSON.stringify({ script: 'app.js', exec_mode: mode }) });
    await here.detach('a.json');
    const [{ pid }] = await here.status();
    const finish = load(port);
    t.after(finish);
    assert.match(
      (await upgradeTo(here, 'exit 7')).error,
      /the old supervisor goes on: the new binary did not take over: it exited with code 7/,
    );
    here.write('bad', '');
    const failing = here.start(['upgrade']);
    await until(async () => /no database/.test(here.read('.brood/apps/app/app.log')));
    fs.rmSync(path.join(here.cwd, 'bad'));
    assert.equal(await failing.ended, 1);
    assert.match(failing.output, /its worker 0 exited with code 1[^]*no database/);
    assert.equal((await here.status())[0].pid, pid);
    assert.equal(await get(port), 'up');
    await upgrade(here);
    assert.deepEqual((await finish()).failures, []);
  });
}

test('in the foreground, the first process stays: it passes signals on, and ends with the app', async (t) => {
  const here = site(t, { 'app.js': serverSaying('process.pid') });
  const server = await here.serve(['-w1', 'app.js']);
  await upgrade(here);
  await upgrade(here);
  const before = await get(server.port);
  server.process.kill('SIGHUP');
  await server.waitFor(/has reloaded/);
  assert.notEqual(await get(server.port), before);
  assert.equal(await server.stop('SIGINT'), 0);
  assert.deepEqual(await here.status(), []);
});

test('the guardian of several apps follows each to its new supervisor, even if it is held up', async (t) => {
  const apps = ['a', 'b'].map((name) => ({ name, script: 'app.js', instances: 1, min_uptime: 20 }));
  const here = site(t, { 'app.js': serverSaying(1), 'apps.json': JSON.stringify(apps) });
  const guardian = here.start(['cluster', 'apps.json']);
  await guardian.waitFor(/is listening/, 2);
  const before = await here.status();
  guardian.process.kill('SIGSTOP');
  await upgrade(here);
  await until(() => !before.some(({ pid }) => isRunning(pid)));
  guardian.process.kill('SIGTERM');
  assert.equal(await guardian.stop('SIGCONT'), 0);
  assert.doesNotMatch(guardian.output, /starting it again/);
  assert.deepEqual(await here.status(), []);
});

test('a command that has connected to a supervisor which then leaves goes on to its successor', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  await here.detach('-w1', '--name', 'new', 'app.js');
  const socketOf = (name) => path.join(here.cwd, `.brood/run/${name}.sock`);
  const leaving = net.createServer((command) => {
    leaving.close();
    fs.linkSync(socketOf('new'), socketOf('old'));
    command.destroy();
  });
  await once(leaving.listen(socketOf('old')), 'listening');
  await here.succeed('scale', 'old', '2');
  assert.equal((await here.workers('new')).length, 2);
});

test('a service manager is told the new main process, which is no child of the old one', async (t) => {
  const grandparent =
    "const above = require('fs').readFileSync(`/proc/${process.ppid}/status`, 'utf8').match(/PPid:\\s*(\\d+)/)[1]";
  const here = site(t, { 'app.js': serverSaying('above', grandparent) });
  const socket = path.join(here.cwd, 'notify');
  const manager = new Program(t, 'socat', ['-u', `UNIX-RECV:${socket}`, 'STDOUT']);
  await until(() => fs.existsSync(socket));
  const server = await here.serve(['-w1', 'app.js'], { env: { NOTIFY_SOCKET: socket } });
  await upgrade(here);
  const [{ pid }] = await here.status();
  await until(() => !isRunning(server.process.pid));
  const above = await get(server.port);
  assert.match(above, /^\d+$/);
  assert.notEqual(Number(above), server.process.pid);
  await here.succeed('stop');
  await manager.waitFor(`^READY=1MAINPID=${pid}STOPPING=1$`);
});

test('an upgrade is refused if it would change a setting that a reload cannot', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1), '.env': '' });
  await here.detach('-w1', '--env-file', '.env', 'app.js');
  here.write('.env', 'BROOD_STORE=memory');
  const { code, output } = await here.run('upgrade');
  assert.equal(code, 1);
  assert.match(output, /cannot change the store/);
});

test('a command in mid-upgrade is carried out by the new supervisor, and a stop calls the upgrade off', async (t) => {
  const source = `const wait = () => {
      if (require('fs').existsSync('hold')) setTimeout(wait, 5);
      else require('http').createServer().listen(0);
    };
    console.log('begun');
    wait()`;
  const here = site(t, { 'app.js': source });
  await here.detach('-w1', '--drain-timeout', '1s', 'app.js');
  const [{ log }] = await here.status();
  const starts = () => fs.readFileSync(log, 'utf8').split('begun').length;
  const begin = async () => {
    const before = starts();
    here.write('hold', '');
    const upgrading = here.launch(['upgrade']);
    await until(() => starts() > before);
    return { upgrading };
  };
  const first = await begin();
  const control = net.connect(path.join(here.cwd, '.brood/run/app.sock'));
  t.after(() => control.destroy());
  control.write('{"command":"scale","workers":3}\n');
  const answer = once(readline.createInterface(control), 'line');
  const scaling = here.start(['scale', '2']);
  await here.status();
  fs.rmSync(path.join(here.cwd, 'hold'));
  assert.equal((await first.upgrading).code, 0);
  assert.equal(JSON.parse(await answer).moved, true);
  assert.equal(await scaling.ended, 0, scaling.output);
  assert.equal((await here.workers()).length, 2);

  const second = await begin();
  await here.succeed('stop');
  assert.equal((await second.upgrading).code, 1);
  assert.deepEqual(await here.status(), []);
});
