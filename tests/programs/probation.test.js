'use strict';
// A reload keeps bad code out and lets good code in, judging by what clients get.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { build, get, load, policies, serverSaying, site, until } = require('./support');

const handling = (handler, more = '') =>
  `let count = 0;
  require('http').createServer((q, r) => q.resume().on('end', () => { ${handler} })).listen(0);
  ${more}`;

/** Release 1 serves behind `current`, under load, and the link points to release 2. */
async function deploying(t, old, fresh, flags, { env, onlyKeepAlive } = {}) {
  const here = site(t, { '1/app.js': old, '2/app.js': fresh });
  here.point('1');
  const server = await here.serve(['-w2', ...flags, 'current/app.js'], { env });
  const finish = load(server.port, { onlyKeepAlive });
  t.after(finish);
  here.point('2');
  return { here, server, finish };
}

// None of these passes by outlasting its probation.
const endless = ['--probation', '1h', '--ready-timeout', '9s'];
const bad = {
  'answers with a 500': [
    handling('console.error("no table"); r.writeHead(500).end()'),
    /new workers failed \d+ of \d+ requests, and the old ones 0[^]*no table/,
  ],
  'throws in its handler': [
    handling('throw new Error("no table")'),
    /failed on probation: it exited with code 1[^]*Error: no table/,
  ],
  'hangs up on its clients': [handling('q.socket.destroy()'), /new workers failed \d+/],
  'never answers': [handling(''), /left most requests unanswered for 3 s/],
  'answers only now and then': [handling('if (++count % 10 === 1) r.end()'), /left most requests unanswered/],
  'blocks its loop for ever': [
    serverSaying('"new"', 'server.on("listening", () => setTimeout(() => { for (;;); }, 200))'),
    /has a blocked loop/,
  ],
  'throws some time after it starts': [
    serverSaying('"new"', 'setTimeout(() => { throw new Error("late") }, 700)'),
    /exited with code 1[^]*Error: late/,
  ],
};
for (const [fault, [source, reason]] of Object.entries(bad)) {
  test(`code that ${fault} is refused, and the old workers go on`, async (t) => {
    const { here, server } = await deploying(t, serverSaying('"old"'), source, [...endless, '--drain-timeout', '1s']);
    const before = (await here.workers()).map((worker) => worker.pid);
    // Each client of the load waits for its answer, so a few that get none would end the traffic.
    const newcomers = setInterval(() => get(server.port).catch(() => {}), 50);
    const { code, output } = await here.run('reload').finally(() => clearInterval(newcomers));
    assert.equal(code, 1);
    assert.match(output, /the reload failed, and the app goes on as it was/);
    assert.match(output, reason);
    assert.deepEqual(
      (await here.workers()).map((worker) => worker.pid),
      before,
    );
    assert.equal(await get(server.port), 'old');
  });
}

for (const policy of policies) {
  test(`keep-alive clients move over bit by bit, and none fails, under ${policy}`, async (t) => {
    const { here, finish } = await deploying(
      t,
      serverSaying('"old"'),
      serverSaying('"new"'),
      ['--probation', '1500ms', '--policy', policy],
      { onlyKeepAlive: true },
    );
    assert.match(await here.succeed('reload'), /on probation the new workers failed 0 of \d+ requests/);
    const { answers, failures } = await finish();
    assert.deepEqual(failures, []);
    const mixed = answers.slice(answers.indexOf('new'), answers.lastIndexOf('old'));
    const newShare = (part) => part.filter((answer) => answer === 'new').length / part.length;
    assert.ok(newShare(mixed.slice(0, mixed.length / 2)) < newShare(mixed.slice(mixed.length / 2)));
  });
}

test('C++ workers are judged too', async (t) => {
  const here = site(t, { '1/app': fs.readFileSync(path.join(build, 'tests/moody_server')), '.env': 'STATUS=200' });
  const server = await here.serve(['-w2', ...endless, '--env-file', '.env', '1/app']);
  t.after(load(server.port, { onlyKeepAlive: true }));
  here.write('.env', 'STATUS=503');
  assert.match((await here.run('reload')).output, /goes on as it was: the new workers failed/);
});

const good = {
  'fails as often as the old': [handling('r.writeHead(++count % 5 ? 200 : 500).end()')],
  'mends an app that is down': [handling('r.writeHead(500).end()'), serverSaying(1)],
  'answers with a 404': [serverSaying(1), handling('r.writeHead(404).end()')],
  'warms up slowly': [
    serverSaying(1),
    handling('if (!count++) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500); r.end()'),
  ],
  'only has long polls': [handling('setTimeout(() => r.end(), 2000)')],
};
for (const [trait, [old, fresh = old]] of Object.entries(good)) {
  test(`code that ${trait} is let in`, async (t) => {
    const { here } = await deploying(t, old, fresh, ['--probation', '1s']);
    await here.succeed('reload');
  });
}

test('long polls that outlast the time to warm up are let in', async (t) => {
  const source = handling('setTimeout(() => r.end(), 4000)');
  const here = site(t, { 'app.js': source });
  const server = await here.serve(['-w1', '--probation', '2s', '--ready-timeout', '9s', 'app.js']);
  const polls = [];
  const timer = setInterval(() => polls.push(get(server.port)), 10);
  await until(() => polls.length > 0).then(() => polls[0]);
  await here.succeed('reload').finally(() => clearInterval(timer));
  await Promise.all(polls);
});

test('with no traffic a reload passes, and says so', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1) });
  await here.serve(['-w1', '--probation', '100ms', 'app.js']);
  assert.match(await here.succeed('reload'), /too little traffic to judge/);
});

test('with --rolling only the first new worker is on probation, and --force has none', async (t) => {
  const { here, server } = await deploying(t, serverSaying('"old"'), serverSaying('"new"'), endless);
  const rolling = here.run('reload', '--rolling');
  const states = async () => (await here.workers()).map((worker) => `${worker.slot} ${worker.state}`).join();
  await until(async () => (await states()) === '0 serving,0 probation,1 serving');
  assert.match(await here.succeed('rollback'), /the reload of app was called off/);
  assert.match((await rolling).output, /goes on as it was: `brood rollback` called it off/);
  await here.succeed('reload', '--force');
  assert.equal(await get(server.port), 'new');
});

test('sticky clients stay with the old workers until the probation is over', async (t) => {
  const { here, finish } = await deploying(t, serverSaying('"old"'), serverSaying('"new"'), [
    '--probation',
    '500ms',
    '--sticky',
    'ip',
  ]);
  await until(() => finish.answers.length > 0);
  assert.match(await here.succeed('reload'), /: 0 requests to the new workers/);
  assert.deepEqual((await finish()).failures, []);
});

test('losing a port fails a reload, unless its variable has changed or the reload is forced', async (t) => {
  const side = "require('net').createServer().listen('/' + process.env.BROOD_HOME + '/side')";
  const here = site(t, {
    'app.js': `${side}; require('net').createServer().listen(process.env.MAIN)`,
    '.env': 'MAIN=one',
  });
  await here.detach('-w1', '--ready-timeout', '3s', '--env-file', '.env', 'app.js');
  here.write('.env', 'MAIN=two');
  await here.succeed('reload');
  here.write('app.js', side);
  const { code, output } = await here.run('reload');
  assert.equal(code, 1);
  assert.match(output, /does not listen on \S+\/two, as the old one does.*`brood reload --force`/);
  await here.succeed('reload', '--force');
});

test('rollback goes back release by release, with its variables, and restarts stay there', async (t) => {
  const saying = (name) => serverSaying(`"${name} " + process.env.WORD`);
  const here = site(t, {
    '1/app.js': saying('one'),
    '2/app.js': saying('two'),
    '3/app.js': saying('three'),
    '.env': 'WORD=a',
  });
  here.point('1');
  const server = await here.serve(['-w1', '--env-file', '.env', 'current/app.js']);
  assert.match((await here.run('rollback')).output, /no earlier release/);
  for (const [release, word] of [
    ['2', 'b'],
    ['3', 'c'],
  ]) {
    here.point(release);
    here.write('.env', `WORD=${word}`);
    await here.succeed('reload');
  }
  for (const expected of ['two b', 'one a']) {
    assert.match(await here.succeed('rollback'), /has rolled 1 worker back to /);
    assert.equal(await get(server.port), expected);
  }
  assert.match(await here.succeed('status'), /runs +\S+\/1\n +but its link points to \S+\/3/);
  assert.match(await here.succeed('restart'), /that is the last good release/);
  assert.equal(await get(server.port), 'one a');
  await here.succeed('restart', '--force');
  assert.equal(await get(server.port), 'three c');
  assert.equal((await here.status())[0].linked_release, undefined);
});

test('a reload goes on after Ctrl-C or a hang-up, and a second one waits its turn', async (t) => {
  const gated = `const timer = setInterval(() => {
    if (require('fs').existsSync('go')) { clearInterval(timer); process.send('ready'); }
  }, 5)`;
  const here = site(t, { 'app.js': serverSaying(1, `console.log('started'); ${gated}`), go: '' });
  const server = await here.serve(['-w1', '--wait-ready', 'app.js']);
  for (const [round, signal] of ['SIGINT', 'SIGHUP'].entries()) {
    fs.rmSync(path.join(here.cwd, 'go'));
    const first = here.start(['reload']);
    await server.waitFor(/^started/, 2 + round * 2);
    const second = here.succeed('reload');
    assert.equal(await first.stop(signal), signal);
    if (signal === 'SIGINT') assert.match(first.output, /the reload goes on/);
    here.write('go', '');
    await second;
    assert.equal((await here.status())[0].reloads, 2 + round * 2);
  }
});

test('a failed reload of a job says that the files in place are what runs', async (t) => {
  const here = site(t, { 'job.js': "setInterval(() => {}, 1000); console.log('loaded')" });
  await here.start(['cluster', '--plain', '--probation', '1h', 'job.js']).waitFor(/loaded/);
  here.write(
    'job.js',
    `setInterval(() => {}, 1000);
    const fs = require('fs');
    if (!fs.existsSync('ran')) { fs.writeFileSync('ran', ''); process.exit(1); }`,
  );
  assert.match(
    (await here.run('reload')).output,
    /failed, and the app has 1 worker started again from the files that are now in place/,
  );
});
