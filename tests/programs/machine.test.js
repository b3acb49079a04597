'use strict';
// The commands for a whole machine: apply, several names, and the apps that are remembered.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { freePort, get, isRunning, load, npmPackage, portOf, serverSaying, site, until } = require('./support');

const QUICK = ['--min-uptime', '20ms', '--probation', '0'];
const idle = 'echo I am $name; exec sleep 1000';
const counting =
  "require('fs').appendFileSync(process.env.name + '.runs', 'x'); process.exitCode = Number(process.env.CODE ?? 0)";

function machine(t, apps, files) {
  const here = site(t, { 'apps.json': JSON.stringify({ apps }), 'idle.sh': idle, 'job.js': counting, ...files });
  const command = async (args, options) => {
    const { code, output } = await here.launch(args, options);
    assert.equal(code, 0, output);
    return output;
  };
  const states = async () => Object.fromEntries((await here.status('--all')).map((app) => [app.name, app.state]));
  return {
    ...here,
    command,
    states,
    apply: (...options) => command(['apply', 'apps.json', ...QUICK, ...options]),
    ask: async (name) => get(portOf((await here.workers(name))[0])),
    async kill(signal, ...names) {
      for (const name of names) {
        const [app] = await here.status(name);
        process.kill(app.pid, signal);
        await until(() => ![app, ...app.workers].some(({ pid }) => isRunning(pid)));
      }
    },
  };
}

const idlers = (...names) => names.map((name) => ({ name, script: 'idle.sh' }));

test('a file is applied, applied again under load, upgraded, killed and resurrected', async (t) => {
  const ports = [await freePort(t), await freePort(t)];
  const server = (word) =>
    `require('http').createServer((q, r) => q.resume().on('end', () => r.end('${word}'))).listen(process.env.PORT)`;
  const here = machine(
    t,
    [
      { name: 'api', script: 'server.js', instances: 2, port: ports[0] },
      { name: 'admin', script: 'server.js', port: ports[1] },
      { name: 'mailer', script: 'mailer.py', interpreter: 'python3' },
      { name: 'report', script: 'job.js', autorestart: false, cron_restart: '0 0 1 1 *' },
    ],
    { 'server.js': server('one'), 'mailer.py': 'import time\nprint("mailing")\ntime.sleep(1000)' },
  );
  const running = { admin: 'running', api: 'running', mailer: 'running', report: 'running' };
  await here.apply();
  await until(
    async () =>
      /mailing/.test(await here.succeed('logs', 'mailer')) && (await here.workers('report'))[0].state === 'finished',
  );
  const loads = ports.map((port) => load(port));
  loads.forEach((finish) => t.after(finish));
  here.write('server.js', server('two'));
  await here.apply();
  const before = await here.status();
  await here.command(['upgrade']);
  for (const finish of loads) assert.deepEqual((await finish()).failures, []);
  await until(() => !before.some(({ pid }) => isRunning(pid)));
  assert.deepEqual(await here.states(), running);
  assert.equal((await here.workers('report'))[0].last_result, 'exited with code 0');

  await here.kill('SIGKILL', ...Object.keys(running));
  assert.deepEqual(Object.values(await here.states()), ['down', 'down', 'down', 'down']);
  await here.command(['resurrect']);
  assert.deepEqual(await here.states(), running);
  for (const port of ports) assert.equal(await get(port), 'two');
  assert.equal(here.read('report.runs'), 'x');
});

test('apply keeps the last --env, also for a new app, and exits 1 if one app fails', async (t) => {
  const web = (name) => ({ name, script: 'web.js', instances: 1, env: { WORD: 'dev' }, env_live: { WORD: 'live' } });
  const here = machine(t, [web('a')], { 'web.js': serverSaying('process.env.WORD') });
  await here.apply('--env', 'live');
  here.write('apps.json', JSON.stringify([{ name: 'bad', script: 'absent.js' }, web('a'), web('b')]));
  const { code, output } = await here.launch(['apply', 'apps.json', ...QUICK]);
  assert.equal(code, 1);
  assert.match(output, /absent\.js/);
  assert.match(output, /a has reloaded 1 worker/);
  assert.deepEqual([await here.ask('a'), await here.ask('b')], ['live', 'live']);
  await here.apply('--only', 'b', '--env', 'none');
  assert.deepEqual([await here.ask('a'), await here.ask('b')], ['live', 'dev']);
  assert.match((await here.run('apply', 'web.js')).output, /not an ecosystem file/);
});

test('apply runs a finished job again only if asked, a failed one anyway, and never stops one that runs', async (t) => {
  const job = (name, more) => ({ name, script: 'job.js', autorestart: false, ...more });
  const here = machine(t, [job('good'), job('bad', { env: { CODE: 3 } }), job('long', { script: 'idle.sh' })]);
  const apply = async (...options) => {
    await here.launch(['apply', 'apps.json', ...QUICK, ...options]);
    await until(async () => (await here.status()).length === 1);
  };
  await apply();
  assert.deepEqual(await here.states(), { bad: 'failed', good: 'finished', long: 'running' });
  assert.match(await here.succeed('status', 'bad'), /^bad: failed at .*\n {2}result {3}exited with code 3/);
  const [{ pid }] = await here.workers('long');
  await apply();
  await here.command(['resurrect']);
  assert.deepEqual(
    [here.read('good.runs'), here.read('bad.runs'), (await here.workers('long'))[0].pid],
    ['x', 'xx', pid],
  );
  await apply('--rerun');
  assert.equal(here.read('good.runs'), 'xx');
  assert.ok(!isRunning(pid));
});

test('commands take several names or all, and an app that is called all wins', async (t) => {
  const here = machine(t, idlers('a', 'b', 'c'));
  await here.apply();
  assert.match(await here.succeed('reload', 'all'), /^a has reloaded.*\nb has reloaded.*\nc has reloaded/);
  assert.match(await here.succeed('restart', 'c', 'a', 'c'), /^c has restarted.*\na has restarted.*\n$/);
  assert.match(await here.succeed('logs', 'a', 'b'), /^a \| \[0\] I am a$[^]*^b \| \[0\] I am b$/m);
  const { code, output } = await here.run('stop', 'a', 'typo');
  assert.deepEqual([code, (await here.states()).a], [1, 'running']);
  assert.match(output, /there is no app named typo/);

  here.write('apps.json', JSON.stringify(idlers('all')));
  await here.apply();
  await here.succeed('delete', 'all');
  assert.deepEqual(await here.states(), { a: 'running', b: 'running', c: 'running' });
  await here.succeed('stop', 'all');
  assert.deepEqual(await here.status(), []);
});

test("--update-env takes the caller's variables, and they last", async (t) => {
  const here = machine(t, [], { 'web.js': serverSaying('process.env.WORD') });
  await here.launch(['cluster', '-dw1', ...QUICK, 'web.js'], { env: { WORD: 'first' } });
  await here.command(['reload'], { env: { WORD: 'ignored' } });
  assert.equal(await here.ask('web'), 'first');
  await here.command(['reload', '--update-env'], { env: { WORD: 'zweite ü%41' } });
  await here.succeed('reload');
  assert.equal(await here.ask('web'), 'zweite ü%41');
  await here.succeed('stop');
  await here.command(['start', 'web']);
  assert.equal(await here.ask('web'), 'zweite ü%41');
});

test('a stopped app is remembered, privately, and does not hold its name', async (t) => {
  const here = machine(t, idlers('a'), { 'other.js': serverSaying('"other"') });
  await here.apply();
  await here.succeed('scale', 'a', '2');
  await until(async () => /I am a/.test(await here.succeed('logs', 'a')));
  await here.succeed('stop', 'a');
  assert.equal(fs.statSync(path.join(here.cwd, '.brood/apps/a/a.record')).mode & 0o777, 0o600);
  assert.deepEqual(await here.states(), { a: 'stopped' });
  assert.match(await here.succeed('logs', 'a'), /I am a/);
  assert.match(await here.succeed('why', 'a'), /stopped\n$/);
  assert.match((await here.run('reload', 'a')).output, /a is not running: `brood start a` starts it/);
  await here.command(['restart', 'a'], { cwd: '/' });
  assert.equal((await here.workers('a')).length, 2);
  await here.succeed('stop', 'a');
  assert.equal((await here.detach('--name', 'a', '-w1', 'other.js')).code, 0);
  await here.succeed('stop', 'a');
  await here.command(['start', 'all']);
  assert.equal(await here.ask('a'), 'other');
});

test('delete forgets an app, and keeps its store unless told otherwise', async (t) => {
  const source = `const { store } = require(${JSON.stringify(npmPackage)});
    require('http').createServer(async (q, r) => r.end(String(await store.incr('hits')))).listen(0)`;
  const here = machine(t, [{ name: 'a', script: 'a.js', instances: 1 }], { 'a.js': source });
  for (const [hits, flags] of [
    ['1', []],
    ['2', ['--store']],
    ['1', []],
  ]) {
    await here.apply();
    assert.equal(await here.ask('a'), hits);
    await here.succeed('delete', 'a', ...flags);
    assert.deepEqual(await here.states(), {});
  }
});

test('resurrect starts what a crash or a shutdown ended, and not what was stopped or has a unit', async (t) => {
  const here = machine(t, idlers('crashed', 'halted', 'shut', 'stopped', 'unit'));
  await here.apply();
  const wants = path.join(here.cwd, 'config/systemd/user/default.target.wants');
  fs.mkdirSync(wants, { recursive: true });
  fs.writeFileSync(path.join(wants, 'unit.service'), await here.succeed('systemd', 'unit'));
  await here.succeed('stop', 'stopped');
  await here.kill('SIGKILL', 'crashed', 'unit');
  await here.kill('SIGTERM', 'halted');
  assert.match(await here.succeed('shutdown'), /^shut has stopped/);
  await here.command(['resurrect'], { env: { XDG_CONFIG_HOME: path.join(here.cwd, 'config') } });
  assert.deepEqual(await here.states(), {
    crashed: 'running',
    halted: 'running',
    shut: 'running',
    stopped: 'stopped',
    unit: 'down',
  });
  assert.match(await here.succeed('startup'), /^ExecStart=-\S+brood resurrect\n[^]*^ExecStop=\S+brood shutdown$/m);
});

test('resurrect keeps to the last good release, and names a record that it cannot read', async (t) => {
  const here = machine(t, [], { '1/app.js': serverSaying('"good"'), '2/app.js': 'throw new Error("bad")' });
  here.point('1');
  await here.detach('-w1', '--name', 'app', 'current/app.js');
  here.point('2');
  assert.equal((await here.run('reload')).code, 1);
  await here.succeed('shutdown');
  fs.mkdirSync(path.join(here.cwd, '.brood/apps/torn'));
  here.write('.brood/apps/torn/torn.record', '{"version":1,"ap');
  const { code, output } = await here.launch(['resurrect']);
  assert.equal(code, 1);
  assert.match(output, /torn\.record: it is damaged/);
  assert.equal(await here.ask('app'), 'good');
});

test('resurrect skips an app that a service manager has run since', async (t) => {
  const here = machine(t, idlers('a'));
  await here.apply();
  await here.succeed('shutdown');
  const service = here.start(['cluster', ...QUICK, 'apps.json'], {
    env: { NOTIFY_SOCKET: path.join(here.cwd, 'notify') },
  });
  await service.waitFor(/a is running/);
  await service.stop();
  await here.command(['resurrect']);
  assert.deepEqual(await here.states(), { a: 'down' });
});

test("Brood's own options are keys of the file", async (t) => {
  const source =
    "require('http').createServer((q, r) => (console.log('asked', q.url), r.end(String(process.pid)))).listen(0)";
  const here = machine(t, [{ name: 'a', script: 'a.js', instances: 2, sticky: 'ip', health: '/up', store: 'memory' }], {
    'a.js': source,
  });
  await here.apply();
  assert.equal((await here.status('a'))[0].store, 'memory');
  await until(async () => /asked \/up/.test(await here.succeed('logs', 'a')));
  const first = await here.ask('a');
  for (let round = 0; round < 12; round++) assert.equal(await here.ask('a'), first);
});
