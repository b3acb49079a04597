'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { get, keepingAlive, load, serverSaying, site, until } = require('./support');

/** Release 1 serves behind `current`, and the link points to release 2. */
async function released(t, flags, fresh = serverSaying('"new"')) {
  const here = site(t, { '1/app.js': serverSaying('"old"'), '2/app.js': fresh });
  here.point('1');
  const server = await here.serve(['-w2', ...flags, 'current/app.js']);
  here.point('2');
  return { here, server, port: server.port, canary: async () => (await here.status())[0].canary };
}

async function answersTo(count, target) {
  const answers = [];
  for (let index = 0; index < count; index++) answers.push(await get(target(index)));
  return answers;
}

const shareOfNew = (answers) => answers.filter((answer) => answer === 'new').length / answers.length;
/** Over seven standard deviations, for 400 answers. */
const assertNear = (share, expected) =>
  assert.ok(Math.abs(share - expected) < 0.16, `${share} is not near ${expected}`);

for (const policy of ['request', 'reuseport']) {
  test(`a canary keeps its share until it is promoted, and no request fails, under ${policy}`, async (t) => {
    const { here, port, canary } = await released(t, ['--policy', policy]);
    const client = policy === 'request' ? keepingAlive(t, port) : port;
    const finish = load(port);
    t.after(finish);
    assert.match(
      await here.succeed('reload', '--canary', '25%'),
      /gives 25% of its traffic to a canary of .*\/2\n.*brood promote/,
    );
    assertNear(shareOfNew(await answersTo(400, () => client)), 0.25);
    await until(async () => (await canary()).fresh.mean_latency > 0 && (await canary()).old.p99_latency > 0);
    assert.match(
      await here.succeed('status'),
      /^app: canary[^]*\n {2}old +75% +\S+ +0 +0.0% +\S+ ms +\S+ ms .*\/1\n {2}canary +25% .*\/2\n/,
    );
    for (const command of [['reload'], ['reload', '--canary', '5%'], ['scale', '3'], ['upgrade']])
      assert.match(
        (await here.run(...command)).output,
        /has a canary: end that first, with `brood promote` or `brood rollback`/,
      );

    await here.succeed('promote', '--to', '75%');
    assertNear(shareOfNew(await answersTo(400, () => client)), 0.75);
    assert.match(await here.succeed('promote'), /reloaded 2 workers.*as a canary the new workers failed 0 of \d+/);
    assert.equal(shareOfNew(await answersTo(20, () => client)), 1);
    assert.match((await here.run('promote')).output, /it has no canary/);
    await here.succeed('rollback');
    assert.equal(await get(port), 'old');
    assert.deepEqual((await finish()).failures, []);
  });
}

test('a sticky client stays on one release, also when its worker dies, until the canary is rolled back', async (t) => {
  const { here, port } = await released(t, ['--policy', 'request', '--sticky', 'header:User']);
  const client = keepingAlive(t, port);
  const askUsers = () => answersTo(400, (user) => ({ ...client, headers: { user } }));
  await answersTo(40, (user) => ({ ...client, headers: { user } }));
  const old = (await here.workers()).map((worker) => worker.pid);
  await here.succeed('reload', '--canary', '50%');
  const first = await askUsers();
  assert.equal(shareOfNew(first.slice(0, 40)), 0);
  assertNear(shareOfNew(first.slice(40)), 0.5);
  process.kill(old[0], 'SIGKILL');
  assert.deepEqual(await askUsers(), first);
  assert.match(await here.succeed('rollback'), /the canary of app was called off/);
  assert.equal(shareOfNew(await askUsers()), 0);
});

test('a canary that is clearly worse ends by itself', async (t) => {
  const { here, server, port, canary } = await released(
    t,
    ['--policy', 'request'],
    "require('http').createServer((q, r) => r.writeHead(500).end()).listen(0)",
  );
  await here.succeed('reload', '--canary', '10%');
  t.after(load(port));
  await server.waitFor(/the reload failed, and the app goes on as it was: the new workers failed \d+ of/);
  assert.equal(await canary(), undefined);
  assert.deepEqual(new Set(await answersTo(30, () => port)), new Set(['old']));
  assert.match(await here.succeed('why'), /10% of its traffic[^]*the reload failed/);
});

test('a canary that cannot run is refused, and a stop ends one that does', async (t) => {
  const { here, server } = await released(t, [], 'throw new Error("no table")');
  const broken = await here.run('reload', '--canary', '10%');
  assert.equal(broken.code, 1);
  assert.match(broken.output, /did not come up[^]*no table/);
  for (const share of ['10', '0%', '100%', 'x%']) assert.equal((await here.run('reload', '--canary', share)).code, 2);
  here.point('1');
  await here.succeed('reload', '--canary', '0.5%');
  assert.equal(await server.stop(), 0);

  await here.detach('--plain', 'sleep', '600');
  const [{ pid }] = await here.workers();
  assert.match((await here.run('reload', '--canary', '10%')).output, /takes a server whose ports Brood holds/);
  assert.equal((await here.workers())[0].pid, pid);
});

test('a supervisor that is killed during a canary comes back with the old release', async (t) => {
  const here = site(t, { '1/app.js': serverSaying('"old"'), '2/app.js': serverSaying('"new"') });
  here.point('1');
  await here.detach('-w1', '--name', 'app', 'current/app.js');
  here.point('2');
  await here.succeed('reload', '--canary', '10%');
  await until(() => here.read('.brood/apps/app/app.record').includes('/2'));
  process.kill((await here.status())[0].pid, 'SIGKILL');
  await until(async () => (await here.status()).length === 0);
  await here.launch(['resurrect']);
  assert.match((await here.status())[0].release, /\/1$/);
});
