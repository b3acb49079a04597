'use strict';
// A package's start script under Brood, beside the same under npm.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { test } = require('node:test');
const { get, serverSaying, site, until } = require('./support');

const seeing = `JSON.stringify([
  process.argv.slice(2), process.cwd(), process.noDeprecation,
  ...['A', 'npm_package_name', 'npm_package_config_port', 'npm_lifecycle_event'].map((name) => process.env[name]),
])`;
const probe = `if (process.env.ONCE) console.log(${seeing}); else { ${serverSaying(seeing)} }`;
const manifest = (scripts, more) => JSON.stringify({ name: 'shop', config: { port: 8080 }, scripts, ...more });

for (const [kind, scripts, files, more] of [
  ["the package's config", { start: 'node app.js --port $npm_package_config_port' }],
  [
    ".npmrc's node-options",
    { start: 'node app.js' },
    { '.npmrc': '; A comment\r\nnode-options="--no-deprecation"\r\n' },
  ],
  ["npm's own flags", { start: 'npm --silent run --if-present serve -- -x', serve: 'A=1 node app.js' }],
  [
    '--prefix',
    { start: 'npm start --prefix api' },
    { 'api/package.json': '{"name":"api","scripts":{"start":"node ../app.js"}}' },
  ],
  [
    'a workspace',
    { start: 'npm run serve -w @shop/api' },
    { 'packages/api/package.json': '{"name":"@shop/api","scripts":{"serve":"node ../../app.js"}}' },
    { workspaces: ['packages/*'] },
  ],
  [
    'a build and prestart',
    { prestart: 'cp app.js one.js', start: 'npm run build && node two.js', build: 'cp one.js two.js' },
  ],
  ['cd and export', { start: 'cd lib && export A="b c" && node ../app.js "$A"' }, { 'lib/empty': '' }],
]) {
  test(`the app sees what it would under npm, with ${kind}`, async (t) => {
    const here = site(t, { 'app.js': probe, 'package.json': manifest(scripts, more), ...files });
    const server = await here.serve(['-w1', '.']);
    const underNpm = execFileSync('npm', ['start', '--silent'], {
      cwd: here.cwd,
      encoding: 'utf8',
      env: { ...process.env, ONCE: '1' },
    });
    assert.equal(await get(server.port), underNpm.trim());
  });
}

test('the build runs once per start or reload, never after a crash, and one that fails changes nothing', async (t) => {
  const scripts = { start: 'npm run build && node app.js', build: 'printf x >>builds && sh build.sh' };
  const here = site(t, { 'app.js': serverSaying('process.pid'), 'build.sh': '', 'package.json': manifest(scripts) });
  const server = await here.serve(['-w2', '.']);
  await here.succeed('reload');
  process.kill((await here.workers())[0].pid, 'SIGKILL');
  await until(async () => {
    const workers = await here.workers();
    return workers[0].restarts === 1 && workers.every(({ state }) => state === 'serving');
  });
  assert.equal(here.read('builds'), 'xx');
  here.write('build.sh', 'echo type error; exit 2');
  const { code, output } = await here.run('reload');
  assert.equal(code, 1);
  assert.match(output, /goes on as it was[^]*type error/);
  assert.ok(Number(await get(server.port)) > 0);
});

test('a script that calls a launcher is refused with the command to use', async (t) => {
  for (const [start, command] of [
    ['pm2-runtime start ecosystem.config.js --env production', 'brood cluster --env production ecosystem.config.js'],
    ['NODE_ENV=live pm2 start app.js -i 4', 'NODE_ENV=live brood cluster -w 4 app.js'],
    ['nest start', 'npx nest build && brood cluster dist/main.js'],
    ['nodemon app.js', 'brood cluster --watch app.js'],
  ]) {
    const { code, output } = await site(t, { 'app.js': '', 'package.json': manifest({ start }) }).run('cluster', '.');
    assert.equal(code, 1);
    assert.ok(output.includes(`use \`${command}\``), output);
  }
});
