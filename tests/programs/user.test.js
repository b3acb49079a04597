'use strict';
// Workers that run as another user than their supervisor. Only root can start them; others are refused.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, brood, build, get, npmPackage, site, until } = require('./support');

const isRoot = process.getuid() === 0;
const [, , uid, gid, , home] = execFileSync('getent', ['passwd', 'nobody'], { encoding: 'utf8' }).split(':');

// A Node in root's home cannot be run by anyone else.
const isOpen = (folder) =>
  folder === '/' || (fs.existsSync(folder) && fs.statSync(folder).mode & 1 && isOpen(path.dirname(folder)));
if (isRoot)
  process.env.PATH = process.env.PATH.split(':')
    .filter((folder) => isOpen(path.resolve(folder)))
    .join(':');

const describing = `const { store } = require('./brood');
  const { HOME, USER, LOGNAME, BROOD_STORE_SOCKET: socket } = process.env;
  const preloaded = Object.keys(require.cache).some((file) => file.includes('preload'));
  const who = [process.getuid(), ...process.getgroups(), HOME, USER, LOGNAME].join();
  const server = require('http').createServer(async (q, r) => {
    r.end(JSON.stringify({ who, preloaded, socket, hits: await store.incr('hits') }));
  });
  server.listen(0, () => console.log('port', server.address().port));`;

/** Others can read its files, though not Brood's folders in it, and perhaps not the checkout. */
function openSite(t) {
  const here = site(t, { 'app.js': describing });
  fs.chmodSync(here.cwd, 0o755);
  fs.cpSync(npmPackage, path.join(here.cwd, 'brood'), { recursive: true });
  return {
    ...here,
    configure: (keys) => here.write('a.json', JSON.stringify({ name: 'web', script: 'app.js', instances: 1, ...keys })),
  };
}

test("workers run as an ecosystem file's user, with the preload and a store that is closed to others", async (t) => {
  const here = openSite(t);
  here.configure({ user: 'nobody' });
  if (!isRoot) return assert.match((await here.run('cluster', 'a.json')).output, /may not change user/);
  const server = await here.serve(['a.json']);
  const ask = async () => JSON.parse(await get(server.port));
  const { socket, ...first } = await ask();
  assert.deepEqual(first, { who: `${uid},${gid},${home},nobody,nobody`, preloaded: true, hits: 1 });
  const stranger = new Program(t, 'socat', ['-', `UNIX:${socket}`], { uid: 60002, gid: Number(gid) });
  await stranger.waitFor(/Permission denied/);

  fs.rmSync(socket);
  await until(() => fs.existsSync(socket));
  here.configure({ uid: 60001, gid: 'daemon', env: { HOME: '/srv' } });
  await here.succeed('reload');
  const second = await ask();
  assert.deepEqual([second.who, second.hits], ['60001,1,/srv,60001,60001', 2]);
  assert.equal(await server.stop(), 0);
  assert.ok(!fs.existsSync(socket));
});

test('a C++ worker of another user has the store too', async (t) => {
  const here = openSite(t);
  fs.copyFileSync(path.join(build, 'tests/store_user'), path.join(here.cwd, 'store_user'));
  here.configure({ script: 'store_user', args: 'count', user: isRoot ? 'nobody' : process.getuid() });
  const program = here.start(['cluster', '--drain-timeout', '10ms', '--kill-timeout', '10ms', 'a.json']);
  await program.waitFor(/^counted 2$/);
  await program.stop();
});

test('cluster::supervise gives a worker of another user the preload and the store', async (t) => {
  const here = openSite(t);
  const program = new Program(t, path.join(build, 'tests/supervise_as'), ['app.js', '60001'], here.settings());
  if (!isRoot) return program.waitFor(/Operation not permitted|cannot be made/);
  const { who, preloaded, hits } = JSON.parse(await get(Number((await program.waitFor(/^port (\d+)/))[1])));
  assert.deepEqual([who.split(',', 2), preloaded, hits], [['60001', '60001'], true, 42]);
  assert.equal(await program.stop(), 0);
});

test('an app does not start as anyone but the user that it names', async (t) => {
  const here = openSite(t);
  const refusal = async (keys, ...limits) => {
    here.configure(keys);
    const program = new Program(t, 'setpriv', [...limits, brood, 'cluster', 'a.json'], here.settings());
    assert.equal(await program.ended, 1);
    return program.output;
  };
  assert.match(await refusal({ user: 'no-such-user' }), /cannot run as no-such-user: there is no such user/);
  assert.match(await refusal({ uid: 4294967295, gid: 1 }), /there is no such user/);
  assert.match(await refusal({ user: '' }), /the key user/);
  assert.match(await refusal({ gid: 'no-such-group' }), /the group no-such-group/);
  assert.match(await refusal({ uid: 60001 }), /give a "gid" too/);
  assert.match(
    await refusal({ user: 'nobody' }, ...(isRoot ? ['--bounding-set', '-setuid'] : [])),
    /may not change user/,
  );
  assert.match(await refusal({ gid: 60001 }, ...(isRoot ? ['--bounding-set', '-setgid'] : [])), /may not change group/);
});
