'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { get, portOf, serverSaying, site, until } = require('./support');

const describing = serverSaying(
  'JSON.stringify([process.argv.slice(2), process.execArgv, process.cwd(), process.env.WORD, process.env.COUNT])',
);

test("pm2's keys are honoured, the rest are named, and a reload reads the file again", async (t) => {
  const config = (word, instances) => `console.log('noise'); module.exports = { apps: [
    { name: 'web', script: 'web.js', cwd: 'web', args: '-a "b c"', node_args: ['--no-warnings'],
      instances: ${instances}, max_memory_restart: '1G',
      env: { WORD: 'dev', COUNT: 3 }, env_production: { WORD: '${word}' },
      colour: 'red', vizion: false, merge_logs: true },
    { name: 'job', script: 'job.sh', out_file: 'job.out', error_file: 'job.err', kill_timeout: 30000 },
  ] }`;
  const here = site(t, {
    'web/web.js': describing,
    'job.sh': 'trap "echo interrupted; exit" INT; echo oops >&2; sleep 1000 & wait',
    'ecosystem.config.js': config('one', 2),
  });
  const { code, output } = await here.detach('--env', 'production', 'ecosystem.config.js');
  assert.equal(code, 0, output);
  assert.match(output, /web: neither pm2 nor Brood knows these keys: colour\n/);
  assert.deepEqual(
    (await here.status()).map((app) => [app.name, app.workers.length]),
    [
      ['job', 1],
      ['web', 2],
    ],
  );
  const port = portOf((await here.workers('web'))[0]);
  assert.deepEqual(JSON.parse(await get(port)), [['-a', 'b c'], ['--no-warnings'], `${here.cwd}/web`, 'one', '3']);

  here.write('ecosystem.config.js', config('two', 3));
  await here.succeed('reload', 'web');
  assert.match(await get(port), /"two"/);
  assert.equal((await here.workers('web')).length, 3);
  here.write('ecosystem.config.js', 'module.exports = {');
  assert.match((await here.run('reload', 'web')).output, /SyntaxError/);
  assert.match(await here.succeed('systemd', 'web'), /ExecStart=\S+ cluster --only web --env production --min-uptime/);

  await until(() => here.read('job.err').includes('[0] oops'));
  await here.succeed('stop', 'job');
  assert.match(here.read('job.out'), /\[0\] interrupted/);
});

test('npm start and npm run are resolved, and a JSON file may have comments', async (t) => {
  const here = site(t, {
    'web.js': describing,
    'package.json': JSON.stringify({ scripts: { start: 'WORD=start node web.js', other: 'WORD=other node web.js' } }),
    'apps.json': `\uFEFF[ // Two apps.
      { "name": "a", "script": "npm", "args": "start", "instances": 1 },
      { "name": "b", "script": "npm run other -- -x", "exec_mode": "cluster" }, ]`,
  });
  const both = here.start(['cluster', 'apps.json']);
  const answer = async (name) =>
    JSON.parse(await get(Number((await both.waitFor(`${name} is listening on \\S+:(\\d+)`))[1])));
  assert.equal((await answer('a'))[3], 'start');
  assert.deepEqual((await answer('b')).slice(0, 1), [['-x']]);
  assert.equal(await both.stop('SIGINT'), 0);
});

test('without instances an app is in fork mode, as in pm2', async (t) => {
  const here = site(t, {
    'app.js': `console.log(require('cluster').isPrimary, typeof process.send); setInterval(() => {}, 1000)`,
    'a.config.cjs': `module.exports = { apps: [{ script: 'app.js' }] }`,
  });
  const program = here.start(['cluster', 'a.config.cjs']);
  await program.waitFor(/^true function/);
});

test('one app that cannot start costs the others nothing, and faults in the file are named', async (t) => {
  const here = site(t, { 'good.js': serverSaying(1), 'bad.js': 'process.exit(4)' });
  const attempt = async (apps, ...options) => {
    here.write('a.json', JSON.stringify(apps));
    const { code, output } = await here.detach(...options, '--min-uptime', '1s', 'a.json');
    assert.equal(code, 1);
    return output;
  };
  assert.match(
    await attempt([
      { script: 'good.js', instances: 1 },
      { script: 'bad.js', instances: 1 },
    ]),
    /exited with code 4/,
  );
  assert.match(await attempt([{ script: 'absent.js' }, { name: 'too', script: 'good.js' }]), /absent\.js/);
  assert.deepEqual(
    (await here.status()).map((app) => app.name),
    ['good', 'too'],
  );
  assert.match(await attempt([{ name: 'x' }]), /x: it has no "script"/);
  assert.match(await attempt([{ script: 'good.js', max_memory_restart: 'lots' }]), /max_memory_restart.*'lots'/);
  assert.match(await attempt([{ script: 'good.js', treekill: false }]), /treekill/);
  assert.match(await attempt([{ script: 'good.js' }, { script: 'good.js' }]), /two apps are named good/);
});

test('a reload says what it cannot apply, each time, and the app keeps what it had', async (t) => {
  const apps = (more) => JSON.stringify({ name: 'web', script: 'web.js', instances: 1, ...more });
  const here = site(t, { 'web.js': serverSaying('process.env.BROOD_STORE'), 'a.json': apps(), '.env': '' });
  const server = await here.serve(['--env-file', '.env', 'a.json']);
  assert.doesNotMatch(await here.succeed('reload'), /cannot change/);
  here.write('.env', 'BROOD_STORE=memory');
  assert.match(await here.succeed('reload'), /a reload cannot change the store; that needs `brood stop`/);
  await server.waitFor(/cannot change the store/);
  here.write('a.json', apps({ out_file: 'out.log' }));
  assert.match(await here.succeed('reload'), /cannot change the store, nor the log files;/);
  assert.equal(await get(server.port), 'disk');
});

test('of several supervisors, a crashed one starts again, a stopped one does not, SIGUSR2 stops none', async (t) => {
  const apps = ['a', 'b'].map((name) => ({ name, script: `${name}.js`, instances: 1, min_uptime: 20 }));
  const here = site(t, { 'a.js': serverSaying(1), 'b.js': serverSaying(2), 'apps.json': JSON.stringify(apps) });
  const guardian = here.start(['cluster', 'apps.json']);
  const running = async () => (await here.status()).filter((app) => app.state === 'running');
  await guardian.waitFor(/is listening/, 2);
  await until(async () => (await running()).length === 2);
  const [a, b] = await running();
  guardian.process.kill('SIGUSR2');
  await guardian.waitFor(/SIGUSR2 is ignored/);

  here.write('apps.json', '{');
  process.kill(a.pid, 'SIGKILL');
  await guardian.waitFor(/the supervisor of a was killed by SIGKILL; starting it again in 100 ms/);
  await guardian.waitFor(/the supervisor of a exited with code 1; starting it again in 200 ms/);
  here.write('apps.json', JSON.stringify(apps));
  await guardian.waitFor(/a is listening/, 2);
  assert.equal(await get(portOf((await here.workers('a'))[0])), '1');
  assert.equal((await here.status('b'))[0].pid, b.pid);

  await here.succeed('stop', 'a');
  await here.succeed('stop', 'b');
  assert.equal(await guardian.ended, 0);
});
