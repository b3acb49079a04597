'use strict';
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { EventEmitter, once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');
const timers = require('node:timers/promises');
const { forgiveOwnStall } = require('./stalls');

const root = path.join(__dirname, '../..');
const build = process.env.BROOD_BUILD ?? path.join(root, 'build/release');
const brood = path.join(build, 'brood');
const npmPackage = path.join(build, 'node/package');
const app = (name) => path.join(__dirname, 'apps', name);

// Apps that the user runs must not be seen, nor disturbed.
process.env.BROOD_HOME = fs.mkdtempSync(path.join(os.tmpdir(), 'brood-home-'));
const folders = new Set([process.env.BROOD_HOME]);
const remove = (top) => fs.rmSync(top, { recursive: true, force: true });
process.on('exit', () => folders.forEach(remove));

/** A running program whose output can be waited for. It is killed when the test ends. */
class Program {
  #lines = '';
  #unfinished = { stdout: '', stderr: '' };
  #changes = new EventEmitter().setMaxListeners(0);
  #ended = false;

  constructor(t, command, args, { env, ...options } = {}) {
    this.process = spawn(command, args, { env: { ...process.env, ...env }, ...options });
    for (const name of ['stdout', 'stderr'])
      this.process[name].setEncoding('utf8').on('data', (text) => this.#add(name, text));
    this.ended = once(this.process, 'close').then(([code, signal]) => {
      this.#ended = true;
      this.#changes.emit('change');
      return code ?? signal;
    });
    t.after(async () => {
      this.process.kill('SIGKILL');
      await this.ended;
      assert.doesNotMatch(this.output, /Sanitizer|runtime error/);
    });
  }

  // A read can end in the middle of a line, and the other stream must not cut in there.
  #add(name, text) {
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) {
      this.#lines += this.#unfinished[name] + text.slice(0, end);
      this.#unfinished[name] = '';
    }
    this.#unfinished[name] += text.slice(end);
    this.#changes.emit('change');
  }

  /** Both streams, merged by whole lines. */
  get marked() {
    return this.#lines + this.#unfinished.stdout + this.#unfinished.stderr;
  }

  /** Without the marks that say which worker printed each line. */
  get output() {
    return this.marked.replace(/^\[\d+\] /gm, '');
  }

  matches(pattern) {
    return [...this.output.matchAll(new RegExp(pattern, 'gm'))];
  }

  /** Waits until the output has matched `count` times, and returns that match. */
  async waitFor(pattern, count = 1) {
    while (this.matches(pattern).length < count) {
      assert.ok(!this.#ended, `it ended without printing ${pattern}:\n${this.output}`);
      await once(this.#changes, 'change');
    }
    return this.matches(pattern)[count - 1];
  }

  stop(signal = 'SIGTERM') {
    this.process.kill(signal);
    return this.ended;
  }
}

const cluster = (t, args, options) => new Program(t, brood, ['cluster', ...args], options);

/** Starts `brood cluster` and waits until all of its workers listen on a TCP port. */
async function serve(t, args, options) {
  const program = cluster(t, args, options);
  const [, port] = await program.waitFor(/is listening on https?:\/\/\S+:(\d+) with/);
  return Object.assign(program, { port: Number(port) });
}

/** Resolves with the response as soon as its headers have come. Each call makes a new connection. */
function request(target, path = '/', client = http) {
  const options = typeof target === 'number' ? { host: '127.0.0.1', port: target } : target;
  return new Promise((resolve, reject) => client.get({ agent: false, path, ...options }, resolve).on('error', reject));
}

async function bodyOf(response) {
  let body = '';
  for await (const piece of response) body += piece;
  return body;
}

const get = async (...args) => bodyOf(await request(...args));

/** One request with a body, and all of its answer. */
function ask(target, method, path, body) {
  const options = typeof target === 'number' ? { host: '127.0.0.1', port: target } : target;
  return new Promise((resolve, reject) => {
    const answered = (response) => {
      const {
        statusCode: status,
        headers,
        socket: { localPort },
      } = response;
      resolve(bodyOf(response).then((text) => ({ status, headers, localPort, body: text })));
    };
    http
      .request({ agent: false, method, path, ...options }, answered)
      .on('error', reject)
      .end(body);
  });
}

/** A target whose requests all go over one connection. */
function keepingAlive(t, port) {
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  t.after(() => agent.destroy());
  return { host: '127.0.0.1', port, agent };
}

/** Asks until `count` different answers have come, and returns them sorted. */
async function distinct(count, ask) {
  const answers = new Set();
  for (let tries = 0; answers.size < count; tries++) {
    assert.ok(tries < 2000, `only these answered: ${[...answers]}`);
    if (tries > 200) await timers.setTimeout(20); // A worker may still be starting.
    answers.add(await ask());
  }
  return [...answers].sort();
}

/** For the few conditions that have no event. */
async function until(condition) {
  while (!(await condition())) await timers.setTimeout(5);
}

function isRunning(pid) {
  try {
    return !/\) [ZX]/.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** A fresh folder that holds the given files. */
function folder(t, files = {}) {
  const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'brood-test-')));
  folders.add(top);
  t.after(() => {
    try {
      remove(top);
    } catch {
      // A supervisor that is still to be killed makes its folders again, and a hook that throws would leave it running.
    }
  });
  for (const [name, contents] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(top, name)), { recursive: true });
    fs.writeFileSync(path.join(top, name), contents, { mode: 0o755 });
  }
  return top;
}

/** A folder with the given files, in which `brood` runs with a home of its own. */
function site(t, files) {
  const detached = new Set();
  t.after(async () => {
    for (const pid of [...detached].filter(isRunning)) process.kill(pid, 'SIGKILL');
    await until(() => ![...detached].some(isRunning));
  });
  const cwd = folder(t, files);
  const settings = (options) => ({ cwd, ...options, env: { BROOD_HOME: path.join(cwd, '.brood'), ...options?.env } });
  const start = (args, options) => new Program(t, brood, args, settings(options));
  const run = async (...args) => {
    const program = start(args);
    return { code: await program.ended, output: program.marked };
  };
  const succeed = async (...args) => {
    const { code, output } = await run(...args);
    assert.equal(code, 0, output);
    return output;
  };
  const status = async (...name) => JSON.parse(await succeed('status', '--json', ...name));
  /** For a command that may leave supervisors running. */
  const launch = async (args, options) => {
    const program = start(args, options);
    const code = await program.ended;
    for (const { pid } of await status()) detached.add(pid);
    return { code, output: program.marked };
  };
  return {
    cwd,
    launch,
    run,
    settings,
    start,
    status,
    succeed,
    write: (name, contents) => fs.writeFileSync(path.join(cwd, name), contents),
    /** Points the link `current` at a release's folder. */
    point(release) {
      fs.symlinkSync(release, path.join(cwd, 'next'));
      fs.renameSync(path.join(cwd, 'next'), path.join(cwd, 'current'));
    },
    read: (name) => fs.readFileSync(path.join(cwd, name), 'utf8'),
    workers: async (...name) => (await status(...name))[0].workers,
    /** Waits until it listens, and has come up. */
    async serve(args, options) {
      const server = await serve(t, ['--min-uptime', '20ms', '--probation', '0', ...args], settings(options));
      await until(async () => (await status(String(server.process.pid)))[0].state === 'running');
      return server;
    },
    detach: (...args) => launch(['cluster', '--detach', '--min-uptime', '20ms', '--probation', '0', ...args]),
  };
}

/** A site where `brood` and some of the checkout's packages are installed. */
function packageSite(t, files, packages = []) {
  const here = site(t, files);
  for (const name of ['brood', ...packages]) {
    const place = path.join(here.cwd, 'node_modules', name);
    fs.mkdirSync(path.dirname(place), { recursive: true });
    fs.symlinkSync(name === 'brood' ? npmPackage : path.join(root, 'node_modules', name), place);
  }
  /** What a program prints, once it has ended by itself with success. */
  const node = async (...args) => {
    const program = new Program(t, process.execPath, args, here.settings());
    assert.equal(await program.ended, 0, program.output);
    return program.output;
  };
  return { ...here, node };
}

/** The source of a server that answers with an expression's value. It adds no line break: tests name line numbers. */
const serverSaying = (answer, more = '') =>
  `const server = require('http').createServer((q, r) => q.resume().on('end', () => r.end(String(${answer}))))` +
  `.listen(0); ${more}`;

/** Clients that never retry: some keep their connections, and some POST on a new one each time. */
function load(port, { onlyKeepAlive = false } = {}) {
  const result = { served: 0, failures: [], answers: [] };
  let running = true;
  const post = (agent) =>
    new Promise((resolve, reject) => {
      const answered = (response) =>
        resolve(
          bodyOf(response).then((body) =>
            response.statusCode === 200 ? body : Promise.reject(new Error(response.statusCode)),
          ),
        );
      http
        .request(
          { ...(typeof port === 'number' ? { host: '127.0.0.1', port } : port), agent, method: 'POST' },
          answered,
        )
        .on('error', reject)
        .end('order');
    });
  const client = async (_, index) => {
    const agent = (onlyKeepAlive || index % 2 === 0) && new http.Agent({ keepAlive: true });
    for (let count = 0; running && count < 1_000_000; count++) {
      await post(agent)
        .then((body) => (result.served = result.answers.push(body)), forgiveOwnStall)
        .catch((error) => result.failures.push(error.message));
      await timers.setTimeout(onlyKeepAlive ? 2 : index);
    }
    if (agent) agent.destroy();
  };
  const clients = Array.from({ length: 6 }, client);
  const finish = async () => {
    running = false;
    await Promise.all(clients);
    return result;
  };
  return Object.assign(finish, { answers: result.answers });
}

/** A connection that outlives its server keeps the port from being given to anyone else. */
async function freePort(t) {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  const client = net.connect(port, '127.0.0.1');
  const [reservation] = await once(server, 'connection');
  server.close();
  t.after(() => [client, reservation].forEach((socket) => socket.destroy()));
  return port;
}

const portOf = (worker) => Number(worker.addresses[0].split(':').at(-1));

async function startRedis(t, ...options) {
  const port = await freePort(t);
  const start = async () => {
    const redis = new Program(t, 'redis-server', ['--bind', '127.0.0.1', '--port', port, '--save', '', ...options], {
      cwd: folder(t),
    });
    await redis.waitFor('Ready to accept');
    return redis;
  };
  return { url: `redis://127.0.0.1:${port}`, start, program: await start() };
}

const policies = ['reuseport', 'round-robin', 'shared', 'request'];

module.exports = {
  Program,
  app,
  ask,
  bodyOf,
  brood,
  build,
  cluster,
  distinct,
  folder,
  freePort,
  get,
  isRunning,
  keepingAlive,
  load,
  npmPackage,
  packageSite,
  policies,
  portOf,
  request,
  root,
  serve,
  serverSaying,
  site,
  startRedis,
  until,
};
