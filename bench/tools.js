'use strict';
const assert = require('node:assert/strict');
const { execFile, execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');
const timers = require('node:timers/promises');
const { promisify } = require('node:util');

const built = (name) => path.join(__dirname, '../build/release', name);
const peer = (name) => path.join(__dirname, 'peers', name);

const cached = (name) => path.join(process.env.BROOD_CACHE, name);

/** The newest release, unless $BENCH_NODE names another. */
const node = process.env.BENCH_NODE ?? cached('node-newest/bin/node');
const cores = os.availableParallelism();

const run = async (command, args, options) => (await promisify(execFile)(command, args.map(String), options)).stdout;

/** The number that a program prints. */
async function printed(command, ...args) {
  const output = await run(command, args);
  assert.ok(Number(output) > 0, `${command} printed ${output}`);
  return Number(output);
}

/** The path of a program from conda-forge, which is installed outside the checkout on first use. */
function condaProgram(name, inPackage = name) {
  const prefix = cached('csv-tools');
  const program = path.join(prefix, 'bin', name);
  const verb = fs.existsSync(prefix) ? 'install' : 'create';
  if (!fs.existsSync(program))
    execFileSync('micromamba', [verb, '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', inPackage], {
      stdio: ['ignore', 2, 2],
    });
  return program;
}

/** Runs a command with its output going to a file, and gives that, the time, and the CPU time and memory it took. */
async function timed(command, input = '') {
  const outputFile = path.join(process.env.BROOD_HOME, 'output');
  const output = fs.openSync(outputFile, 'w');
  const child = spawn(built('bench/stopwatch'), command, { stdio: ['pipe', output, 'pipe', 'pipe'] });
  child.stdin.on('error', () => {}).end(input);
  const [complaints, use, [code]] = await Promise.all([
    child.stderr.toArray(),
    child.stdio[3].take(1).toArray(),
    once(child, 'exit'),
  ]);
  assert.equal(code, 0, `${command.join(' ')}: ${complaints.join('')}`);
  const [seconds, cpu, kilobytes] = use.join('').split(' ').map(Number);
  const result = { seconds, output: fs.readFileSync(outputFile), 'CPU s': cpu, MB: kilobytes / 1000 };
  fs.closeSync(output);
  fs.rmSync(outputFile);
  return result;
}

/** The path of an npm package, which is installed outside the checkout on first use. */
function npmPackage(name) {
  const prefix = cached('peers');
  const folder = path.join(prefix, 'node_modules', name);
  if (!fs.existsSync(folder))
    execFileSync('npm', ['install', '--loglevel', 'error', '--prefix', prefix, name], { stdio: ['ignore', 2, 2] });
  return folder;
}

/** The path of Brood's own package, from its tarball, in an empty project. */
function ownPackage() {
  const project = path.join(process.env.BROOD_HOME, 'project');
  if (!fs.existsSync(project)) {
    const tarball = execFileSync(path.join(__dirname, '../tools/package.sh'), [built(''), project], {
      encoding: 'utf8',
      stdio: 'pipe',
    }).match(/.*\.tgz/)[0];
    execFileSync('npm', [
      'install',
      '--offline',
      '--no-audit',
      '--loglevel',
      'error',
      '--prefix',
      project,
      path.join(project, tarball),
    ]);
  }
  return path.join(project, 'node_modules/brood');
}

/** Measures while so many other processes compute without pause. */
async function besideBusyProcesses(count, measure) {
  const hogs = Array.from({ length: count }, () => spawn('sha256sum', ['/dev/zero']));
  try {
    return await measure();
  } finally {
    for (const hog of hogs) hog.kill();
  }
}

/** The command. Its daemon is ended with the namespace that the row runs in. */
function pm2() {
  process.env.PM2_HOME = fs.mkdtempSync(path.join(process.env.BROOD_HOME, 'pm2-'));
  return [node, path.join(npmPackage('pm2'), 'bin/pm2')];
}

const bun = () => path.join(npmPackage(`@oven/bun-linux-${process.arch === 'arm64' ? 'aarch64' : 'x64'}`), 'bin/bun');

const only = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

async function freePort() {
  const server = net.createServer().listen(0);
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function get(port, path, agent = false) {
  return new Promise((resolve, reject) => {
    const request = http.get(
      { protocol: agent.protocol, host: '127.0.0.1', port, path, agent, timeout: 5000 },
      (response) => resolve(response.toArray().then((pieces) => pieces.join(''))),
    );
    request.on('error', reject).on('timeout', () => request.destroy());
  });
}

async function until(condition) {
  for (const deadline = performance.now() + 60_000; !(await condition()); await timers.setTimeout(1))
    assert.ok(performance.now() < deadline);
}

/** Runs `commandFor(port)` with $PORT, waits until `workers` different processes have answered, and calls `use`. */
async function withServer(commandFor, { workers, env, isSecure }, use) {
  const agent = isSecure ? new https.Agent({ rejectUnauthorized: false }) : false;
  const port = await freePort();
  const [command, ...args] = commandFor(port);
  const server = spawn(command, args, {
    env: { ...process.env, ...env, PORT: port, WORKERS: workers },
    stdio: 'ignore',
  });
  const closed = once(server, 'close');
  try {
    const pids = new Set();
    for (let tries = 0; pids.size < workers; tries++) {
      assert.ok(tries < 500 && server.exitCode === null, `${command} did not come up`);
      const answers = await Promise.allSettled(Array.from({ length: 8 }, () => get(port, '/pid', agent)));
      for (const { value } of answers) if (value) pids.add(Number(value));
      await timers.setTimeout(20);
    }
    return await use({ port, pid: server.pid, pids: [...pids] });
  } finally {
    server.kill();
    await closed;
  }
}

async function wrk(url, seconds, args) {
  const report = await run('wrk', ['--threads', '1', '--duration', `${seconds}s`, '--timeout', '30s', ...args, url]);
  assert.doesNotMatch(report, /Socket errors|Non-2xx/);
  return {
    rate: Number(report.match(/Requests\/sec:\s*([\d.]+)/)[1]),
    requests: Number(report.match(/(\d+) requests in/)[1]),
  };
}

/** Warms a server up, and then gives its requests/s and the CPU time of `pids` for each. No request may fail. */
async function underLoad(url, pids, args, { warmUpSeconds = 1, seconds = 1 } = {}) {
  const cpu = () => pids.reduce((sum, pid) => sum + cpuMicroseconds(pid), 0);
  await wrk(url, warmUpSeconds, args);
  const before = cpu();
  const { rate, requests } = await wrk(url, seconds, args);
  return { value: rate, 'CPU µs each': (cpu() - before) / requests };
}

/** Of all its threads. */
const cpuMicroseconds = (pid) =>
  fs
    .readdirSync(`/proc/${pid}/task`)
    .reduce(
      (sum, task) => sum + fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8').split(' ')[0] / 1000,
      0,
    );

const residentMegabytes = (pid, field = 'VmRSS') =>
  (Number(fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(`${field}:\\s*(\\d+)`)[1]) * 1024) / 1e6;

module.exports = {
  besideBusyProcesses,
  built,
  bun,
  cached,
  condaProgram,
  cores,
  freePort,
  get,
  node,
  npmPackage,
  only,
  ownPackage,
  peer,
  pm2,
  printed,
  residentMegabytes,
  run,
  timed,
  underLoad,
  until,
  withServer,
};
