'use strict';
// How a job's error reaches its caller. `structuredClone` alone would drop its `code`, and any class but the language's
// own.
const util = require('node:util');
const v8 = require('node:v8');

/** @typedef {[name: string, source: string, exportedBy?: string]} ClassIdentity */

/**
 * The first four are what C++ reads. src/pool/error_transport.cpp writes the last five.
 * @typedef {{name?: string, message?: string, stack?: string, code?: string,
 *   classes?: ClassIdentity[], properties?: [key: string, value: PackedError, isEnumerable: boolean][],
 *   thrown?: any, list?: PackedError[],
 *   errc?: number, operation?: string, subject?: string, cause?: string, standard?: number}} PackedError
 */

/** In one error, as its causes and properties. Any more, and any that has come before, is left as text. */
const MOST_ERRORS = 100;
/** By the index that C++ gives to std::invalid_argument and its kin. */
const STANDARD_CLASSES = [TypeError, RangeError, RangeError, RangeError, Error, RangeError, RangeError, RangeError];

/** @param {string} message @param {string} code */
const failure = (message, code) => Object.assign(new Error(message), { code });

class AbortError extends Error {
  code = 'ABORT_ERR';
  name = 'AbortError';

  /** @param {unknown} cause */
  constructor(cause) {
    super('The task has been aborted', { cause });
  }
}

/** @param {unknown} value @returns {value is Error} */
const isError = (value) => value instanceof Error || util.types.isNativeError(value);

/** @param {unknown} value */
function isCloneable(value) {
  try {
    return Boolean(v8.serialize(value));
  } catch {
    return false;
  }
}

/** All of it that can be cloned, down to a depth. @param {any} value @returns {unknown} */
function cloneablePart(value, depth = 3) {
  if (isCloneable(value)) return value;
  if (typeof value !== 'object' || depth === 0 || util.types.isProxy(value)) return undefined;
  const entries = Object.entries(value).map(([key, inner]) => [key, cloneablePart(inner, depth - 1)]);
  return Object.assign(
    Array.isArray(value) ? [] : {},
    Object.fromEntries(entries.filter(([, inner]) => inner !== undefined)),
  );
}

/** @param {NodeJS.Module | undefined} module @param {string} name */
const exportsNamed = (module, name) => [
  module?.exports,
  Object.getOwnPropertyDescriptor(Object(module?.exports), name)?.value,
];

/** @type {WeakMap<Function, ClassIdentity>} */
const identities = new WeakMap();

/** @param {Function} type */
function identityOf(type) {
  const exporter = () =>
    Object.values(require.cache).findLast((module) => exportsNamed(module, type.name).includes(type));
  const identity = identities.get(type) ?? [type.name, Function.prototype.toString.call(type), exporter()?.filename];
  identities.set(type, identity);
  return identity;
}

/**
 * Its own, and the values of its classes' getters, which may read what is private.
 * @param {any} error
 * @param {Function[]} types
 */
function propertiesOf(error, types) {
  const getters = types.flatMap(({ prototype }) =>
    Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { get }]) => get),
  );
  return [...getters, ...Object.entries(Object.getOwnPropertyDescriptors(error))].flatMap(([key, { enumerable }]) => {
    try {
      return [{ key, value: error[key], isEnumerable: Boolean(enumerable) && Object.hasOwn(error, key) }];
    } catch {
      return [];
    }
  });
}

/** The result can always be cloned. @param {any} error @returns {PackedError} */
function packError(error, seen = new Set()) {
  if (Array.isArray(error) && error.length > 0 && error.every(isError))
    return { list: error.map((each) => packError(each, seen)) };
  if (!isError(error)) return { message: seen.size > 0 ? '' : util.format(error), thrown: cloneablePart(error) };
  if (seen.has(error) || seen.size === MOST_ERRORS) return { thrown: String(error) };
  seen.add(error);
  const { name, message, stack, code } = /** @type {NodeJS.ErrnoException} */ (error);
  const types = [];
  for (let type = error.constructor; isError(type?.prototype); type = Object.getPrototypeOf(type)) types.push(type);
  /** @type {PackedError['properties']} */
  const properties = [{ key: 'code', value: code, isEnumerable: false }, ...propertiesOf(error, types)]
    .filter(
      ({ key, value }) => value !== undefined && typeof value !== 'function' && key !== 'stack' && key !== 'message',
    )
    .map(({ key, value, isEnumerable }) => [key, packError(value, seen), isEnumerable]);
  const classes = types.map(identityOf);
  return {
    name: String(name),
    message: String(message),
    stack: String(stack),
    code: String(code ?? ''),
    classes,
    properties,
  };
}

/** For the classes that this thread has not loaded. @type {Map<string, any>} */
const standIns = new Map();

/** @param {ClassIdentity[]} classes The first, and then its bases. @param {Function[]} offered @returns {any} */
function classFor(classes, offered) {
  if (classes.length === 0) return Error;
  const [[name, source, exportedBy = ''], ...bases] = classes;
  const isIt = (/** @type {any} */ type) =>
    typeof type === 'function' && type.name === name && Function.prototype.toString.call(type) === source;
  const key = JSON.stringify(classes);
  const known =
    [...exportsNamed(require.cache[exportedBy], name), ...offered, Reflect.get(globalThis, name)].find(isIt) ??
    standIns.get(key);
  return (
    known ??
    standIns
      .set(key, Object.defineProperty(class extends classFor(bases, offered) {}, 'name', { value: name }))
      .get(key)
  );
}

/**
 * @param {PackedError} packed
 * @param {Function[]} offered Classes that no loaded CommonJS module may export.
 * @returns {any}
 */
function unpackError(packed, offered = []) {
  const { name, message, stack, classes = [], properties = [], errc } = packed;
  if ('thrown' in packed) return packed.thrown;
  if (packed.list) return packed.list.map((each) => unpackError(each, offered));
  if (errc)
    return failure(
      `${[packed.operation, packed.subject].filter(Boolean).join(' ')}: ${packed.cause}`,
      util.getSystemErrorName(-errc),
    );
  if (stack === undefined) return new (STANDARD_CLASSES[packed.standard ?? -1] ?? Error)(message);

  // Its own constructor is not run, since its arguments are not known.
  const type = classFor(classes, offered);
  const isDom = type === globalThis.DOMException;
  const error = isDom ? new DOMException(message, name) : Reflect.construct(Error, [message], type);
  /** @param {string} key @param {unknown} value */
  const define = (key, value, enumerable = false) =>
    Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
  for (const [key, value, isEnumerable] of properties) define(key, unpackError(value, offered), isEnumerable);
  if (
    !Object.hasOwn(error, 'name') &&
    !isDom &&
    Object.getOwnPropertyDescriptor(type.prototype, 'name')?.value !== name
  )
    define('name', name);
  return define('stack', stack);
}

module.exports = { AbortError, failure, packError, unpackError };
