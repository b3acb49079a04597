'use strict';

/** @param {Host} host */
function makeEnv(host) {
  /** @param {string | symbol} name */
  const read = (name) => (typeof name === 'string' ? host.getEnv(name) : undefined);
  return new Proxy(
    {},
    {
      get: (target, name) => read(name) ?? Reflect.get(target, name),
      has: (target, name) => read(name) !== undefined,
      set: (target, name, value) => (host.setEnv(String(name), String(value)), true),
      deleteProperty: (target, name) => (host.unsetEnv(String(name)), true),
      ownKeys: () => [
        ...new Set(/** @type {string[]} */ (JSON.parse(host.environment())).map((entry) => entry.split('=')[0])),
      ],
      getOwnPropertyDescriptor(target, name) {
        const value = read(name);
        return value === undefined ? undefined : { value, enumerable: true, configurable: true, writable: true };
      },
    },
  );
}

/** @param {Host} host @param {Function} nextTick */
module.exports = function makeProcess(host, nextTick) {
  /** @type {number | undefined} */
  let exitCode;
  const process = {
    env: makeEnv(host),
    nextTick,
    get exitCode() {
      return exitCode;
    },
    set exitCode(code) {
      exitCode = code;
      host.setExitCode(Number(code) | 0);
    },
    /** @param {number} [code] */
    exit(code) {
      process.exitCode = code ?? exitCode;
      host.exit();
      for (;;); // Until the engine stops it. An exception could be caught.
    },
  };
  return process;
};
