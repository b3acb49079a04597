'use strict';
// The part of Node that a worker which only computes and exchanges messages can see. Compiling it is most of a
// worker's start, so each piece is loaded when it is first used.

/**
 * @template T
 * @param {() => T} make
 * @returns {() => T}
 */
function lazy(make) {
  /** @type {T | undefined} */
  let made;
  return () => (made ??= make());
}

/** @param {string} name @param {() => unknown} make */
function defineGlobal(name, make) {
  /** @param {unknown} value */
  const set = (value) => (Object.defineProperty(globalThis, name, { value, writable: true }), value);
  Object.defineProperty(globalThis, name, { get: () => set(make()), set, configurable: true });
}

/**
 * @param {Host} host
 * @returns {[object, (message: unknown) => void]} The port, and the function that gives it a message.
 */
function makeParentPort(host) {
  const postEncoded = lazy(() => require('./encode')(host));
  /** @type {{name: string, listener: Function, once: boolean}[]} */
  let entries = [];
  const listening = () => entries.some((entry) => entry.name === 'message');
  /** @param {typeof entries} next */
  function replace(next) {
    const before = listening();
    entries = next;
    if (listening() !== before) host.listen(!before);
    return port;
  }
  /** @param {string} name @param {unknown[]} args */
  function emit(name, ...args) {
    for (const entry of entries) {
      if (entry.name !== name) continue;
      if (entry.once) replace(entries.filter((each) => each !== entry));
      entry.listener.apply(port, args);
    }
  }
  /** @param {boolean} once @returns {(name: string, listener: Function) => object} */
  const adder = (once) => (name, listener) =>
    entries.some((each) => each.name === name && each.listener === listener)
      ? port
      : replace([...entries, { name, listener, once }]);
  /** @type {(name: string, listener: Function) => object} */
  const off = (name, listener) => replace(entries.filter((each) => each.name !== name || each.listener !== listener));

  /** @type {Function | null} */
  let onmessage = null;
  const callOnmessage = (/** @type {unknown} */ data) => onmessage?.call(port, { data });

  const port = {
    get onmessage() {
      return onmessage;
    },
    set onmessage(listener) {
      onmessage = listener;
      (listener ? port.on : off)('message', callOnmessage);
    },
    on: adder(false),
    addListener: adder(false),
    once: adder(true),
    off,
    removeListener: off,
    /** @type {(name?: string) => object} */
    removeAllListeners: (name) => replace(entries.filter((each) => name !== undefined && each.name !== name)),
    /** @param {unknown} message @param {unknown[] | {transfer?: unknown[]}} [transfer] */
    postMessage(message, transfer) {
      if ((typeof message === 'string' || typeof message === 'number') && !transfer) host.post(message);
      else postEncoded()(message, Array.isArray(transfer) ? transfer : transfer?.transfer);
    },
    close() {
      host.closePort();
      setImmediate(() => emit('close'));
    },
    ref: () => host.refPort(true),
    unref: () => host.refPort(false),
  };
  return [port, (message) => emit('message', message)];
}

/** @param {Host} host */
module.exports = function makeRuntime(host) {
  /** @type {(() => void)[]} */
  let ticks = [];
  let entered = false;

  /** @param {Function} callback @param {unknown[]} args */
  function nextTick(callback, ...args) {
    // Promise jobs that the engine runs by itself are outside `enter`.
    if (ticks.push(() => callback(...args)) === 1 && !entered) host.scheduleTicks();
  }

  const decodeFrame = lazy(() => require('./decode')(host));
  const inspect = lazy(() => require('./inspect'));
  const timers = lazy(() => require('./timers')(host));
  const fail = (/** @type {unknown} */ error) => host.fail(JSON.stringify(inspect().describe(error)));
  const [parentPort, deliver] = makeParentPort(host);

  const decode = (/** @type {unknown} */ message) =>
    typeof message === 'object' ? decodeFrame()(/** @type {Uint8Array} */ (message)) : message;

  function settle() {
    do {
      while (ticks.length > 0) {
        const batch = ticks;
        ticks = [];
        for (const tick of batch) tick();
      }
      host.runPromiseJobs();
    } while (ticks.length > 0);
  }

  /** Every call from the loop goes through here. @param {() => void} action */
  function enter(action) {
    entered = true;
    try {
      action();
      settle();
    } catch (error) {
      fail(error);
    }
    entered = false;
  }

  /** Entering the engine costs more than a small message, so it takes many. Timers have their turn in between. */
  function deliverAll() {
    for (let count = 0, message; count < 1000 && (message = host.receive()) !== undefined; count++) {
      deliver(decode(message));
      settle();
    }
  }

  // The engine finishes its own forms of these two on a run loop that no worker has.
  const wasm = /** @type {any} */ (WebAssembly);
  wasm.compile = async (/** @type {any} */ bytes) => new wasm.Module(bytes);
  wasm.instantiate = async (/** @type {any} */ source, /** @type {any} */ imports) => {
    const module = source instanceof wasm.Module ? source : new wasm.Module(source);
    const instance = new wasm.Instance(module, imports);
    return module === source ? instance : { module, instance };
  };

  defineGlobal('global', () => globalThis);
  defineGlobal('console', () => inspect().makeConsole(host));
  defineGlobal('process', () => require('./process')(host, nextTick));
  defineGlobal('performance', () => ({ now: () => host.now() }));
  for (const name of [
    'setTimeout',
    'setInterval',
    'setImmediate',
    'clearTimeout',
    'clearInterval',
    'clearImmediate',
    'queueMicrotask',
  ]) {
    defineGlobal(name, () => Reflect.get(timers().globals, name));
  }

  return {
    /** @param {string} settings @param {unknown} data */
    start: (settings, data) =>
      enter(() => {
        const { script, eval: isSource, threadId, cwd } = JSON.parse(settings);
        const workerThreads = { isMainThread: false, parentPort, threadId, workerData: decode(data) };
        require('./modules')(host, workerThreads).runMain(script, isSource, cwd);
      }),
    deliver: () => enter(deliverAll),
    fire: (/** @type {number} */ id) => enter(() => timers().fire(id)),
    runTicks: () => enter(() => {}),
    /** @type {(promise: unknown, reason: unknown) => void} */
    onUnhandledRejection: (promise, reason) => fail(reason),
  };
};
