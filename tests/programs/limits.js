'use strict';
// `./dev test limits`: tries each row of docs/limits.md just below its limit and far above.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { describe, test } = require('node:test');
const timers = require('node:timers/promises');
const {
  Program,
  brood,
  build,
  get,
  npmPackage,
  request,
  root,
  serverSaying,
  site,
  startRedis,
  until,
} = require('./support');

const [KiB, MiB, GiB] = [2 ** 10, 2 ** 20, 2 ** 30];
const NEVER = 1e9;
const fixture = path.join(build, 'tests/limits');

/** Runs a shell script in a site, with caps on memory and CPU time, and with the descriptors of a default login. */
function capped(t, here, script, { memory = 6 * GiB, env } = {}) {
  const caps = [`--data=${memory}`, '--stack=1000000', '--cpu=300', '--nofile=1024:'];
  return new Program(
    t,
    'prlimit',
    [...caps, 'bash', '-c', script],
    here.settings({ env: { PATH: `${build}:${process.env.PATH}`, ...env } }),
  );
}

// An attempt takes the test and an amount, and gives "fine" or what happened instead.

/** Whatever the script prints. */
const shell = (script, options) => async (t, amount) => {
  const program = capped(t, site(t, options?.files?.(amount)), script(amount), options);
  await program.ended;
  return program.output.trim();
};

const outcomeOf = async (program) => (await program.waitFor('outcome: (.*)'))[1];
const library = (trial, env) => (t, amount) =>
  outcomeOf(capped(t, site(t), `exec ${fixture} ${trial} ${amount}`, { env }));
const supervised = (trial) => (t, amount) =>
  outcomeOf(capped(t, site(t), `exec ${brood} cluster -w1 --stuck-timeout 0 ${fixture} ${trial} ${amount}`));

const withRedis = (trial) => async (t, amount) => {
  const { url, program } = await startRedis(t);
  return library(trial, { BROOD_STORE: url, REDIS_PID: program.process.pid })(t, amount);
};

/** Serves an app, and gives `judge` the site and the port. */
const serving = (flags, source, judge) => async (t, amount) => {
  const here = site(t, { 'app.js': source(amount) });
  const server = capped(t, here, `exec ${brood} cluster ${flags} app.js`);
  const [, port] = await server.waitFor(/is listening on \S+:(\d+)/);
  return judge({ ...here, server, port: Number(port) }, amount);
};

const printing = (size) =>
  serverSaying(
    `(require('fs').writeSync(1, 'first\\n'),
      Array.from({ length: ${size / KiB} }, () => console.log('x'.repeat(1019))),
      console.log('last'))`,
  );
const zeros = (size) => `head -c ${size} /dev/zero | tr '\\0' 0`;
const scriptChain = (length) => ({
  'package.json': JSON.stringify({
    scripts: Object.fromEntries(
      Array.from({ length: length + 1 }, (_, at) => [
        at ? `s${at}` : 'start',
        at < length ? `npm run s${at + 1}` : 'node app.js',
      ]),
    ),
  }),
  'app.js': "console.log('fine'); process.kill(process.ppid)",
});

async function manyWorkers(t, count) {
  const here = site(t);
  const program = capped(t, here, `exec ${brood} cluster --plain -w ${count} sleep 1000`);
  const [line] = await program.waitFor('.+');
  return line.includes(`running with ${count} workers`) && (await here.workers()).every(({ pid }) => pid)
    ? 'fine'
    : line;
}

async function loggedLines(here) {
  await get(here.port);
  await until(async () => (await here.succeed('logs', '-n1')).includes('last'));
  return here.succeed('logs', '-n', '1000000');
}

async function rotatedLogs(here) {
  await loggedLines(here);
  await here.server.stop();
  const files = fs.readdirSync(here.cwd).filter((name) => name.startsWith('log'));
  const size = files.reduce((sum, name) => sum + fs.statSync(path.join(here.cwd, name)).size, 0);
  return files.some((name) => here.read(name).includes('first')) ? 'fine' : `${Math.ceil(size / MiB)} MiB are kept`;
}

async function stuckLog(here) {
  here.server.process.stdout.pause();
  await get(here.port);
  const [{ dropped_lines: dropped }] = await here.status();
  here.server.process.stdout.resume();
  return dropped === 0 ? 'fine' : `${dropped} dropped`;
}

async function stickyAfterPadding({ port }, size) {
  const workers = new Set();
  for (let user = 0; user < 40; user++)
    workers.add(await get({ host: '127.0.0.1', port, headers: { padding: 'x'.repeat(size), user } }));
  return workers.size > 1 ? 'fine' : 'one worker';
}

const statusAfterPadding = async ({ port }, size) =>
  (await request({ host: '127.0.0.1', port, headers: { padding: 'x'.repeat(size) } })).resume().statusCode;

const blockingUntilReleased = () => `require('http').createServer((q, r) => {
  if (q.url === '/block')
    for (console.log('blocked'); !require('fs').existsSync('release'); )
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  r.end('fine');
}).listen(0)`;

/** Sends requests while the only worker is blocked, which it is until `wait` is over or one is refused. */
async function behindBlockedWorker(here, count, wait) {
  const blocked = get(here.port, '/block');
  await here.server.waitFor(/blocked/);
  const answers = [];
  while (answers.length < count) {
    answers.push(get(here.port));
    if (answers.length % 200 === 0) await timers.setTimeout(50);
  }
  await Promise.race([...answers, wait()]);
  here.write('release', '');
  return [...new Set(await Promise.all([blocked, ...answers]))].join();
}

const untilQueued = (here, count) => async () => {
  while (!fs.existsSync(path.join(here.cwd, 'release')) && (await here.status())[0].dispatch.queued < count);
};

async function answerOfWorker({ server }, size) {
  const body = await get(Number((await server.waitFor(/:(\d+)\/metrics/))[1]), '/workers/0/');
  return body.length === size ? 'fine' : body;
}

const quickly = '-w1 --min-uptime 0 --probation 0';

async function oldWorkers(here, count) {
  const cut = [];
  for (let round = 1; round <= count; round++) {
    get(here.port).catch(() => cut.push(round));
    await here.server.waitFor('holding', round);
    here.start(['reload']);
    await until(async () => (await here.status())[0].reloads === round);
  }
  await here.server.waitFor('has reloaded', count);
  if (count > 4) await until(() => cut.length >= count - 4);
  return cut.length === 0 ? 'fine' : `${count - cut.length} are kept`;
}

async function rollbacks(here, count) {
  for (let round = 0; round < count; round++) {
    here.write('.env', `ROUND=${round}`);
    await here.succeed('reload');
  }
  let done = 0;
  while ((await here.run('rollback')).code === 0) done++;
  return done === count ? 'fine' : `${done} are kept`;
}

async function reloadsInHistory(here, count) {
  for (let round = 0; round < count; round++) await here.succeed('reload');
  const kept = JSON.parse(await here.succeed('why', '--json')).filter(({ kind }) => kind === 'reload').length;
  return kept === count ? 'fine' : `${kept} are kept`;
}

const slowReplacement = (time) => `const fs = require('fs');
  setTimeout(() => { ${serverSaying("'fine'")} }, fs.existsSync('started') ? ${time} : 0);
  fs.writeFileSync('started', '');`;

async function afterCrash(here) {
  await until(async () => (await here.status())[0].state === 'running');
  const [{ pid }] = await here.workers();
  process.kill(pid, 'SIGKILL');
  await here.server.waitFor('replacing it');
  return get(here.port).catch((error) => error.code);
}

/** The search has begun, on every thread, once it has taken more than its pipe and its look ahead hold. */
const searchThreads = (count) => `mkfifo in; brood search - --id 0 --threads ${count} <in >/dev/null 2>&1 &
  { seq 2000000; used=$(($(ls /proc/$!/task | wc -l) - 4)); } >in
  ((used == ${count})) && echo fine || echo $used threads`;

// By the first column of its row: the attempt, an amount below, one above, and what must then happen.
const sizes = {
  'Bytes comfortably queued on a stream or channel': [library('stream'), 127 * KiB, 100 * MiB, /asked to wait/],
  'Bytes queued on a stream or channel': [
    async (t, size) => (await library('stream')(t, size)).replace('asked to wait', 'fine'),
    511 * MiB,
    100 * GiB,
    /512 MiB are queued/,
  ],
  'One encoded message': [library('message'), 511 * MiB, GiB, /larger than 512 MiB/],
  'Nesting of a value': [library('nesting'), 1000, 1e7, /1000 levels/],
  "Empty slots in one message's arrays": [library('sparse'), 2 ** 24, 4e9, /16777216/],
  'Descriptors that come with no message': [library('strays'), 64, 500, /no message claims/],
  'Unread messages that a channel holds': [library('unread'), 127 * KiB, 100 * GiB, /slowed/],
  'Unread messages in a cluster, or from an awaited child': [
    library('unread-in-cluster'),
    500 * MiB,
    100 * GiB,
    /slowed/,
  ],
  '`read_all`': [library('read-all'), GiB, 100 * GiB, /more than 1073741824 bytes/],
  'A line for `Lines`': [library('line'), 256 * MiB, 100 * GiB, /longer than 268435456 bytes/],
  "A Unix socket's path": [library('path'), 108, 1000, /at most 108 bytes/],
  'Captured stdout': [library('stdout'), MiB, 100 * GiB, /passed max_buffer/],
  'Captured stderr': [library('stderr'), MiB, 8 * GiB, /earlier bytes were cut/],
  'Unread output while a child is awaited': [library('set-aside'), 64 * MiB, 8 * GiB, /bytes were dropped/],
  'Descriptors in `stdio`': [library('stdio'), 32, 1000, /at most 32/],
  'Messages comfortably unread on a port': [library('port'), 4096, 1e6, /asked to wait/],
  'Unread messages on a port': [
    async (t, count) => (await library('port')(t, count)).replace('asked to wait', 'fine'),
    2 ** 24,
    1e11,
    /16 million/,
  ],
  'Messages for a `BroadcastChannel` before its first `receive`': [
    library('broadcast'),
    2 ** 20,
    1e8,
    /came before its first receive/,
  ],
  'Queued jobs': [library('jobs'), 65_536, 1e6, /^6553\d were queued/],
  'Workers in a pool': [library('pool'), 4096, 1e9, /at most 4096/],
  Workers: [manyWorkers, 1024, 1e6, /from 1 to 1024/],
  "An app's name, in the names of its files": [
    shell(
      (size) =>
        `name=$(${zeros(size)})
        brood cluster -d --plain --name $name sleep 1000 >/dev/null
        [[ -d $BROOD_HOME/apps/$name ]] && echo fine || ls $BROOD_HOME/apps
        brood stop >/dev/null`,
    ),
    40,
    100_000,
    /^0{23}-\w{16}$/,
  ],
  "A package's scripts that call each other": [
    shell(() => 'brood cluster -w1 . 2>&1 | grep -o "fine\\|in a circle" | head -1', { files: scriptChain }),
    16,
    1e5,
    /in a circle/,
  ],
  'A line of output': [
    serving(
      '-w1',
      (size) => serverSaying(`(console.log('x'.repeat(${size})), console.log('last'))`),
      async (here, size) => {
        await get(here.port);
        await until(() => here.server.marked.endsWith('last\n'));
        const pieces = here.server.marked.split('\n').filter((line) => line.endsWith('x'));
        assert.equal(pieces.join('').length, size + pieces.length * '[0] '.length);
        return pieces.length === 1 ? 'fine' : 'split';
      },
    ),
    MiB,
    100 * MiB,
    /split/,
  ],
  'What `brood logs` can look back on': [
    serving('-w1 --log log', printing, async (here) => ((await loggedLines(here)).includes('first') ? 'fine' : 'gone')),
    63 * KiB,
    50 * MiB,
    /gone/,
  ],
  'A log with its rotated files': [
    serving('-w1 --log log', printing, rotatedLogs),
    99 * MiB,
    500 * MiB,
    /^([89]\d|100) MiB/,
  ],
  'Output that waits for a stalled reader': [serving('-w1', printing, stuckLog), 60 * MiB, 500 * MiB, /\d{6} dropped/],
  'The start of a request that `--sticky` searches': [
    serving(
      '-w2 --sticky header:user --node-args=--max-http-header-size=2000000',
      () => serverSaying('process.pid'),
      stickyAfterPadding,
    ),
    16_000,
    MiB,
    /one worker/,
  ],
  "A request's head, for `--port`": [
    serving(
      '-w1 --plain --port 0 --node-args=--max-http-header-size=2000000',
      () => serverSaying(1).replace('listen(0)', 'listen(process.env.PORT)'),
      async (here, size) => String(await statusAfterPadding(here, size)).replace('200', 'fine'),
    ),
    63 * KiB,
    MiB,
    /431/,
  ],
  'Requests that wait for a free worker': [
    serving('-w1 --policy request', blockingUntilReleased, (here, count) =>
      behindBlockedWorker(here, count, untilQueued(here, count)),
    ),
    4096,
    12_000,
    /too many requests are waiting/,
  ],
  "A worker's answer to `--health` or `/workers/N/PATH`": [
    serving('-w1 --metrics 0', (size) => serverSaying(`'x'.repeat(${size})`), answerOfWorker),
    63 * MiB,
    500 * MiB,
    /over 64 MiB/,
  ],
  'Old workers of one slot that are finishing requests': [
    serving(quickly, () => "require('http').createServer(() => console.log('holding')).listen(0)", oldWorkers),
    4,
    12,
    /^4 are kept/,
  ],
  'Releases that `brood rollback` can return to': [
    serving(`${quickly} --env-file $(touch .env; echo .env)`, () => serverSaying(1), rollbacks),
    10,
    40,
    /^10 are kept/,
  ],
  'Events of one kind in `brood why`': [
    serving(quickly, () => serverSaying(1), reloadsInHistory),
    20,
    100,
    /^20 are kept/,
  ],
  'A key or a topic': [library('key'), 500, 1e7, /longer than 500 bytes/],
  "A stored value, or a queued job's arguments or result": [library('value'), 64 * MiB, GiB, /larger than 64 MiB/],
  'A published value': [library('published'), 16 * MiB, GiB, /larger than 16 MiB/],
  'A count': [library('count'), 2 ** 53 - 1, 2 ** 62, /below 2\^53/],
  'A ttl': [
    shell(() => 'brood cluster -w1 app.js 2>&1 | grep -o "fine\\|up to 300 years" | head -1', {
      files: (years) => ({
        'app.js': `require(${JSON.stringify(npmPackage)}).store.set('key', 1, { ttl: ${years * 365 * 864e5} })
          .then(() => 'fine', String).then(console.log).then(() => process.kill(process.ppid))`,
      }),
    }),
    300,
    100_000,
    /up to 300 years/,
  ],
  "Unread answers to a Node worker's reads of keys that it has since written": [
    shell(() => 'brood cluster -w1 app.js 2>&1 | grep -o "fine\\|128 MiB of answers" | head -1', {
      files: (size) => ({
        'app.js': `const { store } = require(${JSON.stringify(npmPackage)});
      const [keys, text] = [[...Array(${size / MiB}).keys()].map(String), 'x'.repeat(${MiB})];
      (async () => { for (const key of keys) await store.set(key, text);
      await store.set('small', 1); await store.get('small');
      const calls = keys.flatMap((key) => [store.expire(key, 1e6), store.get(key), store.del(key)]);
      process.nextTick(() => require('child_process').execSync('sleep 2'));
      Promise.all(calls).then(() => 'fine', String).then(console.log).then(() => process.kill(process.ppid)) })()`,
      }),
    }),
    127 * MiB,
    250 * MiB,
    /128 MiB of answers/,
  ],
  'The store on one machine': [library('store'), 15.8 * 1000 * MiB, 1000 * GiB, /limit of 16384 MiB/],
  'Unread messages of a subscriber': [library('subscriber'), 15 * MiB, 8 * GiB, /a gap/],
  'Unsent calls of a C++ loop': [library('unsent'), 255 * MiB, 100 * GiB, /256 MiB of calls are unsent/],
  'A CSV record': [
    shell(
      (size) => `{ printf 'id,text\\n1,'; ${zeros(size)}; } | brood search - -c id --id 1 --count | sed 's/^1$/fine/'`,
      { memory: GiB },
    ),
    16 * MiB - 4,
    100 * GiB,
    /line 2 begins a record of more than 16 MiB/,
  ],
  Ids: [
    shell(
      (count) =>
        `printf 'id\\n7\\n' >file
        seq ${count} | brood search file -c id --ids - 2>&1 | tail -1 | sed 's/.* of ${count} ids not found/fine/'`,
    ),
    1e8,
    1e11,
    /more than 100 million/,
  ],
  'Threads of a search': [shell(searchThreads), 16, 1e6, /^16 threads/],
  'A line of input for `each`': [
    shell((size) => `${zeros(size)} | brood each --dry-run echo | wc -c | sed 's/^${size + 6}$/fine/'`),
    MiB,
    100 * GiB,
    /longer than 1048576 bytes/,
  ],
  'An argument of a job': [
    shell((size) => `${zeros(size)} | brood each test 2>&1 | tail -c 50; ((PIPESTATUS[2])) || echo fine`),
    128 * KiB - 1,
    MiB,
    /E2BIG/,
  ],
  'Jobs at once': [
    shell((count) => `yes 1 | head -2000 | brood each -j ${count} sleep && echo fine`),
    65_536,
    1e9,
    /from 1 to 65536/,
  ],
  "A job's output in memory": [
    shell(
      (size) => `echo ${size} | TMPDIR=/absent brood each -- head -c {} /dev/zero | wc -c | sed 's/^${size}$/fine/'`,
    ),
    128 * KiB,
    100 * GiB,
    /output to \/absent/,
  ],
  '`max_header_size`': [library('head'), 16 * KiB - 30, 100 * MiB, /431/],
  '`max_body_size`': [library('body'), 128 * MiB, 1000 * GiB, /413/],
  "A response's head": [library('response-head'), 250 * KiB, 100 * MiB, /larger than 256 KiB/],
  "A response's body": [library('response-body'), GiB, 100 * GiB, /larger than max_size/],
  Redirects: [library('redirects'), 20, 1e6, /Maximum \(20\) redirects/],
  'A WebSocket message': [library('socket-message'), 16 * MiB, 60 * MiB, /1009/],
  "What a WebSocket's peer has not read": [library('socket-backlog'), 60 * MiB, 100 * GiB, /dropped/],
};

// In milliseconds.
const times = {
  "A reader's pause before its pipe counts as unread": [library('pause'), 900, NEVER, /set aside/],
  'A port whose workers have all gone': [serving('-w1', slowReplacement, afterCrash), 13_000, NEVER, /ECONNRESET/],
  "A request's wait for a free worker": [
    serving('-w1 --policy request', blockingUntilReleased, (here, time) =>
      behindBlockedWorker(here, 1, () => timers.setTimeout(time, null, { ref: false })),
    ),
    28_000,
    NEVER,
    /no worker was free in time/,
  ],
  'The wait for Redis': [withRedis('absence'), 4500, NEVER, /no answer in 5 s/],
  "A queue's wait for Redis": [withRedis('queue'), 55_000, NEVER, /no answer in 5 s/],
  "The wait for the primary's disk, from C++": [supervised('absence'), 55_000, NEVER, /no answer in 60 s/],
  '`headers_timeout`': [library('slow-head'), 58_000, NEVER, /408/],
  '`stall_timeout`, for a body in either direction': [library('slow-body'), 58_000, NEVER, /408/],
  '`keep_alive_timeout`': [library('keep-alive'), 70_000, NEVER, /closed/],
  '`close_grace`': [library('close-grace'), 400, NEVER, /closed/],
  '`close_timeout`': [library('close'), 29_000, NEVER, /closed/],
};

function tryAll(rows) {
  for (const [name, [attempt, below, above, past]] of Object.entries(rows)) {
    test(`${name}: ${below}`, { timeout: 600_000 }, async (t) => assert.equal(await attempt(t, below), 'fine'));
    test(`${name}: ${above}`, { timeout: 600_000 }, async (t) => assert.match(await attempt(t, above), past));
  }
}

test('the manual lists these limits and no others', () => {
  const rows = fs
    .readFileSync(path.join(root, 'docs/limits.md'), 'utf8')
    .matchAll(/^\| (?!What \||Option \|)(.*?) \|/gm);
  assert.deepEqual(Array.from(rows, (row) => row[1]).sort(), Object.keys({ ...sizes, ...times }).sort());
});
describe('sizes', () => tryAll(sizes));
describe('times', { concurrency: true }, () => tryAll(times));
