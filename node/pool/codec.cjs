'use strict';
// Turns common values into 32-bit words and back, several times faster than `structuredClone` and with the same result.
// It declines all else, which then goes by `postMessage`. A word has a tag in its low four bits and a number above.
const { types } = require('node:util');
const { SHORT_STRING, latin1String } = require('../short_strings.cjs');

const [
  INTEGER,
  DOUBLE,
  CONSTANT,
  LATIN1,
  UTF16,
  BIGINT,
  OBJECT,
  ARRAY,
  DATE,
  MAP,
  SET,
  BUFFER,
  ATTACHMENT,
  VIEW,
  REFERENCE,
] = Array(16).keys();
const CONSTANTS = [undefined, null, false, true];
const VIEWS = [
  Uint8Array,
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
];
const VIEW_KINDS = new Map([
  ...VIEWS.map(({ prototype }, kind) => /** @type {[object, number]} */ ([prototype, kind])),
  [Buffer.prototype, 0],
]);

/** A larger buffer is copied once, and the copy is transferred beside the words. */
const LARGEST_INLINE_BUFFER = 32 << 10;
const DEEPEST = 64;
const FIRST_WORDS = 128 << 10;
const MOST_WORDS = 32 << 20;
/** Up to this many objects, a list is quicker to search than a Map. */
const FEW_OBJECTS = 16;

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);
const { hasOwnProperty } = Object.prototype;

/** @param {number} bytes */
const wordsFor = (bytes) => (bytes + 3) >> 2;

/** Unlike `slice`, it does not clear the memory first. @param {Uint8Array} bytes */
function copyOf(bytes) {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy.buffer;
}

/** @type {WeakMap<object, boolean>} */
const ordinaryPrototypes = new WeakMap([[Object.prototype, true]]);

/**
 * Whether its instances are cloned as plain objects. Those of the language's classes and Node's are not, and each of
 * those has native code or a symbol to show for it.
 * @param {any} prototype @returns {boolean}
 */
function isOrdinary(prototype) {
  if (prototype === null || types.isProxy(prototype)) return false;
  const known = ordinaryPrototypes.get(prototype);
  if (known !== undefined) return known;
  const type = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  const isOwnCode = typeof type === 'function' && !Function.prototype.toString.call(type).includes('[native code]');
  const answer =
    isOwnCode && Object.getOwnPropertySymbols(prototype).length === 0 && isOrdinary(Object.getPrototypeOf(prototype));
  ordinaryPrototypes.set(prototype, answer);
  return answer;
}

/**
 * A record in memory of its own, all of which can be transferred.
 * @typedef {{words: Int32Array, attachments: ArrayBuffer[]}} Encoded
 */

class Encoder {
  words = new Int32Array(0);
  size = 0;
  /** @type {ArrayBuffer[]} */
  attachments = [];
  #capacity = 0;
  #bytes = Buffer.alloc(0);
  /** @type {object[]} */
  #objects = [];
  /** @type {Map<object, number> | undefined} */
  #numbers;
  #isBusy = false;

  /** Leaves the record in `words` and `attachments` until the next call, or returns false. @param {unknown[]} record */
  encode(record) {
    if (this.#isBusy) return false; // A getter has called the pool.
    this.#isBusy = true;
    this.size = 0;
    if (this.attachments.length > 0) this.attachments = [];
    try {
      return this.#reserve(1) && this.#add(ARRAY, record.length) && this.#elements(record, 0);
    } finally {
      this.#isBusy = false;
      this.#numbers = undefined;
      while (this.#objects.length > 0) this.#objects.pop();
      if (this.size <= FIRST_WORDS && this.#capacity > FIRST_WORDS) this.#resize(FIRST_WORDS);
    }
  }

  /** @returns {Encoded} */
  take() {
    const isLarge = this.#capacity > FIRST_WORDS;
    const encoded = {
      words: isLarge ? this.words.subarray(0, this.size) : this.words.slice(0, this.size),
      attachments: this.attachments,
    };
    [this.size, this.attachments] = [0, []];
    if (isLarge) this.#resize(FIRST_WORDS);
    return encoded;
  }

  /** @param {number} count */
  #reserve(count) {
    return this.size + count <= this.#capacity || this.#grow(this.size + count);
  }

  /** @param {number} wanted */
  #grow(wanted) {
    if (wanted <= MOST_WORDS) this.#resize(Math.min(Math.max(wanted * 4, FIRST_WORDS), MOST_WORDS));
    return wanted <= MOST_WORDS;
  }

  /** @param {number} length */
  #resize(length) {
    this.#capacity = length;
    this.#bytes = Buffer.allocUnsafeSlow(length * 4);
    const words = new Int32Array(this.#bytes.buffer);
    words.set(this.words.subarray(0, this.size));
    this.words = words;
  }

  /** @param {number} tag @param {number} number */
  #add(tag, number) {
    this.words[this.size++] = (number << 4) | tag;
    return true;
  }

  /** @param {any} value @param {number} depth @returns {boolean} */
  #value(value, depth) {
    if (!this.#reserve(3)) return false;
    if (typeof value === 'number') return this.#number(value);
    if (typeof value === 'string') return this.#string(value);
    if (typeof value === 'object')
      return value === null ? this.#add(CONSTANT, 1) : depth < DEEPEST && this.#object(value, depth + 1);
    if (typeof value === 'boolean') return this.#add(CONSTANT, value ? 3 : 2);
    if (typeof value === 'bigint') return this.#add(BIGINT, 0) && this.#string(String(value));
    return value === undefined && this.#add(CONSTANT, 0);
  }

  /** @param {number} value */
  #number(value) {
    if ((value << 4) >> 4 === value && !Object.is(value, -0)) return this.#add(INTEGER, value);
    double[0] = value;
    this.#add(DOUBLE, 0);
    this.words[this.size++] = halves[0];
    this.words[this.size++] = halves[1];
    return true;
  }

  /** @param {string} text */
  #string(text) {
    const { length } = text;
    if (!this.#reserve(2 + (length >> 1))) return false;
    const bytes = this.#bytes;
    const start = (this.size + 1) * 4;
    let widest = 0;
    if (length <= SHORT_STRING) {
      for (let index = 0; index < length; index++) widest |= bytes[start + index] = text.charCodeAt(index);
    } else if (/[\u0100-\uffff]/.test(text)) {
      widest = 0xffff;
    } else {
      bytes.write(text, start, 'latin1');
    }
    this.#add(widest > 0xff ? UTF16 : LATIN1, length);
    this.size += wordsFor(widest > 0xff ? bytes.write(text, start, 'utf16le') : length);
    return true;
  }

  /** The number of an object that has come before, or else -1. @param {object} object */
  #recall(object) {
    const objects = this.#objects;
    if (objects.length === FEW_OBJECTS) this.#numbers ??= new Map(objects.map((each, number) => [each, number]));
    const number = this.#numbers ? (this.#numbers.get(object) ?? -1) : objects.indexOf(object);
    if (number >= 0) return number;
    if (this.#numbers) this.#numbers.set(object, this.#numbers.size);
    else objects.push(object);
    return -1;
  }

  /** @param {any} object @param {number} depth */
  #object(object, depth) {
    const number = this.#recall(object);
    if (number >= 0) return this.#add(REFERENCE, number);
    if (types.isProxy(object)) return false;
    const prototype = Object.getPrototypeOf(object);
    if (Array.isArray(object)) {
      const { length } = object;
      return (
        Object.values(object).length === length && this.#add(ARRAY, length) && this.#elements(object, depth, length)
      );
    }
    if (prototype === Object.prototype) return this.#properties(object, depth);
    if (prototype === Date.prototype && types.isDate(object))
      return this.#add(DATE, 0) && this.#value(object.getTime(), depth);
    if (prototype === Set.prototype && types.isSet(object))
      return this.#add(SET, object.size) && this.#elements([...object], depth);
    if (prototype === Map.prototype && types.isMap(object)) {
      return this.#add(MAP, object.size) && [...object].every((entry) => this.#elements(entry, depth));
    }
    if (prototype === ArrayBuffer.prototype && types.isArrayBuffer(object)) return this.#buffer(object);
    const kind = VIEW_KINDS.get(prototype);
    if (kind === undefined) return isOrdinary(prototype) && this.#properties(object, depth);
    return (
      types.isTypedArray(object) &&
      this.#add(VIEW, kind) &&
      this.#elements([object.buffer, object.byteOffset, object.length], depth)
    );
  }

  /** @param {unknown[]} array @param {number} depth */
  #elements(array, depth, length = array.length) {
    for (let index = 0; index < length; index++) {
      const element = array[index];
      if ((element === undefined && !(index in array)) || !this.#value(element, depth)) return false;
    }
    return true;
  }

  /** @param {any} object @param {number} depth */
  #properties(object, depth) {
    const head = this.size++;
    let count = 0;
    for (const key in object) {
      if (!hasOwnProperty.call(object, key)) continue;
      if (key === '__proto__' || !this.#string(key) || !this.#value(object[key], depth)) return false;
      count++;
    }
    this.words[head] = (count << 4) | OBJECT;
    return true;
  }

  /** An empty one may be detached. @param {ArrayBuffer} buffer */
  #buffer(buffer) {
    const { byteLength } = buffer;
    if (byteLength === 0 || Reflect.get(buffer, 'resizable')) return false;
    if (byteLength > LARGEST_INLINE_BUFFER)
      return this.#add(ATTACHMENT, this.attachments.push(copyOf(new Uint8Array(buffer))) - 1);
    if (!this.#reserve(1 + wordsFor(byteLength))) return false;
    this.#add(BUFFER, byteLength);
    this.#bytes.set(new Uint8Array(buffer), this.size * 4);
    this.size += wordsFor(byteLength);
    return true;
  }
}

class Decoder {
  #words;
  #bytes;
  #attachments;
  /** The word after the last record. */
  position = 0;
  /** @type {unknown[]} */
  #objects = [];

  /** @param {Int32Array} words @param {ArrayBuffer[]} attachments */
  constructor(words, attachments = []) {
    this.#attachments = attachments;
    this.#words = words;
    this.#bytes = Buffer.from(words.buffer, words.byteOffset, words.byteLength);
  }

  /** @param {number} position @returns {any} */
  decode(position) {
    this.position = position + 1;
    const record = this.#elements([], this.#words[position] >> 4);
    this.#objects = [];
    return record;
  }

  /** @returns {any} */
  #value() {
    const word = this.#words[this.position++];
    const tag = word & 15;
    const number = word >> 4;
    if (tag === INTEGER) return number;
    if (tag === LATIN1) return latin1String(this.#bytes, this.#skip(number), number);
    if (tag === OBJECT) return this.#properties(this.#remember({}), number);
    if (tag === CONSTANT) return CONSTANTS[number];
    if (tag === ARRAY) return this.#elements(this.#remember([]), number);
    if (tag !== DOUBLE) return this.#rareValue(tag, number);
    halves[0] = this.#words[this.position++];
    halves[1] = this.#words[this.position++];
    return double[0];
  }

  /** @param {number} tag @param {number} number */
  #rareValue(tag, number) {
    if (tag === UTF16) return this.#run(number * 2).toString('utf16le');
    if (tag === BIGINT) return BigInt(this.#value());
    if (tag === REFERENCE) return this.#objects[number];
    if (tag === ATTACHMENT) return this.#remember(this.#attachments[number]);
    if (tag === DATE) return this.#remember(new Date(this.#value()));
    if (tag === VIEW) {
      const place = this.#objects.push(undefined) - 1;
      return (this.#objects[place] = Reflect.construct(VIEWS[number], this.#elements([], 3)));
    }
    if (tag === BUFFER) return this.#remember(copyOf(this.#run(number)));
    const collection = this.#remember(tag === MAP ? new Map() : new Set());
    for (let count = 0; count < number; count++) {
      if (collection instanceof Map) collection.set(this.#value(), this.#value());
      else collection.add(this.#value());
    }
    return collection;
  }

  /** @template T @param {T} object */
  #remember(object) {
    this.#objects.push(object);
    return object;
  }

  /** @param {unknown[]} array @param {number} count */
  #elements(array, count) {
    for (let index = 0; index < count; index++) array.push(this.#value());
    return array;
  }

  /** @param {any} object @param {number} count */
  #properties(object, count) {
    for (let index = 0; index < count; index++) {
      const key = this.#value();
      object[key] = this.#value();
    }
    return object;
  }

  /** Passes so many bytes, and gives their start. @param {number} size */
  #skip(size) {
    const start = this.position * 4;
    this.position += wordsFor(size);
    return start;
  }

  /** @param {number} size */
  #run(size) {
    const start = this.#skip(size);
    return this.#bytes.subarray(start, start + size);
  }
}

/** @param {Int32Array} from @param {number} size @param {Int32Array} to @param {number} position */
function copyWords(from, size, to, position) {
  if (size > 48) to.set(from.subarray(0, size), position);
  else for (let index = 0; index < size; index++) to[position + index] = from[index];
}

/** @param {Encoded} encoded */
const decode = ({ words, attachments }) => new Decoder(words, attachments).decode(0);

module.exports = { Decoder, copyWords, decode, encoder: new Encoder() };
