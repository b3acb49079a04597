'use strict';
// The addon's launcher, in the two shapes in which `node:child_process` knows its own. Node does all the rest, so every
// option, check and event is that of the Node that is running.
const { constants } = require('node:os');
const { setTimeout } = require('node:timers');
const { loadAddon } = require('../addon.cjs');

/**
 * As Node has made them ready, with whatever else the caller gave.
 * @typedef {{type: string, fd?: number, handle?: any, readable?: boolean, input?: ArrayBufferView}} Stdio
 * @typedef {{stdio: Stdio[], cwd?: string | Uint8Array, timeout?: number, maxBuffer?: number, killSignal?: number,
 * killTree?: boolean}} Options
 */

const NO_DESCRIPTOR = -1;
const NEW_PIPE = -2;

/** Where two names share a number, Node gives the first. */
const signalNames = new Map(
  Object.entries(constants.signals)
    .reverse()
    .map(([name, number]) => [number, name]),
);

/** @param {Stdio} entry */
const isPipe = ({ type }) => type === 'pipe' || type === 'overlapped';

/** @param {Options} options @returns {[child: any, pidOrError: number]} */
function launch(options) {
  const child = new (loadAddon().Child)();
  const stdio = options.stdio.map((entry) => (isPipe(entry) ? NEW_PIPE : (entry.fd ?? entry.handle?.fd)));
  // Such as a socket that is not open yet.
  if (stdio.some((fd, number) => Number(fd) < 0 && !isPipe(options.stdio[number])))
    return [child, -constants.errno.EINVAL];
  return [
    child,
    child.launch(
      options,
      stdio.map((fd) => fd ?? NO_DESCRIPTOR),
    ),
  ];
}

/**
 * There is no event for a group becoming empty.
 * @param {any} child
 * @param {number} deadline
 * @param {() => void} done
 */
function endSurvivors(child, deadline, done) {
  if (!child.dismissSurvivors()) return done();
  if (performance.now() < deadline) return void setTimeout(endSurvivors, 10, child, deadline, done);
  child.kill(constants.signals.SIGKILL);
  done();
}

/** Stands in for a `ChildProcess`'s `_handle`. */
class ProcessHandle {
  /** @type {number | undefined} */
  pid;
  /** @type {any} */
  #child;
  #options;
  #replaced;

  /** @param {Options} options @param {any} replaced Node's own. */
  constructor(options, replaced) {
    this.#options = options;
    this.#replaced = replaced;
    /** @type {(code: number, signal: string) => void} */
    this.onexit = replaced.onexit;
  }

  /**
   * Node's handle is freed only by closing it, and can be closed only once it has tried to launch. So it is given a
   * launch that libuv refuses at once.
   * @param {unknown[]} args Node's, which are the options or, in newer releases, their parts.
   */
  #freeReplaced(args) {
    const stdio = [{ type: 'fd', fd: -1 }];
    const parts = args.map((part) => (part === this.#options.stdio ? stdio : Array.isArray(part) ? [] : part));
    const { mendRefusedProcess } = loadAddon();
    // No JavaScript function may begin between these, since a thread can be ended there.
    this.#replaced.spawn(...(args.length === 1 ? [{ file: '/', stdio }] : parts));
    this.#replaced.close();
    mendRefusedProcess();
  }

  /** @param {unknown[]} args */
  spawn(...args) {
    this.#freeReplaced(args);
    const { stdio, killTree } = this.#options;
    const [child, pid] = launch(this.#options);
    this.#child = child;
    if (pid < 0) return this.#failWith(pid);
    this.pid = pid;
    stdio.forEach((entry, number) => isPipe(entry) && entry.handle.open(child.takePipe(number)));
    child.watch((/** @type {number} */ code, /** @type {number} */ signal) => {
      const report = () => this.onexit(code, signalNames.get(signal) ?? '');
      if (killTree) endSurvivors(child, performance.now() + loadAddon().killGrace, report);
      else report();
    });
    return 0;
  }

  /** Node's child that could not be run still has pipes, which end at once. @param {number} error */
  #failWith(error) {
    const hasNoDescriptors = -error === constants.errno.EMFILE || -error === constants.errno.ENFILE;
    for (const { handle } of this.#options.stdio.filter(isPipe)) {
      if (hasNoDescriptors) handle.close();
      else handle.open(loadAddon().endedPipe());
    }
    return error;
  }

  /** @param {number} signal */
  kill(signal) {
    return this.#child.kill(signal);
  }

  ref() {
    this.#child.setReferenced(true);
  }

  unref() {
    this.#child.setReferenced(false);
  }

  close() {
    this.#child.close();
  }
}

/** Stands in for the native half of `spawnSync`. @param {Options} options */
function runToEnd(options) {
  const { stdio, timeout, maxBuffer, killSignal } = options;
  const [child, pid] = launch(
    options.cwd instanceof Uint8Array ? { ...options, cwd: Buffer.from(options.cwd).toString() } : options,
  );
  if (pid < 0) return { error: pid, status: null, signal: null, output: null, pid: 0 };
  const inputs = stdio.map(({ readable, input }) =>
    readable ? Buffer.from(input?.buffer ?? new ArrayBuffer(0), input?.byteOffset, input?.byteLength) : null,
  );
  const { error, code, signal, outputs } = child.wait(
    inputs,
    timeout ?? 0,
    maxBuffer ?? 0,
    killSignal ?? constants.signals.SIGTERM,
  );
  return {
    ...(error && { error }),
    status: signal ? null : code,
    signal: signal ? (signalNames.get(signal) ?? '') : null,
    output: stdio.map((entry, number) => (isPipe(entry) && !entry.readable ? outputs[number] : null)),
    pid,
  };
}

module.exports = { ProcessHandle, runToEnd };
