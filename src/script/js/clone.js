'use strict';
// Messages as JSON plus binary parts; tagged_json.cpp is the other side. A string, a boolean, null and most
// numbers stand for themselves. All else is an array that starts with a tag:
//   undefined | number, text | bigint, negative, hex | array or set, ...items | object or map, ...keys and values
//   date, time | regexp, source, flags | error, name, message, stack, cause | bytes, kind, part[, offset, size]
//   shared, id, value | again, id

/** In the order of Buffer::Kind. As in Node, a Buffer arrives in a worker as a Uint8Array. */
const KINDS = (
  'Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float32Array Float64Array ' +
  'DataView Uint8Array BigInt64Array BigUint64Array Float16Array ArrayBuffer'
).split(' ');
const ERRORS = { Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };

/** @param {string} message */
const cloneError = (message) => Object.assign(new Error(message), { name: 'DataCloneError' });

/**
 * @param {unknown} message
 * @returns {[string, ArrayBufferLike[]]}
 */
function encode(message) {
  /** @type {ArrayBufferLike[]} */
  const parts = [];
  /** Null while the object is being written. @type {Map<object, unknown[] | null>} */
  const seen = new Map();
  let sharedCount = 0;

  /** @param {any} value @returns {unknown} */
  function write(value) {
    switch (typeof value) {
      case 'undefined':
        return ['undefined'];
      case 'number':
        if (Object.is(value, -0)) return ['number', '-0'];
        return Number.isFinite(value) ? value : ['number', String(value)];
      case 'bigint':
        return ['bigint', value < 0n, (value < 0n ? -value : value).toString(16)];
      case 'function':
      case 'symbol':
        throw cloneError(`${String(value)} could not be cloned.`);
      default:
        return typeof value === 'object' && value !== null ? writeOnce(value) : value;
    }
  }

  /** @param {any} object */
  function writeOnce(object) {
    if ([Number, String, Boolean, BigInt].some((box) => object instanceof box)) return write(object.valueOf());
    const first = seen.get(object);
    if (first === null) throw cloneError('The message contains a cycle, which a Value cannot hold.');
    if (first) {
      if (first[0] !== 'shared') first.push('shared', sharedCount++, first.splice(0));
      return ['again', first[1]];
    }
    seen.set(object, null);
    const node = writeObject(object);
    seen.set(object, node);
    return node;
  }

  /** @param {any} object @returns {unknown[]} */
  function writeObject(object) {
    if (Array.isArray(object)) return ['array', ...Array.from(object, write)];
    if (object instanceof Set) return ['set', ...Array.from(object, write)];
    if (object instanceof Map) return ['map', ...[...object].flat().map(write)];
    if (object instanceof Date) return ['date', write(object.getTime())];
    if (object instanceof RegExp) return ['regexp', object.source, object.flags];
    if (object instanceof Error) {
      return [
        'error',
        Object.hasOwn(ERRORS, object.name) ? object.name : 'Error',
        String(object.message),
        String(object.stack),
        write(object.cause),
      ];
    }
    if (object instanceof ArrayBuffer || ArrayBuffer.isView(object)) {
      const view = object instanceof ArrayBuffer ? new Uint8Array(object) : object;
      const kind = KINDS.indexOf(/** @type {any} */ (object)[Symbol.toStringTag]);
      return ['bytes', kind, parts.push(view.buffer) - 1, view.byteOffset, view.byteLength];
    }
    if (object instanceof Promise || object instanceof WeakMap || object instanceof WeakSet)
      throw cloneError(`${object} could not be cloned.`);
    /** @type {unknown[]} */
    const node = ['object'];
    for (const key of Object.keys(object)) node.push(key, write(object[key]));
    return node;
  }

  return [JSON.stringify(write(message)), parts];
}

/** @param {any[]} items */
function* pairs(items) {
  for (let index = 0; index < items.length; index += 2)
    yield /** @type {[any, unknown]} */ ([items[index], items[index + 1]]);
}

/** @param {string} text @param {Uint8Array[]} parts */
function decode(text, parts) {
  /** @type {unknown[]} */
  const shared = [];

  /** @param {any} node @returns {any} */
  function read(node) {
    if (!Array.isArray(node)) return node;
    const tag = node.shift();
    const items = node.map(read);
    const [first, second] = items;
    switch (tag) {
      case 'array':
        return items;
      case 'object':
        return Object.fromEntries(pairs(items));
      case 'map':
        return new Map(pairs(items));
      case 'set':
        return new Set(items);
      case 'number':
        return Number(first);
      case 'bigint':
        return BigInt(`0x${second}`) * (first ? -1n : 1n);
      case 'date':
        return new Date(first);
      case 'regexp':
        return new RegExp(first, second);
      case 'error': {
        const Class = Object.hasOwn(ERRORS, first) ? ERRORS[/** @type {keyof typeof ERRORS} */ (first)] : Error;
        const error = new Class(second, items[3] === undefined ? undefined : { cause: items[3] });
        error.stack = items[2];
        return error;
      }
      case 'bytes':
        return KINDS[first] === 'ArrayBuffer'
          ? parts[second].buffer
          : new (Reflect.get(globalThis, KINDS[first]))(parts[second].buffer);
      case 'shared':
        return (shared[first] = second);
      case 'again':
        return shared[first];
      default:
        return undefined;
    }
  }

  return read(JSON.parse(text));
}

/**
 * Whether JSON would carry it unchanged, so that it needs no tags.
 * @param {any} value
 * @returns {boolean}
 */
function isPlainJson(value, seen = new Set()) {
  const type = typeof value;
  if (type === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (type !== 'object' || value === null) return value === null || type === 'string' || type === 'boolean';
  if (seen.size === seen.add(value).size || typeof value.toJSON === 'function') return false;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) if (!isPlainJson(value[index], seen)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) if (!isPlainJson(value[key], seen)) return false;
  return true;
}

module.exports = { decode, encode, isPlainJson };
