'use strict';
// How a job's error reaches its caller. `structuredClone` alone would drop its `code`, and any class but the language's own.
const util = require('node:util');
const v8 = require('node:v8');

/**
 * The first four are what C++ reads. src/pool/error_transport.cpp writes the last five.
 * @typedef {{name?: string, message?: string, stack?: string, code?: string,
 *   classes?: [name: string, source: string][], properties?: [key: string, value: PackedError, isEnumerable: boolean][],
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

/** @param {Function} type */
const identityOf = (type) => /** @type {[string, string]} */ ([type.name, Function.prototype.toString.call(type)]);

/** The result can always be cloned. @param {any} error @returns {PackedError} */
function packError(error, seen = new Set()) {
  if (Array.isArray(error) && error.length > 0 && error.every(isError)) return { list: error.map((each) => packError(each, seen)) };
  if (!isError(error)) return { message: seen.size > 0 ? '' : util.format(error), thrown: isCloneable(error) ? error : util.inspect(error) };
  if (seen.has(error) || seen.size === MOST_ERRORS) return { thrown: String(error) };
  seen.add(error);
  const { name, message, stack, code } = /** @type {NodeJS.ErrnoException} */ (error);
  /** @type {Required<PackedError>['classes']} */
  const classes = [];
  for (let type = error.constructor; isError(type?.prototype); type = Object.getPrototypeOf(type)) classes.push(identityOf(type));
  /** @type {Required<PackedError>['properties']} */
  const properties = [];
  for (const [key, { value, enumerable = false }] of Object.entries({ code: { value: code, enumerable: false }, ...Object.getOwnPropertyDescriptors(error) })) {
    if (value !== undefined && typeof value !== 'function' && key !== 'stack' && key !== 'message') properties.push([key, packError(value, seen), enumerable]);
  }
  return { name: String(name), message: String(message), stack: String(stack), code: String(code ?? ''), classes, properties };
}

/** Classes that were found among the loaded modules, and stand-ins for those that were not. @type {Map<string, any>} */
const foundClasses = new Map();

/** @param {string} name */
function* exportsNamed(name) {
  for (const module of Object.values(require.cache)) {
    yield module?.exports;
    yield Object.getOwnPropertyDescriptor(Object(module?.exports), name)?.value;
  }
}

/** The class on this thread that has the same name and source. @param {[string, string][]} classes @param {Function[]} offered @returns {any} */
function classFor(classes, offered) {
  if (classes.length === 0) return Error;
  const [[name, source], ...bases] = classes;
  const isIt = (/** @type {any} */ type) => typeof type === 'function' && type.name === name && identityOf(type)[1] === source;
  const known = [Reflect.get(globalThis, name), ...offered].find(isIt) ?? foundClasses.get(source);
  if (known) return known;
  const found = [...exportsNamed(name)].find(isIt) ?? Object.defineProperty(class extends classFor(bases, offered) {}, 'name', { value: name });
  foundClasses.set(source, found);
  return found;
}

/** @param {PackedError} packed @param {Function[]} offered Classes that no loaded CommonJS module may export. @returns {any} */
function unpackError(packed, offered = []) {
  const { name, message, stack, classes = [], properties = [], errc } = packed;
  if ('thrown' in packed) return packed.thrown;
  if (packed.list) return packed.list.map((each) => unpackError(each, offered));
  if (errc) return failure(`${[packed.operation, packed.subject].filter(Boolean).join(' ')}: ${packed.cause}`, util.getSystemErrorName(-errc));
  if (stack === undefined) return new (STANDARD_CLASSES[packed.standard ?? -1] ?? Error)(message);

  // Its own constructor is not run, since its arguments are not known.
  const type = classFor(classes, offered);
  const isDom = type === globalThis.DOMException;
  const error = isDom ? new DOMException(message, name) : Reflect.construct(Error, [message], type);
  /** @param {string} key @param {unknown} value */
  const define = (key, value, enumerable = false) => Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
  for (const [key, value, isEnumerable] of properties) define(key, unpackError(value, offered), isEnumerable);
  if (!Object.hasOwn(error, 'name') && !isDom && Object.getOwnPropertyDescriptor(type.prototype, 'name')?.value !== name) define('name', name);
  return define('stack', stack);
}

module.exports = { AbortError, failure, packError, unpackError };
