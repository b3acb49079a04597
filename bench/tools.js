'use strict';
const assert = require('node:assert/strict');
const { execFile, execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
const path = require('node:path');
const timers = require('node:timers/promises');
const { promisify } = require('node:util');

const built = (name) => path.join(__dirname, '../build/release', name);
const peer = (name) => path.join(__dirname, 'peers', name);

/** The installed Node and the newest, by their names: "Node 20". */
const nodes = Object.fromEntries(
  [process.execPath, process.env.BROOD_NEWEST_NODE ?? process.execPath].map((binary) => [
    `Node ${execFileSync(binary, ['-p', 'parseInt(process.versions.node)'], { encoding: 'utf8' }).trim()}`,
    binary,
  ]),
);

const run = async (command, args, options) => (await promisify(execFile)(command, args, options)).stdout;

/** The number that a program prints. */
const printed = async (command, ...args) => Number(await run(command, args.map(String)));

const cached = (name) => path.join(process.env.BROOD_CACHE, name);

const isQuick = process.argv.includes('--quick');
/** An amount of work, or a tenth of it for a quick run. */
const scaled = (amount) => (isQuick ? amount / 10 : amount);

/** The path of a program from conda-forge, which is installed outside the checkout on first use. */
function condaProgram(name, inPackage = name) {
  const prefix = cached('csv-tools');
  const program = path.join(prefix, 'bin', name);
  const verb = fs.existsSync(prefix) ? 'install' : 'create';
  if (!fs.existsSync(program)) execFileSync('micromamba', [verb, '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', inPackage], { stdio: ['ignore', 2, 2] });
  return program;
}

/** Runs a command with its output going to a file, and gives that, the time, and the CPU time and memory it took. */
async function timed(command, input = '') {
  const [outputFile, useFile] = ['output', 'use'].map((name) => cached(`${name}-${process.pid}`));
  const output = fs.openSync(outputFile, 'w');
  const began = performance.now();
  const child = spawn('time', ['--format', '%U %S %M', '--output', useFile, ...command], { stdio: ['pipe', output, 'pipe'] });
  child.stdin.on('error', () => {}).end(input);
  const [complaints, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  const seconds = (performance.now() - began) / 1000;
  assert.equal(code, 0, complaints.join(''));
  const [user, system, kilobytes] = fs.readFileSync(useFile, 'utf8').split(' ').map(Number);
  const result = { seconds, output: fs.readFileSync(outputFile), 'CPU s': user + system, MB: kilobytes / 1000 };
  fs.closeSync(output);
  for (const file of [outputFile, useFile]) fs.rmSync(file);
  return result;
}

/** The path of an npm package, which is installed outside the checkout on first use. */
function npmPackage(name) {
  const prefix = cached('peers');
  const folder = path.join(prefix, 'node_modules', name);
  if (!fs.existsSync(folder)) execFileSync('npm', ['install', '--loglevel', 'error', '--prefix', prefix, name], { stdio: ['ignore', 2, 2] });
  return folder;
}

const bun = () => path.join(npmPackage(`@oven/bun-linux-${process.arch === 'arm64' ? 'aarch64' : 'x64'}`), 'bin/bun');

/** An object with the same keys and transformed values. */
const forEach = (object, transform) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, transform(value)]));

/** The highest figure among the contenders whose names start with any of the prefixes. */
const best = (figures, ...prefixes) =>
  Math.max(...Object.keys(figures).filter((who) => prefixes.some((prefix) => who.startsWith(prefix))).map((who) => figures[who]));

const least = (figures, ...prefixes) => -best(forEach(figures, (figure) => -figure), ...prefixes);

async function freePort() {
  const server = net.createServer().listen(0);
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function get(port, path) {
  return new Promise((resolve, reject) => {
    http.get({ host: '127.0.0.1', port, path, agent: false }, async (response) => resolve((await response.toArray()).join(''))).on('error', reject);
  });
}

/** Starts a server on $PORT, waits until `workers` different processes have answered, and calls `use`. */
async function withServer([command, ...args], { workers, env }, use) {
  const port = await freePort();
  const server = spawn(command, args, { env: { ...process.env, ...env, PORT: port, WORKERS: workers }, stdio: 'ignore' });
  const closed = once(server, 'close');
  try {
    const pids = new Set();
    for (let tries = 0; pids.size < workers; tries++) {
      assert.ok(tries < 500 && server.exitCode === null, `${command} did not come up`);
      const answers = await Promise.allSettled(Array.from({ length: 8 }, () => get(port, '/pid')));
      for (const { value } of answers) if (value) pids.add(Number(value));
      await timers.setTimeout(20);
    }
    return await use({ port, pid: server.pid, pids: [...pids] });
  } finally {
    server.kill();
    await closed;
  }
}

/** Loads a server for some seconds, and fails if any request did. */
async function wrk(url, seconds, args) {
  const report = await run('wrk', ['--threads', '1', '--duration', `${seconds}s`, '--timeout', '30s', ...args, url]);
  assert.doesNotMatch(report, /Socket errors|Non-2xx/);
  return { rate: Number(report.match(/Requests\/sec:\s*([\d.]+)/)[1]), requests: Number(report.match(/(\d+) requests in/)[1]) };
}

const residentMegabytes = (pid) => (Number(fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)[1]) * 1024) / 1e6;

module.exports = { best, built, bun, cached, condaProgram, forEach, freePort, get, isQuick, least, nodes, npmPackage, peer, printed, residentMegabytes, run, scaled, timed, withServer, wrk };
