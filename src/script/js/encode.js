'use strict';
// Writes a message for value/v8_reader.cpp, which refuses a cycle and whatever is too large or too deep.
const { ERROR_CLASSES, LONG_TEXT, REGEXP_FLAGS, Tag, VERSION, VIEW_KINDS } = require('./format');

/** For a tag and two numbers. */
const HEADER = 16;
/** A larger buffer is not kept for the next message. */
const KEPT_SIZE = 4 << 20;
const float = new Float64Array(1);
const floatBytes = new Uint8Array(float.buffer);

/** @param {string} message */
const cloneError = (message) => Object.assign(new Error(message), { name: 'DataCloneError' });

class Writer {
  at = 0;
  /** @type {Map<object, number>} */
  ids = new Map();

  /** @param {Host} host @param {Uint8Array} bytes */
  constructor(host, bytes) {
    this.host = host;
    this.bytes = bytes;
  }

  /** Leaves room for a header too. @param {number} size */
  reserve(size) {
    if (this.at + size + HEADER <= this.bytes.length) return;
    const larger = new Uint8Array(this.at * 2 + size + HEADER);
    larger.set(this.bytes.subarray(0, this.at));
    this.bytes = larger;
  }

  /** @param {number} tag */
  tag(tag) {
    this.reserve(0);
    this.bytes[this.at++] = tag;
  }

  /** Only straight after a tag. @param {number} number Taken as unsigned. */
  varint(number) {
    for (; number & ~0x7f; number >>>= 7) this.bytes[this.at++] = number | 0x80;
    this.bytes[this.at++] = number;
  }

  /** @param {number} tag @param {number} count */
  counted(tag, count) {
    this.tag(tag);
    this.varint(count);
  }

  /** @param {ArrayLike<number>} bytes */
  append(bytes) {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.at);
    this.at += bytes.length;
  }

  /** @param {number} tag @param {number} number */
  double(tag, number) {
    this.tag(tag);
    float[0] = number;
    for (let index = 0; index < 8; index++) this.bytes[this.at++] = floatBytes[index];
  }

  /** @param {any} value */
  value(value) {
    if (typeof value === 'string') this.text(value);
    else if (typeof value === 'number') this.number(value);
    else if (value === null) this.tag(Tag.null);
    else if (typeof value === 'object') this.withIdentity(value);
    else if (typeof value === 'boolean') this.tag(value ? Tag.true : Tag.false);
    else if (value === undefined) this.tag(Tag.undefined);
    else if (typeof value === 'bigint') this.bigint(value);
    else throw cloneError(`${String(value)} could not be cloned.`);
  }

  /** @param {number} number */
  number(number) {
    if (Object.is(number | 0, number)) this.counted(Tag.int32, (number << 1) ^ (number >> 31));
    else this.double(Tag.number, number);
  }

  /** @param {string} text */
  text(text) {
    const { length } = text;
    const start = this.at;
    this.reserve(length * 2 + HEADER);
    if (length <= LONG_TEXT) {
      this.counted(Tag.latin1, length);
      const { bytes, at } = this;
      let seen = 0;
      for (let index = 0; index < length; index++) seen |= bytes[at + index] = text.charCodeAt(index);
      this.at = seen > 0xff ? start : at + length;
      if (seen <= 0xff) return;
    }
    this.counted(Tag.utf16, length * 2);
    const { bytes, at } = this;
    this.at += length * 2;
    if (length > LONG_TEXT) return this.host.writeText(text, bytes, at);
    for (let index = 0; index < length; index++)
      bytes[at + index * 2 + 1] = (bytes[at + index * 2] = text.charCodeAt(index)) >> 8;
  }

  /** @param {bigint} bigint */
  bigint(bigint) {
    const digits = (bigint < 0n ? -bigint : bigint).toString(16);
    const pairs = (digits.length % 2 ? `0${digits}` : digits).match(/../g) ?? [];
    this.counted(Tag.bigint, pairs.length * 2 + Number(bigint < 0n));
    this.append(pairs.map((pair) => parseInt(pair, 16)).reverse());
  }

  /** @param {any} object */
  withIdentity(object) {
    const isArray = Array.isArray(object);
    const isPlain = !isArray && Object.getPrototypeOf(object) === Object.prototype;
    if (!isArray && !isPlain && [Number, String, Boolean, BigInt].some((box) => object instanceof box))
      return this.value(object.valueOf());
    const id = this.ids.get(object);
    if (id !== undefined) return this.counted(Tag.reference, id);
    this.ids.set(object, this.ids.size);
    if (isArray) this.array(object);
    else if (isPlain) this.object(object);
    else this.instance(object);
  }

  /** @param {unknown[]} array */
  array(array) {
    const { length } = array;
    this.counted(Tag.array, length);
    for (let index = 0; index < length; index++) {
      const element = array[index];
      if (element === undefined && !(index in array)) this.tag(Tag.hole);
      else this.value(element);
    }
    this.counted(Tag.arrayEnd, 0);
    this.varint(length);
  }

  /** @param {Record<string, unknown>} object */
  object(object) {
    const keys = Object.keys(object);
    this.tag(Tag.object);
    for (const key of keys) {
      this.text(key);
      this.value(object[key]);
    }
    this.counted(Tag.objectEnd, keys.length);
  }

  /** @param {number} tag @param {unknown[]} items @param {number} endTag */
  collection(tag, items, endTag) {
    this.tag(tag);
    for (const item of items) this.value(item);
    this.counted(endTag, items.length);
  }

  /** @param {any} object */
  instance(object) {
    if (ArrayBuffer.isView(object)) {
      this.counted(Tag.view, 0);
      this.varint(VIEW_KINDS.indexOf(Reflect.get(object, Symbol.toStringTag)));
      this.varint(object.byteLength);
      this.append(new Uint8Array(object.buffer, object.byteOffset, object.byteLength));
    } else if (object instanceof ArrayBuffer) {
      this.counted(Tag.arrayBuffer, object.byteLength);
      this.append(new Uint8Array(object));
    } else if (object instanceof RegExp) {
      this.tag(Tag.regexp);
      this.text(object.source);
      this.varint([...object.flags].reduce((bits, flag) => bits | (1 << REGEXP_FLAGS.indexOf(flag)), 0));
    } else if (object instanceof Date) this.double(Tag.date, object.getTime());
    else if (object instanceof Map) this.collection(Tag.map, [...object].flat(), Tag.mapEnd);
    else if (object instanceof Set) this.collection(Tag.set, [...object], Tag.setEnd);
    else if (object instanceof Error) this.error(object);
    else if ([Promise, WeakMap, WeakSet].some((Class) => object instanceof Class))
      throw cloneError(`${object} could not be cloned.`);
    else this.object(object);
  }

  /** @param {Error} error */
  error(error) {
    this.tag(Tag.error);
    for (const [tag, { name }] of ERROR_CLASSES) if (name === error.name) this.tag(tag);
    this.tag(Tag.message);
    this.text(String(error.message));
    this.tag(Tag.stack);
    this.text(String(error.stack));
    this.tag(Tag.cause);
    this.value(error.cause);
    this.tag(Tag.errorEnd);
  }
}

/** @param {Host} host */
module.exports = function makePost(host) {
  /** Away while it is written to, since a getter may post a message of its own. @type {Uint8Array | undefined} */
  let spare;

  return (/** @type {unknown} */ message, /** @type {any[]} */ transferList = []) => {
    if (!transferList.every((item) => item instanceof ArrayBuffer))
      throw cloneError('Only an ArrayBuffer can be transferred.');
    const writer = new Writer(host, spare ?? new Uint8Array(4096));
    spare = undefined;
    writer.counted(Tag.version, VERSION);
    writer.value(message);
    try {
      host.post(writer.bytes, writer.at);
    } catch (error) {
      throw cloneError(/** @type {Error} */ (error).message);
    }
    if (writer.bytes.length <= KEPT_SIZE) spare = writer.bytes;
    for (const buffer of transferList) /** @type {any} */ (buffer).transfer();
  };
};
