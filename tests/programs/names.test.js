'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { brood, get, serverSaying, site } = require('./support');

// The folders are where these apps' stores are, so they must never change.
const names = {
  '商店 api': '商店-api',
  'a "b": 5% \\ $x/..': 'a--b---5-----x-..',
  ['商店'.repeat(10)]: '商店商店商店商\uFFFD-5f6e7bf26a6a2f09',
};
for (const [name, folder] of Object.entries(names)) {
  test(`every command knows an app as ${name}`, async (t) => {
    const here = site(t, { 'app.js': serverSaying(1) });
    const { code, output } = await here.detach('-w1', '--name', name, '--metrics', '0', 'app.js');
    assert.ok(code === 0 && output.includes(`${name} is listening`), output);
    const [status] = await here.status(name);
    assert.equal(status.name, name);
    assert.deepEqual(fs.readdirSync(path.join(here.cwd, '.brood/apps')), [folder]);
    for (const command of [['status'], ['reload'], ['restart'], ['scale', '2'], ['logs']]) {
      assert.ok((await here.succeed(command[0], name, ...command.slice(1))).includes(name), command[0]);
    }
    assert.ok((await here.succeed('systemd', name)).includes(`Description=${name.replace('%', '%%')}\n`));
    assert.ok(
      (await get(Number(new URL(status.metrics).port), '/metrics')).includes(
        `brood_reloads_total{app=${JSON.stringify(name)}} 2\n`,
      ),
    );
    assert.ok((await here.run('stop', 'other')).output.includes(`these are running: ${name}`));
    assert.ok((await here.run('cluster', '--name', name, 'app.js')).output.includes(`\`brood stop '${name}'\``));

    // What bash would put on the command line must read back as the name.
    const script = `source <("$0" completion bash)
      COMP_WORDS=(brood stop "$1"); COMP_CWORD=2
      _brood; eval "printf '<%s>' \${COMPREPLY[*]}"`;
    const env = { ...here.settings().env, PATH: `${path.dirname(brood)}:${process.env.PATH}` };
    assert.equal(
      execFileSync('bash', ['--norc', '-c', script, brood, name[0]], { env, encoding: 'utf8' }),
      `<${name}>`,
    );
    assert.equal(await here.succeed('stop', name), `${name} has stopped\n`);
  });
}

test('an app is found by the name of its files too, and by no name that is all punctuation', async (t) => {
  const here = site(t, { 'app.js': serverSaying(1), 'my shop.js': serverSaying(1) });
  for (const args of [['app.js'], ['my shop.js'], ['--name', 'a\nb c', 'app.js']]) await here.detach('-w1', ...args);
  assert.deepEqual(
    (await here.status()).map((app) => app.name),
    ['a-b c', 'app', 'my-shop'],
  );
  assert.equal((await here.status('my shop'))[0].name, 'my-shop');
  assert.equal((await here.status('a-b-c'))[0].name, 'a-b c');
  assert.equal((await here.run('stop', '??')).code, 1);
});
