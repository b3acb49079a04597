'use strict';
// An app behind a `current` link, by hand and as its systemd unit starts it.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, brood, get, npmPackage, site, until } = require('./support');

const release = (word) => ({
  [`releases/${word}/app.js`]: `const { store } = require(${JSON.stringify(npmPackage)});
    console.log('started ${word}');
    require('http').createServer(async (q, r) => {
      r.end(['${word}', process.env.WORD, await store.incr('hits')].join());
    }).listen(0);`,
  [`releases/${word}/.env`]: `WORD=${word}`,
});

function releases(t) {
  const here = site(t, { ...release('one'), ...release('two') });
  const current = path.join(here.cwd, 'current');
  const link = (target) => {
    fs.symlinkSync(`releases/${target}`, `${current}.new`);
    fs.renameSync(`${current}.new`, current);
  };
  link('one');
  const serveInside = (args, PWD = current) => {
    const settings = here.settings({ cwd: current, env: { PWD } });
    return listening(here, new Program(t, brood, ['cluster', '-w1', '--min-uptime', '20ms', ...args], settings));
  };
  return { ...here, current, link, serveInside };
}

async function listening(here, program) {
  const [, port] = await program.waitFor(/is listening on \S+:(\d+)/);
  await until(async () => (await here.status())[0].state === 'running');
  return Object.assign(program, { port: Number(port) });
}

/** With the unit's folder, variables and command line, none of which may need quoting. */
function startAsUnit(t, unit) {
  const values = (key) => [...unit.matchAll(new RegExp(`^${key}=(.*)`, 'gm'))].map((match) => match[1]);
  const [program, ...args] = values('ExecStart')[0].split(' ');
  return new Program(t, 'env', ['-i', ...values('Environment'), program, ...args], {
    cwd: values('WorkingDirectory')[0],
  });
}

test('under its unit an app keeps its store, and its code, variables, Node and log follow the link', async (t) => {
  const here = releases(t);
  for (const word of ['one', 'two']) fs.symlinkSync(process.execPath, path.join(here.cwd, 'releases', word, 'node'));
  const byHand = await here.serveInside(['--env-file', '.env', '--log', 'logs/out', '--node', './node', 'app.js']);
  assert.equal(await get(byHand.port), 'one,one,1');
  const unit = await here.succeed('systemd');
  await byHand.stop();

  const service = await listening(here, startAsUnit(t, unit));
  assert.equal(await get(service.port), 'one,one,2');
  here.link('two');
  fs.rmSync(path.join(here.cwd, 'releases/one'), { recursive: true });
  await here.succeed('reload');
  assert.equal(await get(service.port), 'two,two,3');
  assert.equal(await here.succeed('systemd'), unit);
  await service.stop();
  assert.match(here.read('releases/two/logs/out'), /started two/);
});

test('a log makes no folder in the place of a link that is away for a moment', async (t) => {
  const here = releases(t);
  await here.serveInside(['--log', 'logs/out', 'app.js']);
  fs.rmSync(here.current);
  await here.succeed('scale', '2');
  await until(() => fs.existsSync(here.current) || here.read('releases/one/logs/out').includes('now has 2 workers'));
  assert.ok(!fs.existsSync(here.current));
});

test("a store that was made under the release's own path goes with the link from then on", async (t) => {
  const here = releases(t);
  const hit = async (PWD) => {
    const server = await here.serveInside(['app.js'], PWD);
    const answer = await get(server.port);
    await server.stop();
    return answer;
  };
  assert.equal(await hit(''), 'one,,1');
  here.link('two');
  assert.equal(await hit(), 'two,,2');
  fs.rmSync(path.join(here.cwd, 'releases/one'), { recursive: true });
  assert.equal(await hit(), 'two,,3');

  assert.equal(await hit(''), 'two,,1');
  const server = await here.serveInside(['app.js']);
  await server.waitFor(/a newer store in \S+/);
  assert.equal(await get(server.port), 'two,,4');
});

test('--watch follows the link', async (t) => {
  const here = releases(t);
  const server = await here.serveInside(['--watch', 'app.js']);
  here.link('two');
  await server.waitFor(/has reloaded/);
  here.write('releases/two/app.js', release('three')['releases/three/app.js']);
  await server.waitFor(/started three/);
});

test('a unit runs in the foreground with the same store, outlasts failures, and names a real program', async (t) => {
  const here = site(t, { '-app.js': release('one')['releases/one/app.js'] });
  const copy = path.join(here.cwd, 'brood');
  fs.copyFileSync(brood, copy);
  const args = [
    'cluster',
    '-dw1',
    '--min-uptime=20ms',
    '--node-args',
    '--no-warnings',
    '--no-preload',
    '--',
    '-app.js',
    '-d',
  ];
  const starter = new Program(
    t,
    './brood',
    args,
    here.settings({ env: { BROOD_HOME: '.brood', BROOD_STORE: 'memory' } }),
  );
  assert.equal(await starter.ended, 0, starter.output);
  try {
    fs.rmSync(copy);
    fs.copyFileSync(brood, copy);
    const lines = (await here.succeed('systemd')).split('\n');
    const expected = [
      `ExecStart=${copy} cluster --workers 1 --node-args --no-warnings --min-uptime 20ms --no-preload -- -app.js -d`,
      `Environment=BROOD_HOME=${here.cwd}/.brood`,
      'Environment=BROOD_STORE=memory',
      'RestartSec=1',
      'StartLimitIntervalSec=0',
      'OOMPolicy=continue',
    ];
    for (const line of expected) assert.ok(lines.includes(line), `${line} is not in\n${lines.join('\n')}`);
  } finally {
    await here.succeed('stop');
  }
});
