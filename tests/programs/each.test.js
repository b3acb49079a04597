'use strict';
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, brood, isRunning, site, until } = require('./support');

function runner(t, files) {
  const here = site(t, files);
  const each = (input, ...args) =>
    spawnSync(brood, ['each', ...args], { cwd: here.cwd, encoding: 'utf8', input, maxBuffer: 1 << 30 });
  return { here, each, exists: (name) => fs.existsSync(path.join(here.cwd, name)) };
}

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.01; done`;

test('a line is one argument, however the list was saved, and jobs cannot eat the list', (t) => {
  const { each } = runner(t, { list: '\uFEFFa b\r\n\r\n$(x);*\r\nlast' });
  assert.equal(each('', '-k', '--input', 'list', '--', 'printf', '<%s>').stdout, '<a b><$(x);*><last>');
  assert.equal(each('a\nb\0c\0', '-k0', '--shell', 'cat; printf "<%s>"').stdout, '<a\nb><c>');
  assert.equal(each("d/it's.txt\n", '--dry-run', 'mv', '-v', '{}', '{//}/{#}').stdout, "mv -v 'd/it'\\''s.txt' d/1\n");
  assert.equal(each('a\nb\n', '-k', '--tag', 'printf', '1\\n2%.0s').stdout, 'a\t1\na\t2\nb\t1\nb\t2\n');
});

test('ordinary command lines print what they do under GNU parallel', (t) => {
  const { here, each } = runner(t);
  const show = ['printf', '%s/%s/%s.'];
  for (const [input, ...args] of [
    ['', 'echo', ':::', 'a', 'b c', ''],
    ['', '--', ...show, ':::', 'a', 'b c', ':::', '1', '-2'],
    ['', '--tag', 'echo', '{2}-{1/.}', '{-1}', '{#}', 'x{.}y', ':::', 'd/a.b', 'c', ':::', '1.z', '2'],
    [':::\n', '--arg-sep', ',,', 'echo', ':::', '{}', ',,', 'a', ':::'],
    [':::\n{1}\n', '-j1', 'echo', '{%}', '{}'],
    ['a, b ,\nc,d/e.f,g\n', '--colsep', ',', ...show, '{3}', '{2/}', '{1}'],
    ['a\tb c\n', '--colsep', '\\t', ...show],
    ['a  b|c\n', '--colsep', '\\s+|\\|', ...show],
    ['a\nb c\nd\ne\nf\n', '-n', '2', ...show, '{#}', '{}'],
  ]) {
    const expected = spawnSync('parallel', ['--will-cite', '-k', '-q', ...args], {
      encoding: 'utf8',
      input,
      env: { ...process.env, PARALLEL_HOME: here.cwd },
    });
    assert.deepEqual([each(input, '-k', ...args).stdout, expected.status], [expected.stdout, 0], args.join(' '));
  }
});

test('numbers and names are places only where there are columns, and never after a $', (t) => {
  const { each } = runner(t, { 'list.csv': 'Pets\n\nName;File ID\n"Rex; Sr";"a\n""b"".txt"\n;\nTom;$(x)' });
  assert.equal(each('aa\n', 'echo', 'a{2}', '{name}').stdout, 'a{2} {name} aa\n');
  assert.match(each('', 'echo', '{1}', ':::', 'a').stderr, /\{1\} is only text/);
  assert.equal(each('a|b\n', '--colsep', '|', '--shell', 'f() { echo ${1} {1}; }; f {2}').stdout, 'b a\n');
  assert.equal(
    each('', '-k', '--csv', '--input', 'list.csv', 'printf', '<%s>', '{file_id.}', '{Name}', '{print}').stdout,
    '<a\n"b"><Rex; Sr><{print}><$(x)><Tom><{print}>',
  );
  assert.equal(each('a,b\n', '--csv', '--no-header', 'echo', '{2}').stdout, 'b\n');
  assert.equal(each('', '-k', ':::', 'a', 'b', '--', 'echo', '{}', '--').stdout, 'a --\nb --\n');
});

test('jobs that run at once have different slots', (t) => {
  const { stdout } = runner(t).each(
    '',
    '-j2',
    '--shell',
    `mkdir {%} && touch {}.begun && ${waitFor('b.begun')} && echo {%} && ${waitFor('a.begun')}; rmdir {%}`,
    ':::',
    ...'abcdef',
  );
  assert.deepEqual([stdout.length, [...new Set(stdout.trim().split('\n'))].sort()], [12, ['1', '2']]);
});

test('lines are commands only with --commands, and what cannot be done says how to write it', (t) => {
  const { each } = runner(t);
  assert.equal(each('echo {} | tr "{" x\r\n# note\necho $((1 + 1))\n', '-k', '--commands').stdout, 'x}\n2\n');
  for (const [input, args, advice] of [
    ['echo a\n', [], /--commands/],
    ['echo a\n', ['--shell', '{}'], /--commands/],
    ['', [':::', 'echo a'], /--commands/],
    ['a\n', ['echo {} | wc'], /--shell/],
    ['a\n', ['ls | wc'], /--shell/],
    ['a\n', ['echo', ':::'], /--arg-sep/],
    ['', ['echo', '::::', 'file'], /--input/],
    ['', ['echo', ':::', 'a', ':::+', 'b'], /--colsep/],
    ['', ['echo', '{3}', ':::', 'a', ':::', 'b'], /only 2 columns/],
    ['a\n', ['echo', '{= s/a/b/ =}'], /sed/],
    ['a\n', ['-I', '%', 'echo', '%'], /always \{\}/],
    ['a\n', ['--colsep', '\\d', 'echo'], /grep -E/],
    ['a\n', ['--colsep', ',', 'echo', '{2}'], /a: could not fill \{2\}/],
    ['name\na\nb\n', ['--csv', '-n2', 'echo', '{name}'], /with -n/],
    ['a|b\n1|"x\n2|y"\n', ['--csv', 'echo', '{a}'], /line 2 .*--quote none/],
    ['name\na\n', ['--csv', 'echo', '{nmae}'], /no column "nmae"/],
    ['a\tb\n1\t"x\n2\ty"\n', ['--csv', 'echo', '{a}'], /line 2 .*--quote none/],
  ]) {
    const { stdout, stderr, status } = each(input, ...args);
    assert.deepEqual([stdout, status > 0, advice.test(stderr)], ['', true, true], stderr);
  }
});

test('--resume knows each input of a job, and tells columns apart', (t) => {
  const { each } = runner(t);
  const resume = (log, ...args) => each('', '-k', '--joblog', log, '--resume', ...args).stdout;
  assert.equal(resume('one', '-n2', 'echo', ':::', ...'abc'), 'a b\nc\n');
  assert.equal(resume('one', '-n2', 'echo', ':::', ...'cdab'), 'd\n');
  assert.equal(resume('two', 'echo', ':::', 'a b', ':::', 'c'), 'a b c\n');
  assert.equal(resume('two', 'echo', ':::', 'a', 'a b', ':::', 'b c', 'c'), 'a b c\na c\na b b c\n');
});

test('jobs run side by side, output stays together, and -k keeps the order', (t) => {
  const script = `echo {} begins; if [ {} = a ]; then ${waitFor('b')}; fi; echo {} ends; touch {}`;
  assert.equal(runner(t).each('a\nb\n', '-j2', '-k', '--shell', script).stdout, 'a begins\na ends\nb begins\nb ends\n');
});

test('it starts before the input ends, and prints in the order of finishing', async (t) => {
  const { here } = runner(t);
  const program = here.start(['each', '-j2', '--shell', `if [ {} = a ]; then ${waitFor('go')}; fi; echo {}`]);
  program.process.stdin.write('a\nb\n');
  await program.waitFor(/b/);
  here.write('go', '');
  program.process.stdin.end();
  assert.deepEqual([await program.ended, program.output], [0, 'b\na\n']);
});

test('large outputs arrive whole, and so does that of a helper which outlives its job', (t) => {
  const { each } = runner(t);
  const { stdout } = each('a\nb\nc\n', '-k', '--shell', 'head -c 3000000 /dev/zero | tr "\\0" {}');
  assert.ok(stdout === ['a', 'b', 'c'].map((letter) => letter.repeat(3e6)).join(''));
  assert.equal(each('late\n', '--shell', '(while kill -0 $$ 2>/dev/null; do :; done; echo {}) &').stdout, 'late\n');
});

test('failures are listed, and only the last attempt is printed', (t) => {
  const { stdout, stderr, status } = runner(t).each(
    'flaky\nbad one\n',
    '-k',
    '--retries',
    '2',
    '--shell',
    'echo x >> {}; wc -l < {}; [ {} = flaky -a $(wc -l < {}) = 2 ]',
  );
  assert.deepEqual(
    [stdout, stderr, status],
    ['2\n3\n', "brood: 1 of 2 jobs failed:\n  'bad one': exited with code 1\n", 1],
  );
  assert.match(
    runner(t).each('a\nb\nc\n', 'no-such-program').stderr,
    /^brood: spawn no-such-program: No such file.*\n/,
  );
  assert.match(runner(t).each(`${'x'.repeat(200_000)}\nb\n`, 'echo').stderr, /1 of 2 jobs failed[^]*too long/);
});

test('--timeout ends the whole tree', async (t) => {
  const { stdout, stderr } = runner(t).each('a\n', '--timeout', '1s', '--shell', 'sleep 1000 & echo $!; wait; : {}');
  assert.match(stderr, /a: timed out/);
  assert.ok(!isRunning(Number(stdout)));
});

test('--halt soon lets running jobs finish, and --halt now ends them', (t) => {
  const soon = runner(t).each(
    'slow\nbad\nnever\n',
    '-j2',
    '--halt',
    'soon',
    '--joblog',
    'log',
    '--shell',
    '[ {} = bad ] && exit 3; until grep -q ^..number log; do sleep 0.01; done; echo {}',
  );
  assert.deepEqual([soon.stdout, soon.status], ['slow\n', 1]);
  const now = runner(t).each(
    'slow\nbad\nnever\n',
    '-j2',
    '-k',
    '--halt',
    'now',
    '--shell',
    'echo {}; [ {} = slow ] && sleep 1000',
  );
  assert.deepEqual([now.stdout, now.status], ['bad\n', 1]);
  assert.match(now.stderr, /stopped with inputs left/);
});

test('--resume reruns only failed or unfinished jobs, even after kill -9, and refuses another command', async (t) => {
  const { here, each, exists } = runner(t);
  const command = [
    '-j1',
    '--joblog',
    'log',
    '--shell',
    'echo {}; [ -e fixed ] || case {} in b) exit 1;; c) touch hung; exec sleep 1000;; esac',
  ];
  const first = here.start(['each', ...command]);
  first.process.stdin.end('a\nb\nc\nd\n');
  await until(() => exists('hung') && here.read('log').includes('"b"'));
  assert.match(each('a\n', '--resume', ...command).stderr, /another run is writing it/);
  await first.stop('SIGKILL');
  here.write('fixed', '');
  assert.match(each('a\n', ...command).stderr, /it is not empty/);
  assert.match(each('a\n', '--joblog', 'log', '--resume', 'echo').stderr, /the log of another command/);
  assert.equal(each('d\nc\nb\na\n', '--resume', ...command).stdout, 'd\nc\nb\n');
  assert.equal(each('a\nb\nc\nd\n', '--resume', ...command).stdout, '');
});

test('--resume reads a job log of version 0.1', (t) => {
  const { each } = runner(t, { log: fs.readFileSync(path.join(__dirname, 'version-1/joblog')) });
  assert.equal(
    each('a\nbad\n"é"\nnew\n', '-k', '--joblog', 'log', '--resume', '--shell', 'echo {}; [ {} != bad ]').stdout,
    'bad\nnew\n',
  );
});

test('a job whose output cannot be written is not logged as done', (t) => {
  const { here } = runner(t);
  const { stderr, status } = spawnSync('sh', ['-c', 'echo a | "$0" each --joblog log echo > /dev/full', brood], {
    cwd: here.cwd,
    encoding: 'utf8',
  });
  assert.match(stderr, /No space left/);
  assert.equal(status, 1);
  assert.doesNotMatch(here.read('log'), /"ok"/);
});

test('Ctrl-C leaves no process behind, not even one that ignores it', async (t) => {
  const { here, exists } = runner(t);
  const program = here.start([
    'each',
    '-j2',
    '--shell',
    'trap "" INT TERM; sleep 1000 & echo $$ $! > {}.tmp; mv {}.tmp {}; wait',
  ]);
  program.process.stdin.write('a\nb\nc\n');
  await until(() => exists('a') && exists('b'));
  assert.equal(await program.stop('SIGINT'), 'SIGINT');
  await until(() => !(here.read('a') + here.read('b')).trim().split(/\s/).some(isRunning));
});

test('with too few descriptors, fewer jobs run at once', (t) => {
  const { stdout, status } = spawnSync('sh', ['-c', 'ulimit -n 40; seq 100 | "$0" each -k -j 100 echo', brood], {
    cwd: site(t).cwd,
    encoding: 'utf8',
  });
  assert.deepEqual([stdout.split('\n').length, status], [101, 0]);
});

test('a terminal gets a progress bar', async (t) => {
  const terminal = new Program(t, 'script', ['-qefc', `printf '0\\n1000\\n' | ${brood} each sleep`, '/dev/null'], {
    env: { TERM: 'xterm' },
  });
  await terminal.waitFor(/\[#+ +\] +50% +1 jobs, [\d.]+\/s, \d+:\d\d left/);
});

test('--shell never makes a line a command, and finds its place past comments and in arithmetic', (t) => {
  const { each, exists } = runner(t, { boom: '#!/bin/sh\ntouch exploded' });
  const shell = (script) => each('./boom\n', '--shell', script);
  for (const script of ['true;', 'true |', 'true &&\n', 'true # note'])
    assert.match(shell(script).stderr, /write \{\} where/);
  for (const script of ['echo $(( {} ))', 'cat <<E\n{}\nE']) assert.match(shell(script).stderr, /begin with x=\{\}/);
  assert.equal(shell('echo hi\n').stdout, 'hi ./boom\n');
  assert.equal(shell("# don't\necho {} $(( ({#} << 2) + 1 ))\necho {/}#").stdout, './boom 5\nboom#\n');
  assert.equal(
    shell('p="a #b"; echo "$p{#}" ${p%% #*} {} $(( $(wc -l <{}) * 2 )) {#}>out; cat out').stdout,
    'a #b1 a ./boom 2 1\n',
  );
  assert.ok(!exists('exploded'));
});

test('with few descriptors fewer jobs run, and no output is lost', (t) => {
  const script = `ulimit -n 128; seq 150 | ${brood} each -k -j150 --shell 'head -c 200000 /dev/zero; : {}' | wc -c`;
  assert.equal(spawnSync('sh', ['-c', script], { cwd: site(t).cwd, encoding: 'utf8' }).stdout, '30000000\n');
});

test('it copes with a closed stdin, a named pipe whose writer has left, and a job that prompts', (t) => {
  const { cwd } = site(t, { list: 'a\n' });
  const shell = (script) => spawnSync('sh', ['-c', script], { cwd, encoding: 'utf8' }).stdout;
  assert.equal(shell(`${brood} each --input list echo <&- 2>&-; echo $?`), 'a\n0\n');
  assert.equal(shell(`mkfifo pipe; echo a >pipe & exec <pipe; wait; ${brood} each echo`), 'a\n');
  assert.match(
    shell(`script -qec "${brood} each --input list --shell 'cat /dev/tty; : {}'" /dev/null`),
    /No such device/,
  );
});
