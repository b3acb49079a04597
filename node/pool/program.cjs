'use strict';
// A pool's hold on one process of a C++ program. src/pool/serve_pool.cpp is the other side.
const { loadAddon } = require('../addon.cjs');
const { spawn } = require('../child_process.cjs');
const { decode, encode } = require('../store/values.cjs');
const { failure } = require('./errors.cjs');
const { JobFlag, ReportKind } = require('./thread_link.cjs');
const { now } = require('./timing.cjs');

/** @typedef {import('./thread_link.cjs').JobRecord} JobRecord */

class PoolProgram {
  /** It shares no memory with the pool. */
  link = undefined;
  #defaultName;
  #events;
  #job = { id: 0, started: 0 };

  /** @param {JobRecord} record */
  static snapshotOf(record) {
    return { message: decode(encode(record)) };
  }

  /**
   * @param {number} _id
   * @param {import('./options.cjs').Options} options
   * @param {import('./crew.cjs').WorkerEvents} events
   */
  constructor(_id, { filename, name, argv = [], env }, events) {
    this.#defaultName = name;
    this.#events = events;
    const child = (this.handle = spawn(String(filename), argv.map(String), {
      env: { ...(typeof env === 'object' ? env : process.env), BROOD_POOL_WORKER: '' },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      serialization: 'advanced',
      killTree: loadAddon() !== undefined,
    }));
    this.systemId = child.pid ?? 0;

    /** @type {Error | undefined} */
    let launchError;
    child.on('message', (message) => this.#receive(message)).on('error', (error) => (launchError ??= error));
    this.exited = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        resolve(undefined);
        events.onExit(
          launchError ??
            failure(
              `${filename} ${signal ? `was killed by ${signal}` : `exited with code ${code}`}`,
              'ERR_BROOD_WORKER_EXIT',
            ),
          false,
        );
      });
    });
    child.unref();
    child.channel?.unref();
  }

  /** @type {(record: JobRecord, transferList?: unknown) => void} */
  post([id, flags, name = this.#defaultName, , value]) {
    const args = flags & JobFlag.spreads ? value : [value].filter((only) => only !== undefined);
    this.handle.send({ name, args }, () => {}); // If it has died, its exit says how.
    this.#job = { id, started: now() };
    if (flags & JobFlag.reportsStart) this.#events.onReport([id, ReportKind.started, this.#job.started, 0, undefined]);
  }

  terminate() {
    this.handle.ref();
    this.handle.channel?.ref();
    this.handle.kill('SIGKILL');
  }

  /** @param {any} message */
  #receive(message) {
    const kind = message?.brood;
    if (!['ready', 'result', 'error'].includes(kind))
      return this.#events.onMessage(kind === 'progress' ? message.value : message);
    const { id, started } = this.#job;
    if (kind === 'ready') this.#events.onReport([0, ReportKind.ready, 0, 0, undefined]);
    else
      this.#events.onReport([
        id,
        kind === 'error' ? ReportKind.error : ReportKind.value,
        started,
        now(),
        message.error ?? message.value,
      ]);
    this.#events.onWoken();
  }
}

module.exports = { PoolProgram };
