'use strict';
// Gets each job to a free worker, and settles it exactly once.
//
// A job that the codec takes goes into the ring, where threads help themselves. Any other is posted to a worker that is
// known to be free. A job that can do neither yet waits in the backlog, and holds up those behind it.
const { clearTimeout, setInterval, setTimeout } = require('node:timers');
const { encoder } = require('./codec.cjs');
const { Crew } = require('./crew.cjs');
const { failure, unpackError } = require('./errors.cjs');
const { Fifo, JobTable } = require('./job.cjs');
const { JobRingWriter } = require('./job_ring.cjs');
const { Statistics } = require('./statistics.cjs');
const { PoolThread } = require('./thread.cjs');
const { ReportKind, buffersOf } = require('./thread_link.cjs');
const { now } = require('./timing.cjs');

/**
 * @typedef {import('./job.cjs').Job} Job
 * @typedef {import('./crew.cjs').Member} Member
 * @typedef {{emit(name: string, value: unknown): void, onLoadChange(): void, describe(member: Member): any}} Owner
 */

const LONGEST_TIMER = 2 ** 31 - 1;
/** Milliseconds. Jobs this short are over before a second thread could be woken. */
const TINY_JOB = 0.01;

/** Workers are never referenced. This is, while any pool has a job. */
const keepAlive = setInterval(() => {}, LONGEST_TIMER).unref();
let busyPools = 0;

const terminated = () => failure('Terminating worker thread', 'ERR_BROOD_WORKER_TERMINATED');

class Scheduler {
  /** Those that have left the backlog. */
  #sent = new JobTable();
  /** @type {import('../pool.d.cts').TaskQueue<Job>} */
  #backlog;
  /** The backlog's first, which has been taken out to be looked at. @type {Job | null} */
  #next = null;
  /** @type {NodeJS.Timeout | undefined} */
  #idleTimer;
  /** @type {NodeJS.Timeout | undefined} */
  #retryTimer;
  #isSending = false;
  #ring;
  #usesRing;
  #kind;
  #options;
  #owner;
  /** How many jobs have not settled. */
  load = 0;

  /**
   * @param {import('./crew.cjs').WorkerKind} kind
   * @param {import('./options.cjs').Options} options
   * @param {Owner} owner
   */
  constructor(kind, options, owner) {
    this.#kind = kind;
    this.#options = options;
    this.#owner = owner;
    this.#backlog = /** @type {any} */ (options.taskQueue) ?? new Fifo();
    this.#ring = kind === PoolThread ? new JobRingWriter() : undefined;
    // Threads that take several jobs each would not share them out evenly by themselves.
    this.#usesRing =
      kind === PoolThread &&
      !options.loadBalancer &&
      (options.concurrentTasksPerWorker === 1 || options.maxThreads === 1);
    this.statistics = new Statistics(options.recordTiming);
    this.crew = new Crew(kind, options, this.#ring?.memory, {
      onReport: (member, report) => this.#onReport(member, report),
      onCollected: () => this.#sendBacklog(),
      isWaiting: () => this.#sent.size > 0,
      onMessage: (value) => owner.emit('message', value),
      onExit: (member, cause, isUncaught) => this.#onExit(member, cause, isUncaught),
    });
    this.#hire(options.minThreads);
  }

  /** Throws if the value cannot be cloned. @param {Job} job @param {unknown} value @param {any[]} [transferList] */
  submit(job, value, transferList) {
    const { name, filename, taskQueue, loadBalancer } = this.#options;
    this.#hire(this.load + 1);
    /** @type {import('./thread_link.cjs').JobRecord} */
    const record = [
      job.taskId,
      job.flags,
      job.name === name ? undefined : job.name,
      job.filename === filename ? undefined : String(job.filename),
      value,
    ];
    const isEncoded = this.#ring !== undefined && !transferList && encoder.encode(record);
    const isFirst =
      !this.#next && this.#backlog.size === 0 && (!taskQueue || Boolean(loadBalancer) || this.#hasFreeWorker());
    if (isEncoded) this.#placeEncoded(job, isFirst);
    else if (!isFirst || !this.#post(job, record, transferList))
      job.snapshot = this.#kind.snapshotOf(record, transferList);
    if (job.snapshot) this.#backlog.push(job);
    if (this.load++ === 0 && busyPools++ === 0) keepAlive.ref();
    this.#owner.onLoadChange();
  }

  /** For the job that the encoder holds. @param {Job} job @param {boolean} isFirst */
  #placeEncoded(job, isFirst) {
    const suitsRing = encoder.size <= JobRingWriter.LARGEST_JOB && encoder.attachments.length === 0 && this.#usesRing;
    if (isFirst && suitsRing && this.#share(job, encoder.words, encoder.size)) return;
    const message = encoder.take();
    const transferList = buffersOf(message);
    if (!isFirst || suitsRing || !this.#post(job, message, transferList))
      job.snapshot = { message, transferList, words: suitsRing ? message.words : undefined };
  }

  /** Fails a job that no worker has begun, and says whether it did. @param {Job} job @param {unknown} error */
  cancel(job, error) {
    if (job === this.#next) this.#next = null;
    else if (job.snapshot) this.#backlog.remove(job);
    else if (!this.#ring?.cancel(job)) return false;
    if (this.#backlog.size > 0) this.#retrySoon(); // It may have held up others.
    this.#settle(job, job.reject, error);
    return true;
  }

  /** Fails a job wherever it is. @param {Job} job @param {unknown} error */
  abort(job, error) {
    if (this.cancel(job, error) || this.#sent.get(job.taskId) !== job) return;
    job.reject(error);
    this.#interrupt(job, error);
  }

  /** @param {() => unknown} makeError */
  cancelWaitingJobs(makeError) {
    while ((this.#next ??= this.#backlog.size > 0 ? this.#backlog.shift() : null)) this.cancel(this.#next, makeError());
    for (const job of this.#sent.all()) this.cancel(job, makeError());
  }

  /** Fails every job, and ends every worker. */
  async destroy() {
    this.cancelWaitingJobs(terminated);
    for (const member of this.crew.members) this.#remove(member, terminated());
    await this.crew.exited();
  }

  /** @param {Member} member */
  jobsOf(member) {
    return this.#sent.all().filter((job) => this.#ownerOf(job) === member.id);
  }

  /** @param {Job} job */
  #ownerOf(job) {
    return this.#ring ? this.#ring.ownerOf(job) : job.workerId;
  }

  /** @param {number} wanted */
  #hire(wanted) {
    while (this.crew.members.length < Math.min(wanted, this.#options.maxThreads)) this.crew.add();
  }

  #hasFreeWorker() {
    return (
      this.#sent.size <
      this.crew.members.filter(({ isReady }) => isReady).length * this.#options.concurrentTasksPerWorker
    );
  }

  /** @param {Job} job @param {Int32Array} words @param {number} size */
  #share(job, words, size) {
    if (!this.#ring?.add(job, words, size)) return false;
    this.#sent.add(job);
    this.crew.wake(this.#sent.size, size < 256 && this.statistics.recentRunTime < TINY_JOB);
    this.crew.poll();
    return true;
  }

  /** @param {Job} job @param {any} message @param {any[]} [transferList] */
  #post(job, message, transferList) {
    const member = this.#chooseWorker(job);
    if (!member) return false;
    job.workerId = member.id;
    this.#sent.add(job);
    try {
      member.worker.post(message, transferList);
    } catch (error) {
      this.#sent.delete(job);
      throw error;
    }
    job.postedTo = member;
    member.posted++;
    this.crew.poll();
    return true;
  }

  /** @param {Job} job */
  #chooseWorker(job) {
    const { loadBalancer } = this.#options;
    if (!loadBalancer && !this.#hasFreeWorker()) return undefined;
    const ready = this.crew.members.filter(({ isReady }) => isReady);
    if (loadBalancer) {
      const choice = ready.length > 0 && loadBalancer(/** @type {any} */ (job), ready.map(this.#owner.describe));
      return ready.find((member) => this.#owner.describe(member) === choice);
    }
    const loads = new Map(ready.map(({ id, posted }) => [id, posted]));
    for (const other of this.#usesRing ? this.#sent.all().filter(({ postedTo }) => !postedTo) : []) {
      const owner = this.#ownerOf(other);
      // Whichever thread were chosen might be about to claim that one.
      if (owner === 0) return void this.#retrySoon();
      loads.set(owner, (loads.get(owner) ?? 0) + 1);
    }
    return ready.reduce((best, member) => (Number(loads.get(member.id)) < Number(loads.get(best.id)) ? member : best));
  }

  #retrySoon() {
    this.#retryTimer = this.#retryTimer?.refresh() ?? setTimeout(() => this.#sendBacklog(), 1).unref();
  }

  #sendBacklog() {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      while (this.#sendNext());
    } finally {
      this.#isSending = false;
    }
  }

  #sendNext() {
    const { taskQueue, loadBalancer } = this.#options;
    // A queue of the user's own may put a later job first, so each stays in it until a worker is free.
    if (!this.#next && this.#backlog.size > 0 && (!taskQueue || loadBalancer || this.#hasFreeWorker()))
      this.#next = this.#backlog.shift();
    const job = this.#next;
    if (!job) return false;
    const { message, transferList, words } = /** @type {import('./job.cjs').Snapshot} */ (job.snapshot);
    if (!(words ? this.#share(job, words, words.length) : this.#post(job, message, transferList))) return false;
    job.snapshot = undefined;
    this.#next = null;
    return true;
  }

  /** @param {Member} member @param {import('./thread_link.cjs').Report} report */
  #onReport(member, [id, kind, started, ended, value]) {
    if (kind === ReportKind.ready) return this.#onReady(member);
    const job = this.#sent.get(id);
    if (!job) return;
    if (kind === ReportKind.started) {
      const expire = () =>
        this.#interrupt(
          job,
          Object.assign(failure(`The task ran for over ${job.timeout} ms`, 'ETIMEDOUT'), { name: 'TimeoutError' }),
        );
      job.timer = setTimeout(expire, Math.max(job.timeout - (now() - started), 1));
      return;
    }
    member.activeAt = ended;
    member.histogram?.record(ended - started);
    this.statistics.record(started - job.created, ended - started);
    if (kind === ReportKind.value) this.#settle(job, job.resolve, value);
    else this.#settle(job, job.reject, unpackError(value, this.#options.errorClasses));
  }

  /** @param {Member} member */
  #onReady(member) {
    if (member.isRemoved) return;
    member.isReady = true;
    member.activeAt = now();
    this.crew.wake(this.#sent.size, false);
    this.#owner.emit('workerCreate', this.#owner.describe(member));
    if (!this.#idleTimer) this.#retireIdleWorkersLater(this.#options.idleTimeout);
  }

  /** @param {Job} job @param {(value: unknown) => void} settle @param {unknown} value */
  #settle(job, settle, value) {
    this.#sent.delete(job);
    this.#ring?.forget(job);
    if (job.postedTo) job.postedTo.posted--;
    job.snapshot = undefined;
    if (job.timer) clearTimeout(job.timer);
    job.onSettled?.();
    job.group?.delete(job);
    this.statistics.completed++;
    if (--this.load === 0 && --busyPools === 0) keepAlive.unref();
    settle(value);
    this.#owner.onLoadChange();
  }

  /**
   * Ends the worker that has the job, unless it turns out to have moved on to another.
   * @param {Job} job
   * @param {unknown} error
   */
  #interrupt(job, error) {
    const member = this.crew.members.find(({ id }) => id === this.#ownerOf(job));
    member?.link?.setHalted(true);
    member?.link?.collect();
    if (this.#sent.get(job.taskId)) {
      this.#settle(job, job.reject, error);
      if (member) this.#remove(member, terminated());
      this.#replaceWorker();
    } else {
      member?.link?.setHalted(false);
    }
    this.#sendBacklog();
  }

  /** @param {Member} member @param {unknown} error For its jobs. */
  #remove(member, error) {
    if (!member.isRemoved) this.#owner.emit('workerDestroy', this.#owner.describe(member));
    this.crew.remove(member);
    const jobs = this.jobsOf(member);
    for (const job of jobs) this.#settle(job, job.reject, error);
    return jobs.length;
  }

  /** Only for jobs that need it, unless `upToMinimum`: one that dies by itself would otherwise do so for ever. */
  #replaceWorker(upToMinimum = true) {
    try {
      this.#hire(Math.max(this.load, upToMinimum ? this.#options.minThreads : 0));
    } catch (error) {
      if (this.crew.members.length === 0) this.cancelWaitingJobs(() => error);
    }
    this.crew.wake(this.#sent.size, false);
  }

  /** @param {Member} member @param {unknown} cause @param {boolean} isUncaught */
  #onExit(member, cause, isUncaught) {
    const wasRemoved = member.isRemoved;
    this.#ring?.release(member.id);
    let failed = this.#remove(member, wasRemoved ? terminated() : cause);
    if (!wasRemoved && !member.isReady && this.crew.members.length === 0) {
      failed = this.load;
      this.cancelWaitingJobs(() => cause);
    }
    if (!wasRemoved && member.isReady) this.#replaceWorker(failed > 0);
    if (!wasRemoved && isUncaught && failed === 0 && (member.isReady || this.load === 0))
      this.#owner.emit('error', cause);
    this.#sendBacklog();
  }

  /** @param {number} delay */
  #retireIdleWorkersLater(delay) {
    const isWanted = this.crew.members.length > this.#options.minThreads && delay <= LONGEST_TIMER;
    this.#idleTimer = isWanted ? setTimeout(() => this.#retireIdleWorkers(), delay).unref() : undefined;
  }

  #retireIdleWorkers() {
    const { idleTimeout, minThreads, maxThreads } = this.#options;
    // A job that is still in the ring may be claimed at any moment.
    const owners = this.load < maxThreads ? this.#sent.all().map((job) => this.#ownerOf(job)) : [0];
    const isSafe = owners.length === this.load && !owners.includes(0);
    let delay = Math.max(idleTimeout, 10);
    for (const member of this.crew.members) {
      if (!isSafe || !member.isReady || owners.includes(member.id) || this.crew.members.length <= minThreads) continue;
      const left = member.activeAt + idleTimeout - now();
      if (left <= 0) this.#remove(member, terminated());
      else delay = Math.min(delay, left);
    }
    this.#retireIdleWorkersLater(delay);
  }
}

module.exports = { LONGEST_TIMER, Scheduler };
