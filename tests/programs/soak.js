'use strict';
// soak.js SECONDS: a cluster under load while its workers are killed, stopped, scaled and given good and bad code,
// beside a program that launches, runs pools and uses the store.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { test } = require('node:test');
const timers = require('node:timers/promises');
const { Program, bodyOf, build, isRunning, npmPackage, site, until } = require('./support');

const SECONDS = Number(process.argv[2] ?? 600);

const app = ({
  before = '',
  after = '',
  address = '0',
} = {}) => `const { store, bus } = require(${JSON.stringify(npmPackage)});
  bus.subscribe('seen', () => {});
  const server = require('http').createServer(async (q, r) => {
    ${before}
    r.setHeader('release', require('path').basename(__dirname));
    if (q.url === '/download') r.write('begun, ');
    if (q.url !== '/') return q.resume().on('end', () => r.end('finished'));
    const hits = await store.incr('hits');
    await Promise.all([store.set('visit ' + hits, { hits }, { ttl: 500 }), bus.publish('seen', hits)]);
    if (hits % 100 === 0) console.log(hits);
    r.end(String(hits));
  }).listen(${address}, () => { ${after} });`;

/** Each lists its clients by their ports: by connection, since one that hangs or dies never reads its last requests. */
const badApp = (fault) => `${app(fault)}
  server.prependListener('connection', (socket) => {
    require('fs').appendFileSync(__dirname + '/clients', socket.remotePort + ' ');
  });`;
const badReleases = {
  failing: [{ before: 'return r.writeHead(500).end();' }, /new workers failed \d+/],
  throwing: [{ before: 'throw new Error("at once");' }, /exited with code 1/],
  blocking: [{ after: 'setTimeout(() => { for (;;); }, 200)' }, /has a blocked loop/],
  dying: [{ after: 'setTimeout(() => { throw new Error("later") }, 600)' }, /exited with code 1/],
  elsewhere: [{ address: '__dirname + "/side.sock"' }, /does not listen on/],
};

/** One request, which is never retried. */
async function visit(port, agent = false) {
  const result = { began: performance.now() };
  const notePort = (socket) =>
    socket.connecting ? socket.once('connect', () => notePort(socket)) : (result.from = socket.localPort);
  try {
    const response = await new Promise((resolve, reject) => {
      http.get({ host: '127.0.0.1', port, agent }, resolve).on('error', reject).on('socket', notePort);
    });
    const body = await bodyOf(response);
    assert.equal(response.statusCode, 200);
    return { hits: Number(body), release: response.headers.release };
  } catch (error) {
    return { ...result, ended: performance.now(), error };
  }
}

/**
 * Waits until a worker has the request, which lasts until the result is called. That gives the release and the body.
 */
async function beginLongRequest(port, url) {
  const request = http.request({
    host: '127.0.0.1',
    port,
    path: url,
    method: 'POST',
    agent: false,
    headers: { expect: '100-continue' },
  });
  const answer = once(request, 'response')
    .then(async ([response]) => `${response.headers.release}: ${await bodyOf(response)}`)
    .catch(String);
  await once(request, 'continue');
  return () => {
    request.end();
    return answer;
  };
}

function vitals(pid) {
  const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
  const children = read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  return {
    kilobytes: Number(read(`/proc/${pid}/status`).match(/RssAnon:\s*(\d+)/)[1]),
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    zombies: children.filter((child) => !isRunning(child)).length,
  };
}

/** The least of the last quarter must be no higher than the most of the second: what leaks never comes down. */
function assertFlat(t, name, samples) {
  const quarter = (number) => samples.slice((samples.length * (number - 1)) / 4, (samples.length * number) / 4);
  for (const [field, slack] of Object.entries({ kilobytes: 512, descriptors: 0, zombies: 0 })) {
    const [early, late] = [2, 4].map((number) => quarter(number).map((sample) => sample[field]));
    const range = (values) => `${Math.min(...values)} to ${Math.max(...values)}`;
    t.diagnostic(`${name}, ${field}: ${range(early)}, then ${range(late)}`);
    assert.ok(Math.min(...late) <= Math.max(...early) + slack, `${name} gains ${field}`);
  }
}

async function soak(t, policy) {
  const here = site(t, {
    'blue/app.js': app(),
    'green/app.js': app(),
    ...Object.fromEntries(Object.entries(badReleases).map(([name, [fault]]) => [`${name}/app.js`, badApp(fault)])),
  });
  let live = 'blue';
  here.point(live);
  // A third of the time to be ready is how long a blocked loop or a missing port is waited for.
  const server = await here.serve([
    '-w2',
    '--policy',
    policy,
    '--probation',
    '1s',
    '--ready-timeout',
    '9s',
    'current/app.js',
  ]);
  const churn = new Program(t, path.join(build, 'tests/churn'), [], here.settings());
  const deadline = performance.now() + SECONDS * 1000;
  const kills = [];
  const badDeploys = [];
  const failures = [];
  let isOver = false;
  let served = 0;
  let longRequests = 0;

  async function client(_, index) {
    const agent = index % 2 === 0 && new http.Agent({ keepAlive: true });
    for (let last = 0; !isOver; await timers.setTimeout(5)) {
      const result = await visit(server.port, agent);
      if (result.error) {
        failures.push(result);
        continue;
      }
      assert.ok(result.hits > last, 'the counter went back');
      last = result.hits;
      served++;
    }
    if (agent) agent.destroy();
  }

  async function assertLiveServes() {
    assert.equal((await visit(server.port)).release, live);
    served++;
  }

  async function deployGood(...flags) {
    live = live === 'blue' ? 'green' : 'blue';
    here.point(live);
    const output = await here.succeed('reload', ...flags);
    await assertLiveServes();
    return output;
  }

  // The link is left on it, so the worker that is killed next must not be replaced from there.
  async function deployBad(name, ...flags) {
    here.write(`${name}/clients`, '');
    here.point(name);
    const began = performance.now();
    const { code, output } = await here.run('reload', ...flags);
    assert.equal(code, 1, output);
    assert.match(output, /goes on as it was/);
    assert.match(output, badReleases[name][1]);
    await assertLiveServes();
    badDeploys.push({ began, ended: performance.now(), clients: here.read(`${name}/clients`).split(' ').map(Number) });
  }

  // The first reload returns only once the time for streams is over, which these outlast.
  async function deployAcrossLongRequests() {
    const first = live;
    const finishes = await Promise.all(['/upload', '/download'].map((url) => beginLongRequest(server.port, url)));
    assert.match(await deployGood(), /still draining: .* with 2 requests/);
    await deployGood();
    await deployGood();
    assert.deepEqual(await Promise.all(finishes.map((finish) => finish())), [
      `${first}: finished`,
      `${first}: begun, finished`,
    ]);
    longRequests += finishes.length;
    await until(async () => (await here.workers()).every((worker) => worker.state === 'serving'));
  }

  const anyWorker = async (round) => {
    const serving = (await here.workers()).filter((worker) => worker.state === 'serving');
    return serving[round % serving.length]?.pid;
  };
  const manner = (round) => (round % 2 === 1 ? ['--rolling'] : []);
  const badNames = Object.keys(badReleases);
  const upsets = [
    async (round) => {
      const pid = await anyWorker(round);
      const began = performance.now();
      process.kill(pid, 'SIGKILL');
      await until(() => !fs.existsSync(`/proc/${pid}`));
      await timers.setTimeout(5); // By when this process has seen its connections close.
      kills.push({ began, ended: performance.now() });
    },
    async (round) => {
      const pid = await anyWorker(round);
      process.kill(pid, 'SIGSTOP');
      await timers.setTimeout(300);
      process.kill(pid, 'SIGCONT');
    },
    (round) => here.succeed('scale', String(2 + (round % 3))),
    (round) => (round % 8 === 2 ? deployAcrossLongRequests() : deployGood(...manner(round))),
    (round) => deployBad(badNames[round % badNames.length], ...manner(round)),
  ];
  const samples = { 'the supervisor': [], churn: [] };
  let turn = 0;
  async function upset() {
    for (; performance.now() < deadline; turn++) {
      await upsets[turn % upsets.length](Math.floor(turn / upsets.length));
      await timers.setTimeout(300);
      samples['the supervisor'].push(vitals(server.process.pid));
      samples.churn.push(vitals(churn.process.pid));
    }
  }
  await Promise.all([upset().finally(() => (isOver = true)), ...Array.from({ length: 8 }, client)]);

  const hits = (await visit(server.port)).hits - 1;
  assert.equal(await churn.stop(), 0, churn.output);
  t.diagnostic(
    `${served} requests served and ${failures.length} failed over ${turn} upsets, ${kills.length} of them kills; ` +
      `churn did ${churn.output.trim()}`,
  );
  const overlaps = (one, other) => one.began <= other.ended && one.ended >= other.began;
  const metBadCode = (failure) =>
    badDeploys.some((deploy) => overlaps(failure, deploy) && deploy.clients.includes(failure.from));
  t.diagnostic(
    `${badDeploys.length} bad deploys failed ${failures.filter(metBadCode).length} requests; ` +
      `${longRequests} long requests crossed reloads`,
  );
  assert.deepEqual(
    failures.filter((failure) => !metBadCode(failure) && !kills.some((kill) => overlaps(failure, kill))),
    [],
  );
  // Each client's request may have been counted by a worker that was then killed, and have been sent again.
  const retries = policy === 'request' ? 8 * (kills.length + badDeploys.length) : 0;
  assert.ok(hits >= served && hits <= served + failures.length + retries, `the counter says ${hits}`);
  for (const [name, taken] of Object.entries(samples)) assertFlat(t, name, taken);
  assert.equal(await server.stop(), 0);
}

for (const policy of ['reuseport', 'request'])
  test(`nothing is lost or leaked in ${SECONDS} s under ${policy}`, (t) => soak(t, policy));
