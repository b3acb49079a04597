'use strict';
// The main script of a pool's thread.
const os = require('node:os');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { parentPort } = require('node:worker_threads');
const { packError } = require('./errors.cjs');
const { knownHandler, loadHandler } = require('./handlers.cjs');
const { JobRingReader } = require('./job_ring.cjs');
const { isMoved, transferListOf, valueSymbol } = require('./move.cjs');
const { JobFlag, ReportKind, ThreadEnd, ThreadState } = require('./thread_link.cjs');
const { SpinPolicy, now } = require('./timing.cjs');

/**
 * @typedef {import('./thread_link.cjs').JobRecord} JobRecord
 * @typedef {{id: number, jobs: SharedArrayBuffer, link: SharedArrayBuffer, port:
 * import('node:worker_threads').MessagePort,
 *   filename: string | null, name: string, concurrency: number, niceIncrement: number}} Setup
 */

/** The longest that jobs, or waiting for one, keep this thread's timers and sockets from their turn. */
const TURN = 1;

const { stdout, stderr } = process;

/** @param {NodeJS.WriteStream} stream */
const flushed = (stream) => new Promise((resolve) => stream.write('', resolve));

class JobRunner {
  #setup;
  #ring;
  #link;
  #spinPolicy = new SpinPolicy();
  #running = 0;
  #isWorking = false;
  #turnEnd = 0;
  #lastEnd = 0;

  /** @param {Setup} setup */
  constructor(setup) {
    this.#setup = setup;
    this.#ring = new JobRingReader(setup.jobs, setup.id);
    this.#link = new ThreadEnd(setup.link, setup.port, () => this.#work());
    this.#link.report([0, ReportKind.ready, 0, 0, undefined]);
    this.#work();
  }

  async #work() {
    if (this.#isWorking) return;
    this.#isWorking = true;
    this.#link.setState(ThreadState.awake);
    while (this.#running < this.#setup.concurrency) {
      if (this.#lastEnd > this.#turnEnd) {
        await nextTurn();
        this.#turnEnd = now() + TURN;
      }
      const job = this.#take();
      if (job)
        await this.#start(job); // What a job leaves in the microtask queue runs before the next.
      else if (!this.#awaitJob()) break;
    }
    this.#isWorking = false;
  }

  // The ring is looked at first, so that a halt or a posted job that came before its job is seen too.
  /** @returns {JobRecord | undefined} */
  #take() {
    const next = this.#ring.next();
    if (this.#link.isHalted) return undefined;
    if (this.#link.hasPostedJob) return this.#link.takePostedJob();
    return next < 0 ? undefined : this.#ring.claim(next);
  }

  #hasJob = () => (this.#ring.next() >= 0 || this.#link.hasPostedJob) && !this.#link.isHalted;

  /** False if it has gone to sleep instead. */
  #awaitJob() {
    if (this.#hasJob()) return true;
    if (this.#running === 0) {
      if (this.#spinPolicy.spin(this.#hasJob)) return true;
      this.#link.setState(ThreadState.napping);
      if (!this.#hasJob()) this.#link.nap(TURN);
    }
    this.#link.setState(ThreadState.asleep);
    if (!this.#hasJob()) return false;
    this.#link.setState(ThreadState.awake);
    return true;
  }

  /** @param {JobRecord} job */
  #start([id, flags, name = this.#setup.name, filename = String(this.#setup.filename), value]) {
    const started = now();
    if (flags & JobFlag.reportsStart) this.#link.report([id, ReportKind.started, started, 0, undefined]);
    try {
      const args = flags & JobFlag.spreads ? value : [value];
      const handler = knownHandler(filename, name);
      const result = handler
        ? handler(...args)
        : loadHandler(filename, name, (flags & JobFlag.isSource) !== 0).then((loaded) => loaded(...args));
      if (typeof result?.then === 'function' || stdout.writableLength + stderr.writableLength > 0)
        this.#finishLater(id, started, result);
      else this.#finish(id, ReportKind.value, started, result);
    } catch (error) {
      this.#finishLater(id, started, Promise.reject(error));
    }
  }

  /** @param {number} id @param {number} started @param {unknown} result */
  async #finishLater(id, started, result) {
    this.#running++;
    /** @type {number} */
    let kind = ReportKind.value;
    try {
      result = await result;
    } catch (error) {
      [kind, result] = [ReportKind.error, packError(error)];
    }
    // The process may exit as soon as it has the result.
    if (stdout.writableLength + stderr.writableLength > 0) await Promise.all([flushed(stdout), flushed(stderr)]);
    this.#finish(id, kind, started, result);
    this.#running--;
    this.#work();
  }

  /** @param {number} id @param {number} kind @param {number} started @param {any} result */
  #finish(id, kind, started, result) {
    const ended = (this.#lastEnd = now());
    try {
      if (isMoved(result)) this.#link.report([id, kind, started, ended, result[valueSymbol]], transferListOf(result));
      else this.#link.report([id, kind, started, ended, result]);
    } catch (error) {
      this.#link.report([id, ReportKind.error, started, ended, packError(error)]);
    }
  }
}

parentPort?.once('message', async (/** @type {Setup} */ setup) => {
  require('./this_thread.cjs').isPoolThread = true;
  // On Linux this is the priority of the thread alone.
  if (setup.niceIncrement > 0)
    os.setPriority(Math.min(os.getPriority() + setup.niceIncrement, os.constants.priority.PRIORITY_LOW));
  // A failure is for each job that needs it to report.
  if (setup.filename !== null) await loadHandler(setup.filename, setup.name, false).catch(() => {});
  new JobRunner(setup);
});
