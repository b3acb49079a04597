'use strict';
// Shortages, silent peers and other users. The sanitizers cannot run under such caps.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { test } = require('node:test');
const { Program, brood, build, folder, get, npmPackage, site, startRedis } = require('./support');

const isRoot = process.getuid() === 0;
const user = (id) => (isRoot ? { uid: id, gid: id } : {});

/** A folder with copies of the programs, since the checkout may be closed to a user who is not root. */
function commonGround(t, ...programs) {
  const cwd = folder(t);
  fs.chmodSync(cwd, 0o777);
  for (const program of programs) fs.copyFileSync(program, path.join(cwd, path.basename(program)));
  return { cwd, env: { BROOD_HOME: path.join(cwd, 'home'), PATH: '/usr/bin:/bin', PORT: '0' }, ...user(60001) };
}

const failing = {
  descriptors: ['launch', 'worker', 'listen', 'store'],
  processes: ['launch', 'worker', 'pool', 'store'],
  memory: ['launch', 'pool', 'store'],
};
for (const [shortage, calls] of Object.entries(failing)) {
  test(`running out of ${shortage} gives an error, and then all works again`, async (t) => {
    const program = new Program(t, './shortage', [shortage], commonGround(t, path.join(build, 'tests/shortage')));
    assert.equal(await program.ended, 0, program.output);
    for (const call of calls) assert.match(program.output, new RegExp(`^during ${call}: (?!works)`, 'm'));
    assert.equal(program.matches('^after \\w+: works').length, 5, program.output);
  });
}

test('a full disk fails writes to the store, loses none that it acknowledged, and passes', async (t) => {
  const here = site(t, {
    'disk/.keep': '',
    'app.js': `const { store } = require(${JSON.stringify(npmPackage)});
      const fs = require('fs');
      (async () => {
        await store.set('first', 1);
        fs.writeFileSync('disk/ballast', Buffer.alloc(8e6));
        const kept = [];
        let refusal;
        for (let round = 0; !refusal; round++) {
          const keys = Array.from({ length: 50 }, (_, index) => round + ' ' + index);
          await Promise.all(keys.map((key) =>
            store.set(key, key.repeat(100)).then(() => kept.push(key), (error) => (refusal = error))));
        }
        fs.rmSync('disk/ballast');
        await store.set('last', 1);
        const values = await Promise.all(kept.map(store.get));
        const isWhole = kept.length > 0 && values.every((value, index) => value === kept[index].repeat(100));
        console.log('refused:', refusal.message, 'kept:', isWhole);
      })();`,
  });
  const script = 'mount -t tmpfs -o size=13m none disk && BROOD_HOME=$PWD/disk/home exec "$@"';
  const program = new Program(
    t,
    'unshare',
    ['--map-root-user', '--mount', 'sh', '-c', script, 'sh', brood, 'cluster', '-w1', 'app.js'],
    { cwd: here.cwd },
  );
  assert.match((await program.waitFor('refused: .*'))[0], /(No space left|Input\/output).* kept: true/);
});

test("a host's silent address does not hold up its next", async (t) => {
  const { port } = new URL((await startRedis(t, '--bind', '127.0.0.2')).url);
  const stalled = `require('net').createServer().listen(${port}, '127.0.0.1', 1, () => {
    console.log('stalled');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  })`;
  await new Program(t, 'node', ['-e', stalled]).waitFor('stalled');
  // Once its queue is full, it ignores new clients.
  for (let count = 0; count < 2; count++)
    await new Promise((resolve) =>
      net
        .connect(port, '127.0.0.1', resolve)
        .on('error', () => {})
        .unref(),
    );
  const cwd = folder(t, { hosts: '127.0.0.1 twofold\n127.0.0.2 twofold\n', 'host.conf': 'multi on\n' });
  const script = `mount --bind hosts /etc/hosts && exec ${build}/tests/store_user add 1`;
  const env = { BROOD_STORE: `redis://twofold:${port}`, RESOLV_HOST_CONF: `${cwd}/host.conf` };
  const program = new Program(t, 'unshare', ['--map-root-user', '--mount', 'sh', '-c', script], { cwd, env });
  assert.deepEqual([await program.ended, program.output], [0, '1\n']);
});

test('all works for a user who is not root, and is closed to another', async (t) => {
  const ground = commonGround(
    t,
    brood,
    path.join(build, 'examples/hello_cluster'),
    path.join(build, 'tests/store_user'),
  );
  const outcome = async (command, args, more) => {
    const program = new Program(t, command, args, { ...ground, ...more });
    return { code: await program.ended, output: program.output };
  };
  const server = new Program(t, './brood', ['cluster', '-w2', '--min-uptime', '20ms', './hello_cluster'], ground);
  const [, port] = await server.waitFor(/:(\d+) with/);
  assert.equal((await outcome('./brood', ['reload'])).code, 0);
  assert.equal(await get(Number(port)), 'hello\n');
  assert.deepEqual(await outcome('./store_user', ['add', '2']), { code: 0, output: '2\n' });

  const home = ground.env.BROOD_HOME;
  fs.chmodSync(home, 0o755);
  const [store] = fs.readdirSync(path.join(home, 'apps'));
  for (const part of ['run', `apps/${store}`]) assert.equal(fs.statSync(path.join(home, part)).mode & 0o077, 0);
  if (!isRoot) return; // Only root can be someone else; the modes above are what keeps them out.
  assert.match(
    (await outcome('socat', ['-', `UNIX:${home}/run/hello_cluster.sock`], user(60002))).output,
    /Permission denied/,
  );
  assert.match(
    (await outcome('cat', [`${home}/apps/${store}/store/data.mdb`], user(60002))).output,
    /Permission denied/,
  );
  assert.match((await outcome('./brood', ['stop'], user(60002))).output, /not private to this user/);
  assert.equal(await server.stop(), 0);
});
