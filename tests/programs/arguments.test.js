'use strict';
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { test } = require('node:test');
const { Program, brood, site } = require('./support');

const awkward = [
  '[a,b]',
  '[]',
  '[[x]]',
  '',
  '--',
  '++',
  '%%',
  '"a"',
  "'b'",
  '`c`',
  '\\n',
  '=',
  'a=b',
  ' ',
  '-',
  '-x',
  '--help',
  'status',
  'each',
  '\x1f',
  '\x1fa',
];

/** For `sh -c`, since Node cannot pass an argument that is not UTF-8. */
const withInvalidText = (...args) => ['-c', 'exec "$@" "$(printf "\\377\\303")"', 'sh', brood, ...args];

const run = (here, ...args) => spawnSync(brood, args, { cwd: here.cwd, encoding: 'utf8', input: 'line\n' });

test("an app's arguments arrive byte for byte", async (t) => {
  const here = site(t, {
    'app.js':
      "console.log('got', require('fs').readFileSync('/proc/self/cmdline', 'hex')); setInterval(() => {}, 1000)",
  });
  const program = new Program(t, 'sh', withInvalidText('cluster', '-w1', 'app.js', ...awkward), here.settings());
  const received = Buffer.from((await program.waitFor('got (\\w+)\n'))[1], 'hex')
    .toString('latin1')
    .split('\0');
  assert.deepEqual(received.slice(-awkward.length - 2, -1), [...awkward, '\xff\xc3']);
});

test("a job's arguments arrive byte for byte, and its program may have any name", (t) => {
  const { stdout } = spawnSync('sh', withInvalidText('each', 'printf', '%s\\0', ...awkward), {
    encoding: 'latin1',
    input: 'line\n',
  });
  assert.deepEqual(stdout.split('\0'), [...awkward, '\xff\xc3', 'line', '']);
  const here = site(t, {});
  for (const name of ['++', '[a,b]', 'status'])
    assert.equal(run(here, 'each', '--dry-run', name).stdout.replaceAll("'", ''), `${name} line\n`);
  assert.equal(run(here, 'each', '--dry-run', '--', '--', '-k').stdout, '-- -k line\n');
  assert.equal(run(here, 'each', '--dry-run', '{}', '').stdout, "line ''\n");
});

test("an option's value arrives byte for byte, however it is attached", (t) => {
  const here = site(t, {});
  for (const value of [...awkward, '{}']) {
    for (const words of [
      ['--retries', value],
      [`--retries=${value}`],
      ['-kj', value],
      ...(value ? [[`-kj${value}`]] : []),
    ]) {
      const { stderr } = run(here, 'each', ...words, 'true');
      assert.ok(stderr.includes(`cannot read '${value}'`), `${words}: ${stderr}`);
    }
  }
});

test('files, columns and ids may look like lists, commands or the end of one', (t) => {
  const here = site(t, { '++': '[a],status\n"[1,2]",{}\n1,%%\n' });
  assert.equal(run(here, 'search', '++', '-c', '[a]', '--id', '[1,2]').stdout, '[a],status\n"[1,2]",{}\n');
  assert.equal(run(here, 'search', '--output=', '++', '--column=status', '--id={}').stdout, '[a],status\n"[1,2]",{}\n');
  assert.match(run(here, 'stop', '++').stderr, /no app named \+\+:/);
  assert.match(run(here, 'why', 'a', '[b]').stderr, /not expected: \[b\] /);
});

test('no message shows the password of a URL, wherever it is put and however it is mistyped', (t) => {
  const here = site(t, { 'app.js': '', 'a.csv': 'id\n1\n' });
  const urls = [
    'redis://:secret@host',
    'AMQP://u:secret/ @secret@host',
    'redis:/:secret@host',
    'redis//secret@host',
    'u:secret@host',
    'a://:secret@b,c://:secret@d',
  ];
  const commands = (url) => [
    [url],
    ['cluster', `--stor=${url}`, 'app.js'],
    ['cluster', `--stor${url}`, 'app.js'],
    ['cluster', '--stor', url, 'app.js'],
    ['cluster', `--watch=${url}`, 'app.js'],
    ['cluster', url],
    ...['-w', '--node', '--env-file'].map((option) => ['cluster', option, url, 'app.js']),
    ['stop', url],
    ['status', 'a', url, url],
    ['search', url, '--id', '1'],
    ['search', 'a.csv', '--id', '1', '-c', url],
    ['each', url],
  ];
  for (const words of urls.flatMap(commands)) {
    const { stdout, stderr, status } = run(here, ...words);
    assert.ok(status > 0, words.join(' '));
    assert.doesNotMatch(stdout + stderr, /secret/, `${words.join(' ')}: ${stderr}`);
  }
  assert.match(run(here, 'cluster', `--stor=${urls[0]}`, 'app.js').stderr, /there is no option --stor /);
  assert.match(
    spawnSync(brood, ['each', 'false'], { encoding: 'utf8', input: urls[0] }).stderr,
    /redis:\/\/\*\*\*@host/,
  );
});
