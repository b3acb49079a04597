'use strict';
// A pool's workers, threads or processes: starting them, waking them, and hearing from them.
const { setImmediate } = require('node:timers');
const { Histogram } = require('./statistics.cjs');
const { ThreadState } = require('./thread_link.cjs');
const { SpinPolicy, now } = require('./timing.cjs');

/**
 * @typedef {import('./thread_link.cjs').Report} Report
 * @typedef {{onReport(report: Report): void, onWoken(): void, onMessage(value: unknown): void,
 *   onExit(cause: unknown, isUncaught: boolean): void}} WorkerEvents
 * @typedef {typeof import('./thread.cjs').PoolThread | typeof import('./program.cjs').PoolProgram} WorkerKind
 */

class Member {
  isReady = false;
  isRemoved = false;
  hasExited = false;
  activeAt = now();
  /** How many unsettled jobs were posted to it. */
  posted = 0;

  /** @param {number} id @param {InstanceType<WorkerKind>} worker @param {boolean} hasHistogram */
  constructor(id, worker, hasHistogram) {
    this.id = id;
    this.worker = worker;
    this.link = worker.link;
    this.histogram = hasHistogram ? new Histogram() : undefined;
  }
}

/**
 * @typedef {{onReport(member: Member, report: Report): void, onCollected(): void, isWaiting(): boolean,
 *   onMessage(value: unknown): void, onExit(member: Member, cause: unknown, isUncaught: boolean): void}} CrewEvents
 */

class Crew {
  /** @type {Member[]} */
  members = [];
  /** @type {Set<Promise<unknown>>} */
  #exits = new Set();
  #lastId = 0;
  #spinPolicy = new SpinPolicy();
  #isPolling = false;
  #kind;
  #options;
  #jobs;
  #events;

  /**
   * @param {WorkerKind} kind
   * @param {import('./options.cjs').Options} options
   * @param {SharedArrayBuffer | undefined} jobs
   * @param {CrewEvents} events
   */
  constructor(kind, options, jobs, events) {
    this.#kind = kind;
    this.#options = options;
    this.#jobs = jobs;
    this.#events = events;
  }

  add() {
    const id = ++this.#lastId;
    /** @type {WorkerEvents} */
    const events = {
      onReport: (report) => this.#events.onReport(member, report),
      onWoken: () => this.#collect(),
      onMessage: (value) => {
        this.poll(); // Node passes on only so many in a turn, and the process must not exit before the rest.
        this.#events.onMessage(value);
      },
      onExit: (cause, isUncaught) => {
        member.hasExited = true;
        this.#exits.delete(member.worker.exited);
        this.#events.onExit(member, cause, isUncaught);
      },
    };
    const member = new Member(id, new this.#kind(id, this.#options, events, this.#jobs), this.#options.workerHistogram);
    this.#exits.add(member.worker.exited);
    this.members = [...this.members, member];
    this.poll();
  }

  /** @param {Member} member */
  remove(member) {
    member.isRemoved = true;
    this.members = this.members.filter((other) => other !== member);
    if (!member.hasExited) member.worker.terminate();
  }

  exited() {
    return Promise.all(this.#exits);
  }

  /**
   * Sees to it that so many threads are at work, or about to look for some.
   * @param {number} count @param {boolean} mayNap Whether one thread can keep up, so that waking a second costs more
   * than it gains.
   */
  wake(count, mayNap) {
    let awake = 0;
    let napping = 0;
    let asleep = 0;
    for (const { link, isReady } of this.members) {
      if (!link || !isReady) continue;
      const { state } = link;
      if (state === ThreadState.awake && ++awake >= count) return;
      if (state === ThreadState.napping) napping++;
      if (state === ThreadState.asleep) asleep++;
    }
    const nappersWanted = Math.min((mayNap ? 1 : count) - awake, napping);
    if (nappersWanted > 0) this.#wakeSome(ThreadState.napping, nappersWanted);
    if (asleep > 0) this.#wakeSome(ThreadState.asleep, count - awake - napping);
  }

  /** @param {number} state @param {number} count */
  #wakeSome(state, count) {
    for (const { link } of this.members) {
      if (link?.state === state && count-- > 0) link.wake();
    }
  }

  /**
   * Looks for reports in each turn of the event loop for as long as they keep coming, and then has the next one wake
   * it.
   */
  poll() {
    if (this.#isPolling || !this.#jobs) return;
    this.#isPolling = true;
    setImmediate(this.#pollNow);
  }

  #pollNow = () => {
    this.#isPolling = false;
    if (!this.#hasReports() && !(this.#events.isWaiting() && this.#spinPolicy.spin(this.#hasReports))) {
      for (const { link } of this.members) link?.askToBeWoken();
      if (!this.#hasReports()) return;
    }
    this.#collect();
  };

  #hasReports = () => this.members.some(({ link }) => link?.hasReports);

  #collect() {
    for (const { link } of this.members) link?.collect();
    this.#events.onCollected();
    this.poll();
  }
}

module.exports = { Crew, Member };
