'use strict';
// What an ecosystem file's entries mean. `./dev test pm2` runs this file under real pm2 too, which proves the values.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { site, until } = require('./support');

const pm2 = process.env.TESTED_PM2;

/** It listens so that Brood need not wait to see whether it will. */
const probe = `const fs = require('fs');
  const seen = {
    args: process.argv.slice(2), flags: process.execArgv, cwd: process.cwd(), env: process.env,
    isWorker: require('cluster').isWorker, at: Date.now(),
  };
  console.log('to out');
  console.error('to err');
  fs.appendFileSync(process.env.TOP + '/seen', JSON.stringify(seen) + '\\n');
  if (process.env.EXIT) process.exit(Number(process.env.EXIT));
  require('net').createServer().listen(process.env.TOP + '/' + process.pid + '.socket');`;

async function start(t, entry, { files, options = [], file = 'a.config.js' } = {}) {
  let stop = () => {};
  t.after(() => stop());
  const here = site(t, {
    'app.js': probe,
    seen: '',
    [file]: typeof entry === 'string' ? entry : `module.exports = ${JSON.stringify({ apps: entry })}`,
    ...files,
  });
  const env = { TOP: here.cwd };
  if (pm2) {
    const run = (...args) =>
      execFileSync(process.execPath, [pm2, ...args], {
        cwd: here.cwd,
        env: { ...process.env, ...env, PM2_HOME: path.join(here.cwd, '.pm2') },
      });
    stop = () => run('kill');
    run('start', file, ...options);
  } else {
    const quick = entry.min_uptime ? [] : ['--min-uptime', '20ms'];
    await here.launch(['apply', file, ...options, ...quick], { env });
  }
  const lines = (name) =>
    fs.existsSync(path.join(here.cwd, name))
      ? here
          .read(name)
          .split('\n')
          .slice(0, -1)
          .filter((line) => line && !line.includes('brood: '))
      : [];
  return {
    ...here,
    /** Waits for that many starts. */
    async seen(count = 1) {
      await until(() => lines('seen').length >= count);
      return lines('seen').map((line) => JSON.parse(line));
    },
    async logged(name, count = 1) {
      await until(() => lines(name).length >= count);
      return lines(name).map((line) => line.replace(/\[\d+\] /, ''));
    },
    /** Waits until it will not be started again. */
    async ended(name) {
      if (!pm2) return until(async () => (await here.status()).length === 0);
      const list = () =>
        JSON.parse(
          execFileSync(process.execPath, [pm2, 'jlist'], {
            env: { ...process.env, PM2_HOME: path.join(here.cwd, '.pm2') },
          }),
        );
      return until(() => ['errored', 'stopped'].includes(list().find((app) => app.name === name).pm2_env.status));
    },
  };
}

const first = async (...args) => (await (await start(...args)).seen())[0];
const pick = (env, ...names) => names.map((name) => env[name]);

test('args are words, and no shell reads them', async (t) => {
  const { args } = await first(t, { script: 'app.js', args: `--pw ab$cd --color #fff --glob *.txt "a b" 'c d' x;y` });
  assert.deepEqual(args, ['--pw', 'ab$cd', '--color', '#fff', '--glob', '*.txt', 'a b', 'c d', 'x;y']);
});

test('instances are cluster workers that know their number', async (t) => {
  const app = await start(t, {
    name: 'web',
    script: 'app.js',
    instances: 2,
    increment_var: 'SHARD',
    instance_var: 'SLOT',
    env: { SHARD: 10 },
  });
  const seen = (await app.seen(2)).map(({ env, isWorker }) => [
    ...pick(env, 'pm_id', 'name', 'instances', 'SHARD', 'SLOT', 'NODE_APP_INSTANCE'),
    isWorker,
  ]);
  assert.deepEqual(seen.sort(), [
    ['0', 'web', '2', '10', '0', undefined, true],
    ['1', 'web', '2', '11', '1', undefined, true],
  ]);
});

test('without instances it is no cluster worker, and port wins over env', async (t) => {
  const { env, isWorker, flags } = await first(t, {
    script: 'app.js',
    port: 4000,
    node_args: '--no-warnings',
    env: { PORT: 3000, ON: true },
  });
  assert.deepEqual(
    [...pick(env, 'PORT', 'ON', 'name'), isWorker, flags],
    ['4000', 'true', 'app', false, ['--no-warnings']],
  );
});

test('--env adds its block, or else nothing', async (t) => {
  const entry = { script: 'app.js', env: { A: 'base', B: 'base' }, env_live: { B: 'live' } };
  assert.deepEqual(pick((await first(t, entry, { options: ['--env', 'live'] })).env, 'A', 'B'), ['base', 'live']);
  assert.deepEqual(pick((await first(t, entry, { options: ['--env', 'other'] })).env, 'A', 'B'), ['base', 'base']);
});

test('a YAML file, and --only with a list', async (t) => {
  const entry = (name) => `  - name: ${name}\n    script: app.js\n    env:\n      N: 1\n`;
  const yaml = `apps:\n${['a', 'b', 'c'].map(entry).join('')}`;
  const app = await start(t, yaml, { file: 'process.yml', options: ['--only', 'a,c'] });
  assert.deepEqual((await app.seen(2)).map(({ env }) => env.name + env.N).sort(), ['a1', 'c1']);
});

const bin = `#!/usr/bin/env node\n${probe}`;
for (const [kind, entry, files, args] of [
  ['a folder', { script: 'dist' }, { 'dist/index.js': probe }, []],
  ['a file with no extension', { script: 'bin/www', interpreter: 'node' }, { 'bin/www': probe }, []],
  ['npx', { script: 'npx', args: 'tool -x' }, { 'node_modules/.bin/tool': bin, 'package.json': '{}' }, ['-x']],
  ['a command with a variable', { script: 'X=1 node app.js one' }, {}, ['one']],
  ['two commands', { script: 'cp app.js built.js && node built.js two' }, {}, ['two']],
  [
    'npm with a script',
    { script: 'npm', args: 'run serve -- -y' },
    { 'package.json': '{"scripts":{"serve":"node app.js -x"}}' },
    ['-x', '-y'],
  ],
]) {
  test(`script may be ${kind}`, async (t) => assert.deepEqual((await first(t, entry, { files })).args, args));
}

test('script is found from cwd', async (t) => {
  const app = await start(t, { script: 'inner.js', cwd: 'web' }, { files: { 'web/inner.js': probe } });
  assert.equal((await app.seen())[0].cwd, path.join(app.cwd, 'web'));
});

test('each stream goes to its file, and out_file: /dev/null keeps stderr', async (t) => {
  const app = await start(t, [
    {
      name: 'a',
      script: 'app.js',
      out_file: 'logs/a.out',
      error_file: 'logs/a.err',
      log_file: 'logs/a.all',
      merge_logs: true,
    },
    { name: 'b', script: 'app.js', out_file: '/dev/null' },
  ]);
  assert.deepEqual([await app.logged('logs/a.out'), await app.logged('logs/a.err')], [['to out'], ['to err']]);
  assert.deepEqual((await app.logged('logs/a.all', 2)).sort(), ['to err', 'to out']);
  assert.deepEqual(await app.logged(pm2 ? '.pm2/logs/b-error.log' : '.brood/apps/b/app.log'), ['to err']);
});

test('time and log_date_format put the time on each line', async (t) => {
  const app = await start(t, [
    { name: 'a', script: 'app.js', out_file: 'a.log', time: true, merge_logs: true },
    { name: 'b', script: 'app.js', out_file: 'b.log', log_date_format: 'DD/MM/YY [at] HH:mm Z', merge_logs: true },
  ]);
  assert.match((await app.logged('a.log'))[0], /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d: to out$/);
  assert.match((await app.logged('b.log'))[0], /^\d\d\/\d\d\/\d\d at \d\d:\d\d [+-]\d\d:\d\d: to out$/);
});

test("a Python app's output is not held back", async (t) => {
  const app = await start(
    t,
    { script: 'a.py', interpreter: 'python3', out_file: 'a.log', merge_logs: true },
    { files: { 'a.py': 'import time\nprint("early")\ntime.sleep(1000)' } },
  );
  assert.deepEqual(await app.logged('a.log'), ['early']);
});

test('min_uptime does not hold up the start', async (t) => {
  await first(t, { script: 'app.js', instances: 1, min_uptime: '1h' });
});

for (const [keys, exit, runs] of [
  [{ max_restarts: 3, min_uptime: 60_000 }, 1, 3],
  [{ stop_exit_codes: [0, 4] }, 4, 1],
  [{ autorestart: false }, 1, 1],
]) {
  test(`an app with ${Object.keys(keys)[0]} is not started for ever`, async (t) => {
    const app = await start(t, { script: 'app.js', env: { EXIT: String(exit) }, ...keys });
    await app.seen(runs);
    await app.ended('app');
    assert.equal((await app.seen()).length, runs);
  });
}

for (const key of ['restart_delay', 'exp_backoff_restart_delay']) {
  test(`${key} is waited for`, async (t) => {
    const [one, two] = await (await start(t, { script: 'app.js', env: { EXIT: '1' }, [key]: 400 })).seen(2);
    assert.ok(two.at - one.at >= 400);
  });
}

test('watch and ignore_watch are taken as written', async (t) => {
  const files = { 'dist/a.txt': '', 'dist/cache/b.txt': '', 'other.js': '' };
  const app = await start(
    t,
    [
      { name: 'on', script: 'app.js', watch: ['dist'], ignore_watch: ['dist/cache'] },
      { name: 'off', script: 'app.js', watch: 'false' },
    ],
    { files },
  );
  await app.seen(2);
  for (const name of ['dist/cache/b.txt', 'other.js']) app.write(name, 'changed');
  // pm2 does not say when it has begun to watch.
  const touching = setInterval(() => app.write('dist/a.txt', String(Date.now())), 1000);
  const seen = await app.seen(3).finally(() => clearInterval(touching));
  assert.deepEqual(
    seen
      .slice(0, 3)
      .map(({ env }) => env.name)
      .sort(),
    ['off', 'on', 'on'],
  );
  assert.notEqual(app.read('dist/a.txt'), '');
  if (!pm2)
    assert.deepEqual([...new Set((await app.succeed('logs', 'on')).match(/[\w.]+(?= has changed)/g))], ['a.txt']);
});
