'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { Worker } = require('node:worker_threads');
const { Program, app, isRunning, npmPackage, packageSite, until } = require('./support');

const launcher = `${npmPackage}/child_process.cjs`;
const cp = require(launcher);

const pidsIn = (text) => String(text).match(/\d+/g).map(Number);
const gone = (pids) => until(() => !pids.some(isRunning));

test("every call does what Node's own does, with the addon and without it", async (t) => {
  const here = packageSite(t, {
    'bin/script': 'echo with no first line',
    'echo.js': "process.on('message', (value, server) => process.send([value, server.listening, process.argv[2]]))",
  });
  const outputOf = async (...args) => {
    const program = new Program(
      t,
      'sh',
      ['-c', 'ulimit -n 256 && exec "$@"', 'sh', process.execPath, ...args],
      here.settings(),
    );
    assert.equal(await program.ended, 0, program.output);
    return program.output;
  };
  const expected = await outputOf(app('launches.js'), 'node:child_process');
  assert.match(expected, /^shortage/m);
  assert.equal(await outputOf(app('launches.js'), launcher), expected);
  assert.match(
    await outputOf(
      '--no-addons',
      '-p',
      `const cp = require('brood/child_process');
      try { cp.spawn('true', { killTree: true }) } catch ({ message }) { cp.execSync('echo ran') + message }`,
    ),
    /^ran\nbrood: killTree needs the addon/,
  );
});

test("a launch does not copy the parent, and Node's own module is left as it was", async () => {
  const ballast = Buffer.alloc(64 << 20, 1);
  // After a fork, each page that the parent writes to faults once more.
  const faultsAfter = async (launch) => {
    ballast.fill(2);
    await launch();
    const before = process.resourceUsage().minorPageFault;
    ballast.fill(3);
    return process.resourceUsage().minorPageFault - before;
  };
  const leastAfter = async (launch) =>
    Math.min(await faultsAfter(launch), await faultsAfter(launch), await faultsAfter(launch));
  for (const launch of [
    (own) => once(own.spawn('true'), 'close'),
    (own) => promisify(own.exec)('true'),
    (own) => own.execSync('true'),
  ]) {
    assert.ok(
      (await leastAfter(() => launch(cp))) * 4 < (await leastAfter(() => launch(require('node:child_process')))),
    );
  }
});

test('a child that has closed is not kept in memory', async (t) => {
  const source = `const children = [];
    const launch = () =>
      new Promise((resolve) => children.push(new WeakRef(require('brood/child_process').exec('true', resolve))));
    (async () => {
      for (let count = 0; count < 20; count++) await launch();
      for (let round = 0; round < 3; round++) await new Promise(setImmediate).then(() => gc());
      console.log(children.filter((child) => child.deref()).length < 3);
    })();`;
  assert.equal(
    await packageSite(t, { 'app.js': source }).node('--expose-gc', '--pending-deprecation', 'app.js'),
    'true\n',
  );
});

test('killTree ends every descendant, and leaves no descriptor open', async () => {
  const tree = 'sleep 600 & echo $!; setsid sleep 600 & echo $! $$ end; wait';
  await once(cp.spawn('true'), 'close');
  const descriptors = fs.readdirSync('/proc/self/fd').length;
  const child = cp.spawn('sh', ['-c', tree], { killTree: true });
  let output = '';
  child.stdout.on('data', (text) => (output += text).includes('end') && child.kill());
  assert.deepEqual(await once(child, 'close'), [null, 'SIGTERM']);
  await gone(pidsIn(output));

  const { stdout } = await promisify(cp.exec)(tree.replace('end', '; printf "%99s"'), {
    killTree: true,
    maxBuffer: 50,
  }).catch((error) => error);
  await gone(pidsIn(stdout));
  // What is left when it exits by itself is asked to end, and then killed.
  await gone(pidsIn((await promisify(cp.exec)('trap "" TERM; sleep 600 & echo $!', { killTree: true })).stdout));
  await gone(pidsIn(cp.execSync('sleep 600 & echo $!', { killTree: true })));
  assert.equal(fs.readdirSync('/proc/self/fd').length, descriptors);
});

test('dieWithParent ties a child to the process, and not to the thread that started it', async (t) => {
  const here = packageSite(t, {
    'app.js': `const { Worker, isMainThread, parentPort } = require('worker_threads');
      const { spawn } = require('brood/child_process');
      const stdio = ['ignore', 1, 'ignore'];
      if (isMainThread) {
        const thread = new Worker(__filename).on('message', () => thread.terminate().then(() => console.log('ended')));
        setInterval(() => {}, 1000);
      } else {
        spawn('sh', ['-c', 'echo pid $$; exec sleep 99'], { stdio, dieWithParent: true });
        spawn('sh', ['-c', 'sleep 600 & echo pid $!; wait'], { stdio, killTree: true });
        parentPort.postMessage('');
      }`,
  });
  const parent = new Program(t, process.execPath, ['app.js'], here.settings());
  await Promise.all([parent.waitFor('pid', 2), parent.waitFor('ended')]);
  assert.ok(pidsIn(parent.output).every(isRunning));
  await parent.stop('SIGKILL');
  await gone(pidsIn(parent.output));
});

test("launching leaves libuv's list of handles whole", async () => {
  const child = cp.spawn('cat');
  await new Promise(setImmediate);
  await new Promise(setImmediate);
  const handles = process.report.getReport().libuv;
  child.stdin.end();
  await once(child, 'close');
  assert.equal(handles.filter(({ type }) => type === 'poll').length, 1);
});

test('threads that are ended while they launch take nothing down with them', async () => {
  const source = `const { execFile } = require(${JSON.stringify(launcher)});
    let count = 0;
    const again = () => {
      if (++count === 20) require('worker_threads').parentPort.postMessage('');
      execFile('true', again);
    };
    for (let lane = 0; lane < 4; lane++) again();`;
  for (let round = 0; round < 5; round++) {
    const thread = new Worker(source, { eval: true });
    await once(thread, 'message');
    assert.equal(await thread.terminate(), 1);
  }
});
