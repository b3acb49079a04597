'use strict';
// What users call. ../pool.d.cts documents each member.
const { EventEmitter } = require('node:events');
const path = require('node:path');
const { clearTimeout, setTimeout } = require('node:timers');
const workerThreads = require('node:worker_threads');
const { AbortError, failure } = require('./errors.cjs');
const { Fifo, Job, queueOptionsSymbol } = require('./job.cjs');
const { awaitable, mapInOrder } = require('./map.cjs');
const { isMoved, move, transferListOf, transferableSymbol, valueSymbol } = require('./move.cjs');
const { checkOptions, pathOf, resolveOptions } = require('./options.cjs');
const { LONGEST_TIMER, Scheduler } = require('./scheduler.cjs');
const { AbortSignals } = require('./signals.cjs');
const thisThread = require('./this_thread.cjs');
const { PoolThread } = require('./thread.cjs');
const { JobFlag } = require('./thread_link.cjs');
const { now } = require('./timing.cjs');

/** @typedef {import('../pool.d.cts').RunOptions} RunOptions */

const NO_OPTIONS = Object.freeze({});
/** For the rest of the package: `run`, with the job's flags. */
const submit = Symbol('submit');

class Pool extends EventEmitter {
  static FixedQueue = Fifo;
  static ArrayTaskQueue = Fifo;
  static move = move;
  static queueOptionsSymbol = queueOptionsSymbol;
  static transferableSymbol = transferableSymbol;
  static valueSymbol = valueSymbol;
  static isWorkerThread = thisThread.isPoolThread;
  static workerData = thisThread.isPoolThread ? workerThreads.workerData : undefined;
  static version = require('../package.json').version;

  #options;
  #scheduler;
  #signals;
  #began = now();
  #needsDrain = false;
  /** @type {Promise<void> | undefined} */
  #ending;
  #onEmpty = () => {};
  /** @type {WeakMap<object, import('../pool.d.cts').PiscinaWorker>} */
  #descriptions = new WeakMap();

  /** @param {import('../pool.d.cts').Options} options @param {import('./crew.cjs').WorkerKind} kind */
  constructor(options = {}, kind = PoolThread) {
    super();
    this.#options = resolveOptions(options);
    this.#scheduler = new Scheduler(kind, this.#options, {
      emit: (name, value) => this.#emitSoon(name, value),
      onLoadChange: () => this.#onLoadChange(),
      describe: (member) => this.#describe(member),
    });
    this.#signals = new AbortSignals(this.#scheduler);
  }

  /** @param {string | URL} filename @param {import('../pool.d.cts').Options} options */
  static ofProgram(filename, options = {}) {
    return new Pool({ ...options, filename, concurrentTasksPerWorker: 1 }, require('./program.cjs').PoolProgram);
  }

  /** @param {unknown} value @param {RunOptions} options */
  run(value, options = NO_OPTIONS) {
    return this[submit](value, options, 0);
  }

  /** @param {string} name @param {unknown[]} args */
  call(name, ...args) {
    return this[submit](args, { name }, JobFlag.spreads);
  }

  /** @param {Iterable<unknown> | AsyncIterable<unknown>} items @param {import('../pool.d.cts').MapOptions} options */
  map(items, options = NO_OPTIONS) {
    checkOptions(options);
    const { maxQueue } = this.#options;
    const window = Math.min(
      options.window ?? Math.max(256, this.#capacity * 4),
      Math.max(this.#capacity + maxQueue - 1, 1),
    );
    /** @type {Set<Job>} */
    const begun = new Set();
    const cancelTheRest = () =>
      begun.forEach((job) => this.#scheduler.cancel(job, new AbortError('the map has ended')));
    return awaitable(mapInOrder(items, (item) => this[submit](item, options, 0, begun), window, cancelTheRest));
  }

  /**
   * @param {any} value
   * @param {RunOptions} options
   * @param {number} flags
   * @param {Set<Job>} [group] Holds the job until it settles.
   */
  [submit](value, options, flags, group) {
    return new Promise((resolve, reject) => {
      const job = new Job(resolve, reject);
      const { signal } = this.#prepare(job, options, flags);
      if (this.#options.taskQueue || this.#options.loadBalancer)
        job[queueOptionsSymbol] = value?.[queueOptionsSymbol] ?? null;
      const transferList = options.transferList?.length ? options.transferList : undefined;
      if (isMoved(value))
        this.#scheduler.submit(job, value[valueSymbol], [...(transferList ?? []), ...transferListOf(value)]);
      else this.#scheduler.submit(job, value, transferList && [...transferList]);
      if (signal) this.#signals.watch(signal, job);
      job.group = group?.add(job);
    });
  }

  /** Throws if the job is not to run. @param {Job} job @param {RunOptions} options @param {number} flags */
  #prepare(job, options, flags) {
    if (options !== NO_OPTIONS) checkOptions(options);
    const { filename, signal } = options;
    job.filename = filename ? pathOf(filename) : this.#options.filename;
    job.name = options.name ?? this.#options.name;
    job.timeout = options.timeout ?? this.#options.timeout;
    job.flags = job.timeout > 0 && job.timeout <= LONGEST_TIMER ? flags | JobFlag.reportsStart : flags;
    job.isAbortable = Boolean(signal);
    if (job.filename === null) throw new Error('filename must be provided to run() or in options object');
    if (this.#ending) throw new AbortError('queue is being terminated');
    if (signal && 'aborted' in signal && signal.aborted) throw new AbortError(signal.reason);
    const { maxQueue } = this.#options;
    if (this.#scheduler.load < this.#capacity + maxQueue) return options;
    throw failure(
      maxQueue === 0 ? 'No task queue available and all Workers are busy' : 'Task queue is at limit',
      'ERR_BROOD_QUEUE_FULL',
    );
  }

  async close({ force = false } = {}) {
    if (force) this.#scheduler.cancelWaitingJobs(() => new AbortError('pool is closed'));
    return (this.#ending ??= this.#finishAndEnd());
  }

  async #finishAndEnd() {
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    const isInTime = await new Promise((resolve) => {
      this.#onEmpty = () => resolve(true);
      timer = setTimeout(resolve, Math.min(this.#options.closeTimeout, LONGEST_TIMER), false);
      this.#onLoadChange();
    });
    clearTimeout(timer);
    await this.#end();
    if (!isInTime) this.emit('error', failure('Close operation timed out', 'ETIMEDOUT'));
    this.emit('close');
  }

  async destroy() {
    const ending = this.#end();
    this.#ending ??= ending;
    return ending;
  }

  /** As with piscina, a later job starts it again. */
  async #end() {
    await this.#scheduler.destroy();
    this.#ending = undefined;
  }

  [Symbol.dispose ?? Symbol.for('nodejs.dispose')]() {
    this.close();
  }

  [Symbol.asyncDispose ?? Symbol.for('nodejs.asyncDispose')]() {
    return this.close();
  }

  get #capacity() {
    return this.#options.maxThreads * this.#options.concurrentTasksPerWorker;
  }

  #onLoadChange() {
    const { load } = this.#scheduler;
    if (load === 0) this.#onEmpty();
    if (this.#needsDrain === load >= this.#capacity) return;
    this.#needsDrain = !this.#needsDrain;
    this.#emitSoon(this.#needsDrain ? 'needsDrain' : 'drain');
  }

  /** No listener runs in the middle of the scheduler's work. @param {string} name @param {unknown[]} args */
  #emitSoon(name, ...args) {
    queueMicrotask(() => this.emit(name, ...args));
  }

  /** @param {import('./crew.cjs').Member} member */
  #describe(member) {
    const jobs = () => this.#scheduler.jobsOf(member);
    const description = this.#descriptions.get(member) ?? {
      id: member.worker.systemId,
      get currentUsage() {
        return jobs().length;
      },
      get isRunningAbortableTask() {
        return jobs().some((job) => job.isAbortable);
      },
      get histogram() {
        return member.histogram?.summary() ?? null;
      },
      get terminating() {
        return member.isRemoved && !member.hasExited;
      },
      get destroyed() {
        return member.isRemoved;
      },
    };
    this.#descriptions.set(member, description);
    return description;
  }

  get options() {
    return this.#options;
  }
  get minThreads() {
    return this.#options.minThreads;
  }
  get maxThreads() {
    return this.#options.maxThreads;
  }
  get needsDrain() {
    return this.#needsDrain;
  }
  get threads() {
    return this.#scheduler.crew.members.map(({ worker }) => worker.handle);
  }
  get idleThreads() {
    return this.#scheduler.crew.members.filter((member) => member.isReady && this.#describe(member).currentUsage === 0)
      .length;
  }
  get queueSize() {
    return Math.max(this.#scheduler.load - this.threads.length * this.#options.concurrentTasksPerWorker, 0);
  }
  get completed() {
    return this.#scheduler.statistics.completed;
  }
  get duration() {
    return now() - this.#began;
  }
  get utilization() {
    return this.#scheduler.statistics.busyTime / (this.duration * this.maxThreads);
  }
  get runTime() {
    return this.histogram.runTime;
  }
  get waitTime() {
    return this.histogram.waitTime;
  }

  get histogram() {
    const { runTime, waitTime } = this.#scheduler.statistics;
    return {
      get runTime() {
        return runTime.summary();
      },
      get waitTime() {
        return waitTime.summary();
      },
      resetRunTime: () => runTime.reset(),
      resetWaitTime: () => waitTime.reset(),
    };
  }
}

/** @type {Pool | undefined} */
let sharedPool;

/** @type {typeof import('../index.d.cts').offload} */
async function offload(job, ...args) {
  const source = typeof job === 'function' ? Function.prototype.toString.call(job) : '';
  if (!source || source.endsWith('{ [native code] }'))
    throw new TypeError('offload needs a function that is written in JavaScript, and not bound');
  // No such file is read. It is where the function's `require` and `import` start from.
  sharedPool ??= new Pool({
    minThreads: 0,
    filename: path.join(path.dirname(path.resolve(process.argv[1] ?? 'none')), '[offload]'),
  });
  try {
    return await sharedPool[submit](args, { name: source }, JobFlag.spreads | JobFlag.isSource);
  } catch (error) {
    if (error instanceof ReferenceError)
      error.message += '; an offloaded function cannot use the variables around it, so pass them as arguments';
    throw error;
  }
}

module.exports = { Pool, offload, submit };
