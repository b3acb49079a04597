'use strict';
// Reads the part of V8's format that JSON could also hold. For a small value, it is done before a `v8.Deserializer` has
// been made. src/value/v8_format.hpp has all of the tags.
const { latin1String } = require('../short_strings.cjs');

const [
  PADDING,
  UNDEFINED,
  NULL,
  TRUE,
  FALSE,
  INTEGER,
  DOUBLE,
  LATIN1,
  UTF16,
  UTF8,
  OBJECT,
  OBJECT_END,
  ARRAY,
  ARRAY_END,
] = Buffer.from('\0_0TFIN"cSo{A$');
const CONSTANTS = new Map([
  [UNDEFINED, undefined],
  [NULL, null],
  [TRUE, true],
  [FALSE, false],
]);
const VERSION = 15;
/** What is left for V8 to read. */
const NOT_PLAIN = Symbol('not plain');

class PlainReader {
  #bytes;
  #at = 2;

  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  /** @returns {any} */
  value() {
    let tag = this.#bytes[this.#at++];
    while (tag === PADDING) tag = this.#bytes[this.#at++];
    if (tag === LATIN1) return this.#string('latin1');
    if (tag === OBJECT) return this.#object();
    if (tag === ARRAY) return this.#array();
    if (tag === INTEGER) {
      const zigzag = this.#varint();
      return (zigzag >>> 1) ^ -(zigzag & 1);
    }
    if (tag === DOUBLE) return this.#bytes.readDoubleLE((this.#at += 8) - 8);
    if (tag === UTF16 || tag === UTF8) return this.#string(tag === UTF8 ? 'utf8' : 'utf16le');
    return CONSTANTS.has(tag) ? CONSTANTS.get(tag) : NOT_PLAIN;
  }

  #varint() {
    for (let number = 0, shift = 0; ; shift += 7) {
      const byte = this.#bytes[this.#at++];
      number |= (byte & 0x7f) << shift;
      if (!(byte & 0x80)) return number >>> 0;
    }
  }

  /** @param {BufferEncoding} encoding */
  #string(encoding) {
    const size = this.#varint();
    const start = (this.#at += size) - size;
    if (this.#at > this.#bytes.length) return NOT_PLAIN;
    return encoding === 'latin1'
      ? latin1String(this.#bytes, start, size)
      : this.#bytes.toString(encoding, start, this.#at);
  }

  #object() {
    /** @type {any} */
    const object = {};
    while (this.#bytes[this.#at] !== OBJECT_END) {
      const key = this.value();
      const value = key === NOT_PLAIN || key === '__proto__' ? NOT_PLAIN : this.value();
      if (value === NOT_PLAIN) return NOT_PLAIN;
      object[key] = value;
    }
    this.#at++;
    this.#varint();
    return object;
  }

  #array() {
    const array = [];
    for (let left = this.#varint(); left > 0; left--) {
      if (array[array.push(this.value()) - 1] === NOT_PLAIN) return NOT_PLAIN;
    }
    if (this.#bytes[this.#at++] !== ARRAY_END) return NOT_PLAIN;
    this.#varint();
    this.#varint();
    return array;
  }
}

/** @param {Buffer} bytes With their header. */
const readPlain = (bytes) => (bytes[1] === VERSION ? new PlainReader(bytes).value() : NOT_PLAIN);

module.exports = { NOT_PLAIN, readPlain };
