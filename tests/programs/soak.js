'use strict';
// soak.js SECONDS: a cluster under load while its workers are killed, stopped, scaled and reloaded, beside a program
// that launches, runs pools and uses the store.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { test } = require('node:test');
const timers = require('node:timers/promises');
const { Program, bodyOf, build, isRunning, request, root, site, until } = require('./support');

const SECONDS = Number(process.argv[2] ?? 600);

const app = `const { store, bus } = require(${JSON.stringify(path.join(root, 'node'))});
  bus.subscribe('seen', () => {});
  require('http').createServer(async (q, r) => {
    const hits = await store.incr('hits');
    await Promise.all([store.set('visit ' + hits, { hits }, { ttl: 500 }), bus.publish('seen', hits)]);
    if (hits % 100 === 0) console.log(hits);
    r.end(String(hits));
  }).listen(0);`;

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
    t.diagnostic(`${name}, ${field}: ${Math.min(...early)} to ${Math.max(...early)}, then ${Math.min(...late)} to ${Math.max(...late)}`);
    assert.ok(Math.min(...late) <= Math.max(...early) + slack, `${name} gains ${field}`);
  }
}

test(`nothing is lost or leaked in ${SECONDS} s`, async (t) => {
  const here = site(t, { 'app.js': app });
  const server = await here.serve(['-w2', 'app.js']);
  const churn = new Program(t, path.join(build, 'tests/churn'), [], here.settings());
  const deadline = performance.now() + SECONDS * 1000;
  const kills = [];
  const failures = [];
  let served = 0;

  async function client(_, index) {
    const agent = index % 2 === 0 && new http.Agent({ keepAlive: true });
    for (let last = 0; performance.now() < deadline; await timers.setTimeout(5)) {
      const began = performance.now();
      const hits = await request({ host: '127.0.0.1', port: server.port, agent }).then(bodyOf).catch((error) => void failures.push({ began, ended: performance.now(), error }));
      if (hits === undefined) continue;
      assert.ok(Number(hits) > last, 'the counter went back');
      last = Number(hits);
      served++;
    }
    if (agent) agent.destroy();
  }

  const anyWorker = async (turn) => {
    const serving = (await here.workers()).filter((worker) => worker.state === 'serving');
    return serving[turn % serving.length]?.pid;
  };
  const upsets = [
    async (turn) => {
      const pid = await anyWorker(turn);
      const began = performance.now();
      process.kill(pid, 'SIGKILL');
      await until(() => !fs.existsSync(`/proc/${pid}`));
      await timers.setTimeout(5); // By when this process has seen its connections close.
      kills.push({ began, ended: performance.now() });
    },
    async (turn) => {
      const pid = await anyWorker(turn);
      process.kill(pid, 'SIGSTOP');
      await timers.setTimeout(300);
      process.kill(pid, 'SIGCONT');
    },
    (turn) => here.succeed('scale', String(2 + (turn % 3))),
    (turn) => here.succeed('reload', ...(turn % 8 === 3 ? ['--rolling'] : [])),
  ];
  const samples = { 'the supervisor': [], churn: [] };
  let turn = 0;
  async function upset() {
    for (; performance.now() < deadline; turn++) {
      await upsets[turn % upsets.length](turn);
      await timers.setTimeout(300);
      samples['the supervisor'].push(vitals(server.process.pid));
      samples.churn.push(vitals(churn.process.pid));
    }
  }
  await Promise.all([upset(), ...Array.from({ length: 8 }, client)]);

  const hits = Number(await bodyOf(await request(server.port))) - 1;
  assert.equal(await churn.stop(), 0, churn.output);
  t.diagnostic(`${served} requests served and ${failures.length} failed over ${turn} upsets, ${kills.length} of them kills; churn did ${churn.output.trim()}`);
  assert.deepEqual(failures.filter((failure) => !kills.some((kill) => failure.began <= kill.ended && failure.ended >= kill.began)), []);
  assert.ok(hits >= served && hits <= served + failures.length, `the counter says ${hits}`);
  for (const [name, taken] of Object.entries(samples)) assertFlat(t, name, taken);
  assert.equal(await server.stop(), 0);
});
