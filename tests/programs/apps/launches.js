'use strict';
// launches.js MODULE: prints what happens in many uses of a `child_process`, for comparing two of them.
const { AsyncLocalStorage } = require('node:async_hooks');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { inspect, promisify } = require('node:util');

const cp = require(process.argv[2]);

const plain = (value) =>
  value instanceof Error ? { name: value.name, message: value.message, ...value, pid: typeof value.pid } : value;

/** All that a child does, until it closes. */
async function story(child, act = () => {}) {
  const events = [];
  for (const name of ['spawn', 'error', 'exit', 'close'])
    child.on(name, (...args) => events.push([name, ...args.map(plain)]));
  const outputs = (child.stdio ?? []).slice(1).map((stream) => stream?.toArray().then((pieces) => pieces.join('')));
  const closed = new Promise((resolve) => child.on('close', resolve));
  const acted = await act(child);
  await closed;
  const { exitCode, signalCode, killed, connected, spawnfile, spawnargs } = child;
  return [
    events,
    await Promise.all(outputs),
    acted,
    typeof child.pid,
    exitCode,
    signalCode,
    killed,
    connected,
    spawnfile,
    spawnargs,
    child.kill(),
    Object.keys(child),
  ];
}

const sh = (script, options) => cp.spawn('sh', ['-c', script], options);
const called = (start) => new Promise((resolve) => start((...args) => resolve(args.map(plain))));
const sync = (...args) => {
  const result = cp.spawnSync(...args);
  return { ...result, error: plain(result.error), pid: result.pid > 0 };
};

const cases = {
  real: () =>
    story(sh('echo out; echo err >&2; exit 3'), (child) => child instanceof require('node:child_process').ChildProcess),
  input: () => story(cp.spawn('cat'), ({ stdin }) => void stdin.end('é'.repeat(20))),
  absent: () => story(cp.spawn('no-such-program', ['word']), ({ stdin }) => void stdin.on('error', () => {})),
  notExecutable: () => story(cp.spawn('/etc/passwd')),
  badCwd: () => story(cp.spawn('true', { cwd: '/no/such' })),
  notFolder: () => cp.spawn('true', { cwd: '/etc/passwd' }),
  tooLong: () => cp.spawn('true', ['x'.repeat(200_000)]),
  badArguments: () =>
    Promise.allSettled(
      [[''], ['a\0b'], ['true', 'word'], ['true', { stdio: 'loud' }], ['true', { uid: 'me' }]].map(async (args) =>
        cp.spawn(...args),
      ),
    ).then((all) => all.map(({ reason }) => plain(reason))),
  badDescriptor: () => cp.spawn('true', { stdio: [0, 1, 999] }),
  options: () =>
    story(
      cp.spawn('sh', ['-c', 'pwd; env | sort; tr "\\0" " " </proc/$$/cmdline | cut -c1-5'], {
        cwd: new URL('file:///usr'),
        env: { A: 1, 'b c': 'd=e', U: undefined },
        argv0: 'other',
      }),
    ),
  ownPath: () => story(cp.spawn('script', { env: { PATH: `/no/such::${process.cwd()}/bin` } })),
  shell: () => story(cp.spawn('echo $0', { shell: '/bin/bash' })),
  detached: () => story(sh('test $$ = $(cut -d " " -f 6 /proc/$$/stat) && echo leads', { detached: true })),
  identity: () => story(cp.spawn('id', { uid: 1, gid: 2, cwd: '/' })),
  signals: () => story(cp.spawn('grep', ['^Sig[BI]', '/proc/self/status'])),
  descriptors: () =>
    story(
      sh('echo three >&3; readlink /proc/$$/fd/0; for n in 4 5 6; do test -e /proc/$$/fd/$n; echo $?; done', {
        stdio: ['ignore', 'overlapped', 'inherit', 'pipe', 'ignore', 2],
      }),
    ),
  killed: () => story(cp.spawn('sleep', ['99']), (child) => [child.kill(0), child.kill('SIGINT')]),
  aborts: () => story(sh('ulimit -c 0; kill -ABRT $$')),
  realTimeSignal: () => story(sh('kill -40 $$')),
  timeout: () => story(cp.spawn('sleep', ['99'], { timeout: 10, killSignal: 'SIGKILL' })),
  signal: () => story(cp.spawn('sleep', ['99'], { signal: AbortSignal.abort('why') })),
  outlived: () => story(sh('exec 9<&0; (cat <&9; echo late) &')),
  async chained() {
    const first = sh('read line; echo $line');
    return story(
      cp.spawn('tr', ['a', 'b'], { stdio: [first.stdout, 'pipe', 'pipe'] }),
      () => void first.stdin.end('aa\n'),
    );
  },
  async file() {
    await story(sh('echo kept', { stdio: ['ignore', fs.openSync('file', 'w'), 'ignore'] }));
    return fs.readFileSync('file', 'utf8');
  },
  async context() {
    const storage = new AsyncLocalStorage();
    return new Promise((resolve) =>
      storage.run('mine', () => cp.spawn('true').on('exit', () => resolve(storage.getStore()))),
    );
  },
  async uncaught() {
    cp.spawn('true', { stdio: 'ignore' }).on('exit', () => {
      throw new Error('from a listener');
    });
    return plain((await once(process, 'uncaughtException'))[0]);
  },
  fork: () =>
    story(cp.fork('echo.js', ['word'], { serialization: 'advanced', silent: true }), async (child) => {
      const server = net.createServer().listen(0, '127.0.0.1');
      await once(server, 'listening');
      child.send(new Map([[1, 2n]]), server, () => server.close());
      const [message] = await once(child, 'message');
      child.kill();
      return message;
    }),
  exec: () => called((done) => cp.exec('echo out; exit 2', { encoding: 'buffer' }, done)),
  execFile: () => called((done) => cp.execFile('no-such-program', done)),
  maxBuffer: () => called((done) => cp.exec('printf 1234567890; exec sleep 99', { maxBuffer: 4 }, done)),
  async promisified() {
    const failing = promisify(cp.execFile)('sh', ['-c', 'echo no >&2; false']);
    return [
      failing.child.spawnfile,
      await failing.catch(plain),
      await promisify(cp.exec)('echo yes'),
      cp.exec.name,
      cp.spawn.length,
    ];
  },
  sync: () => [
    sync('sh', ['-c', 'cat; echo 3 >&3; exit 4'], {
      input: new Uint16Array([0x6261, 0x6463]).subarray(1),
      stdio: ['pipe', 'pipe', 'ignore', 'pipe'],
      encoding: 'utf8',
    }),
    sync('no-such-program'),
    sync('pwd', { cwd: Buffer.from('/usr') }),
    sync('sh', ['-c', 'cat; echo back >&0']),
    sync('true', { cwd: '/etc/passwd' }),
    sync('cat', { stdio: 'ignore' }),
    sync('sleep', ['99'], { timeout: 10 }),
    sync('sh', ['-c', 'printf 1234567890; exec sleep 99'], { maxBuffer: 4, killSignal: 'SIGUSR2' }),
    sync('sh', ['-c', 'exec <&-'], { input: 'x'.repeat(5e6) }),
    sync('cat', { input: 'x'.repeat(5e6), maxBuffer: Infinity }).stdout.length,
    cp.execSync('echo $A', { env: { A: 'b' } }),
  ],
  syncFailure: () => cp.execFileSync('sh', ['-c', 'echo no >&2; exit 5'], { stdio: 'pipe', encoding: 'utf8' }),
  async shortage() {
    const held = [];
    try {
      for (;;) held.push(fs.openSync('/dev/null'));
    } catch {
      const child = cp.spawn('true');
      const result = sync('true').error;
      held.forEach((fd) => fs.closeSync(fd));
      return [result, await story(child)];
    }
  },
};

async function main() {
  for (const [name, run] of Object.entries(cases))
    console.log(name, inspect(await (async () => run())().catch(plain), { depth: 9 }));
  const left = cp.spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'] });
  left.unref();
  left.stdin.unref();
}

main();
