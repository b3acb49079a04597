'use strict';
// What happens to Brood's own folders behind its back.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { build, get, npmPackage, site } = require('./support');

const counter = `const { store } = require(${JSON.stringify(npmPackage)});
  const preload = Object.keys(require.cache).find((file) => file.includes('preload'));
  require('http').createServer(async (q, r) => {
    r.end(q.url === '/preload' ? preload : String(await store.incr('hits').catch(String)));
  }).listen(0);`;

/** As Kubernetes does to a volume under `fsGroup`, at each start of a pod. */
const shareWithGroup = (volume) =>
  execFileSync('sh', ['-c', 'chmod -R g+rw "$0" && find "$0" -type d -exec chmod g+xs {} +', volume]);

test('folders that a volume has opened to a group are closed again, and only their data is trusted', async (t) => {
  const here = site(t, { 'app.js': counter });
  const home = path.join(here.cwd, '.brood');
  const start = () => here.serve(['-w1', '--name', 'shop', 'app.js']);
  const first = await start();
  assert.equal(await get(first.port), '1');
  const preload = await get(first.port, '/preload');
  await first.stop();

  shareWithGroup(home);
  fs.writeFileSync(preload, 'console.log("changed meanwhile")');
  const second = await start();
  assert.equal(await get(second.port), '2');
  for (const part of ['run', 'apps', 'apps/shop', 'apps/shop/store'])
    assert.equal(fs.statSync(path.join(home, part)).mode & 0o077, 0, part);
  // The group can still put another folder in the place of `run`.
  assert.ok(!(await get(second.port, '/preload')).startsWith(home));

  shareWithGroup(home);
  assert.match((await here.run('cluster', '--name', 'shop', 'app.js')).output, /an app of that name is running/);
  fs.chmodSync(home, 0o700);
  await here.succeed('reload');
  assert.equal(await get(second.port, '/preload'), preload);
  assert.equal(fs.statSync(preload).mode & 0o022, 0);
  assert.doesNotMatch(second.output, /changed meanwhile/);
});

for (const store of ['disk', 'memory']) {
  test(`an app with its store in ${store} is found again after its runtime folder is swept`, async (t) => {
    const here = site(t, { 'app.js': counter });
    const server = await here.serve(['-w1', '--name', 'shop', '--store', store, 'app.js']);
    // First before anyone has used the store, and then after.
    for (const round of [1, 2]) {
      // In one step, or the app could put a file back before the folder has gone.
      fs.renameSync(path.join(here.cwd, '.brood/run'), path.join(here.cwd, 'swept'));
      fs.rmSync(path.join(here.cwd, 'swept'), { recursive: true });
      await server.waitFor(/control socket was removed/, round);
      assert.match((await here.run('cluster', '--name', 'shop', 'app.js')).output, /an app of that name is running/);
      await here.succeed('reload', 'shop');
      assert.equal(await get(server.port), String(round));
    }
    await here.succeed('stop');
  });
}

test('a second copy just after a sweep gets the name but not the store, and the first stays reachable', async (t) => {
  const here = site(t, { 'app.js': counter });
  const start = () => here.serve(['-w1', '--name', 'shop', 'app.js']);
  const first = await start();
  assert.equal(await get(first.port), '1');
  first.process.kill('SIGSTOP');
  fs.rmSync(path.join(here.cwd, '.brood/run'), { recursive: true });
  const second = await start();
  assert.match(await get(second.port), /another running copy of this app has it/);
  first.process.kill('SIGCONT');
  await first.waitFor(/is now called shop-2/);
  assert.equal(await get(first.port), '2');
  await here.succeed('stop', 'shop');
  await here.succeed('reload', 'shop-2');
  assert.equal(await get(first.port), '3');
});

test('a new C++ worker reads a store in memory whose files a sweep has taken from their folder', async (t) => {
  const here = site(t, {});
  const program = here.start([
    'cluster',
    '-w1',
    '--min-uptime',
    '20ms',
    '--store',
    'memory',
    path.join(build, 'tests/store_user'),
    'count',
  ]);
  await program.waitFor(/^counted 2$/);
  execFileSync('find', [path.join(here.cwd, '.brood/run'), '-name', '*.mdb', '-delete']);
  here.start(['scale', '2']);
  await program.waitFor(/^counted 4$/);
});
