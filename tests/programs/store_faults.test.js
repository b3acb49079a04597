'use strict';
// The embedded store, when its disk fills, its folder goes, a rival comes or its host is killed.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { passes, script } = require('./store_support');
const { Program, brood, build, packageSite } = require('./support');

test('a store whose folder is deleted loses no write', async (t) => {
  const here = packageSite(t, {
    'app.mjs': script(`
      await store.incr('count');
      const fs = await import('node:fs');
      fs.renameSync('.brood/apps', 'trash');
      fs.rmSync('trash', { recursive: true });
      console.log('count', await store.incr('count'))`),
  });
  for (const expected of ['2', '4']) {
    const program = here.start(['cluster', '-w1', 'app.mjs']);
    assert.equal((await program.waitFor('count (\\d+)'))[1], expected);
    await program.stop('SIGKILL');
  }
});

test('a full disk fails writes, kills nobody, and is forgotten once there is room', async (t) => {
  const here = packageSite(t, {
    'app.mjs': script(`
      const fs = await import('node:fs');
      const fill = (spared = 0) => {
        assert.throws(() => fs.writeFileSync('.brood/apps/filler', Buffer.alloc(8 << 20)), { code: 'ENOSPC' });
        fs.truncateSync('.brood/apps/filler', fs.statSync('.brood/apps/filler').size - spared);
      };
      const makeRoom = () => fs.rmSync('.brood/apps/filler');
      // The disk fills at each step of making the store: the lock file, the two first pages, the first commit, the
      // index.
      for (const spared of [0, 4, 516, 520, 524, 1100, 2600]) {
        fs.rmSync('.brood/apps/app/store/lock.mdb', { force: true });
        fill(spared << 10);
        await assert.rejects(store.set('kept', 0), { code: 'ENOSPC' }, spared + ' KiB');
        makeRoom();
      }
      await store.set('kept', 1);
      for (const spared of [0, 8192]) {
        fill(spared);
        await assert.rejects(store.set('large', 'x'.repeat(1e6)), { code: 'ENOSPC' });
        const writes = await Promise.allSettled(
          Array.from({ length: 10 }, (_, key) => store.set('key' + key, 'x'.repeat(1e6))));
        assert.ok(writes.every(({ reason }) => reason.code === 'ENOSPC'));
        assert.deepEqual([await store.get('kept'), await store.list()], [1, ['kept']]);
        makeRoom();
      }
      // Each C++ reader takes a line of the lock file, and these are more than its first page holds.
      fill();
      const { spawn } = await import('node:child_process');
      const program = ${JSON.stringify(path.join(build, 'tests/store_user'))};
      const reader = spawn(program, ['read', '70'], { stdio: 'inherit' });
      assert.equal(await new Promise((resolve) => reader.on('exit', (code, signal) => resolve(code ?? signal))), 0);
      makeRoom();
      await store.set('large', 'x'.repeat(1e5));
      assert.deepEqual(await store.list(), ['kept', 'large'])`),
  });
  const shell = `mkdir -p -m 700 .brood .brood/apps &&
    mount -t tmpfs -o size=6m,huge=never none .brood/apps &&
    exec "$0" cluster -w1 --name app app.mjs`;
  await passes(new Program(t, 'unshare', ['--map-root-user', '--mount', 'sh', '-c', shell, brood], here.settings()));
});

test('a second copy with a temporary folder of its own is refused the store', async (t) => {
  const here = packageSite(t, { 'app.mjs': script("await store.incr('runs')") });
  // Each has the same state folder, and a runtime folder that the other cannot see.
  const shell = `mkdir -p -m 700 .brood .brood/run &&
    mount -t tmpfs -o mode=700 none .brood/run &&
    exec "$0" cluster -w1 --name app app.mjs`;
  const start = () =>
    new Program(t, 'unshare', ['--map-root-user', '--mount', 'sh', '-c', shell, brood], here.settings());
  await passes(start());
  await start().waitFor('another running copy of this app has it');
});

test('a host that is killed while writes are only in the journal loses none', async (t) => {
  const here = packageSite(t, {
    'app.mjs': script(`
      const life = await store.incr('lives');
      const keys = await store.list('written');
      console.log('found', keys.length, await store.get('count'));
      await Promise.all(
        [...Array(500).keys()].flatMap((key) => [store.set('written ' + life + ' ' + key, key), store.incr('count')]));
      console.log('acknowledged');
      for (;;) await store.incr('noise')`),
  });
  const holds = (name) => fs.readFileSync(path.join(here.cwd, '.brood/apps/app/store', name)).includes('written 1 499');
  for (const found of ['0 undefined', '500 500', '1000 1000']) {
    const program = here.start(['cluster', '-w1', '--name', 'app', 'app.mjs']);
    assert.equal((await program.waitFor('found (.*)'))[1], found);
    await program.waitFor('acknowledged');
    await program.stop('SIGKILL');
    if (found.startsWith('0')) assert.deepEqual([holds('data.mdb'), holds('journal-1')], [false, true]);
  }
});
