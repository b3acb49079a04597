'use strict';
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { EventEmitter, once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const os = require('node:os');
const path = require('node:path');
const timers = require('node:timers/promises');

const root = path.join(__dirname, '../..');
const build = process.env.BROOD_BUILD ?? path.join(root, 'build/release');
const brood = path.join(build, 'brood');
const app = (name) => path.join(__dirname, 'apps', name);

/** A running program whose output can be waited for. It is killed when the test ends. */
class Program {
  output = '';
  #changes = new EventEmitter().setMaxListeners(0);
  #ended = false;

  constructor(t, command, args, { env, ...options } = {}) {
    this.process = spawn(command, args, { env: { ...process.env, ...env }, ...options });
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.output += text;
        this.#changes.emit('change');
      });
    }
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

/** Asks until `count` different answers have come, and returns them sorted. */
async function distinct(count, ask) {
  const answers = new Set();
  for (let tries = 0; answers.size < count; tries++) {
    assert.ok(tries < 2000, `only these answered: ${[...answers]}`);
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
    return !fs.readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z');
  } catch {
    return false;
  }
}

/** A fresh folder that holds the given files. */
function folder(t, files = {}) {
  const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'brood-test-')));
  t.after(() => fs.rmSync(top, { recursive: true, force: true }));
  for (const [name, contents] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(top, name)), { recursive: true });
    fs.writeFileSync(path.join(top, name), contents, { mode: 0o755 });
  }
  return top;
}

const policies = ['reuseport', 'round-robin', 'shared'];

module.exports = { Program, app, bodyOf, brood, build, cluster, distinct, folder, get, isRunning, policies, request, root, serve, until };
