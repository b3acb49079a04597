'use strict';
// Reads what value/v8_writer.cpp wrote, and so checks nothing.
const { ERROR_CLASSES, LONG_TEXT, REGEXP_FLAGS, Tag, VIEW_KINDS } = require('./format');

const float = new Float64Array(1);
const floatBytes = new Uint8Array(float.buffer);
/** Short strings by their hash. One that has come before, as most keys have, needs neither making nor interning. */
const recent = Array(1024).fill('');

class Reader {
  at = 2;
  /** By their ids. @type {unknown[]} */
  objects = [];

  /** @param {Host} host @param {Uint8Array} bytes */
  constructor(host, bytes) {
    this.host = host;
    this.bytes = bytes;
  }

  varint() {
    let number = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7)
      number |= ((byte = this.bytes[this.at++]) & 0x7f) << shift;
    return number;
  }

  /** Takes the tag only if it is next. @param {number} tag */
  skip(tag) {
    const isNext = this.bytes[this.at] === tag;
    if (isNext) this.at++;
    return isNext;
  }

  /** @param {number} size */
  take(size) {
    return this.bytes.slice(this.at, (this.at += size));
  }

  double() {
    for (let index = 0; index < 8; index++) floatBytes[index] = this.bytes[this.at++];
    return float[0];
  }

  /** @returns {any} */
  value() {
    const tag = this.bytes[this.at++];
    if (tag === Tag.latin1 || tag === Tag.utf8 || tag === Tag.utf16) return this.text(tag);
    if (tag === Tag.int32) {
      const zigzag = this.varint();
      return (zigzag >>> 1) ^ -(zigzag & 1);
    }
    if (tag === Tag.object) return this.object();
    if (tag === Tag.array) return this.array();
    if (tag === Tag.number) return this.double();
    if (tag === Tag.true || tag === Tag.false) return tag === Tag.true;
    if (tag === Tag.null) return null;
    if (tag === Tag.undefined) return undefined;
    if (tag === Tag.bigint) return this.bigint();
    if (tag === Tag.reference) return this.objects[this.varint()];
    // A Value has no cycles, so nothing inside refers to it.
    const id = this.objects.push(null) - 1;
    return (this.objects[id] = this.builtIn(tag));
  }

  /** @param {number} tag @returns {string} */
  text(tag) {
    const tagAt = this.at - 1;
    const size = this.varint();
    const start = this.at;
    this.at += size;
    if (size > LONG_TEXT || tag === Tag.utf16) return this.host.readText(this.bytes, tagAt);
    return tag === Tag.latin1 && size <= 24 ? shortAscii(this.bytes, start, size) : utf8(this.bytes, start, this.at);
  }

  object() {
    /** @type {Record<string, unknown>} */
    const object = {};
    this.objects.push(object);
    while (!this.skip(Tag.objectEnd)) {
      const key = this.text(this.bytes[this.at++]);
      const value = this.value();
      if (key !== '__proto__') object[key] = value;
      else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
    }
    this.varint();
    return object;
  }

  array() {
    /** @type {unknown[]} */
    const array = [];
    this.objects.push(array);
    for (let left = this.varint(); left > 0; left--) {
      if (this.skip(Tag.hole)) array.length++;
      else array.push(this.value());
    }
    this.at += 2;
    this.varint();
    return array;
  }

  bigint() {
    const header = this.varint();
    const digits = Array.from(this.take(header >> 1).reverse(), (byte) => byte.toString(16).padStart(2, '0'));
    return BigInt(`0x0${digits.join('')}`) * (header & 1 ? -1n : 1n);
  }

  /** @param {number} tag */
  builtIn(tag) {
    switch (tag) {
      case Tag.date:
        return new Date(this.double());
      case Tag.regexp: {
        const [source, bits] = [this.value(), this.varint()];
        return new RegExp(source, REGEXP_FLAGS.filter((_, bit) => bits & (1 << bit)).join(''));
      }
      case Tag.map: {
        const map = new Map();
        while (!this.skip(Tag.mapEnd)) map.set(this.value(), this.value());
        this.varint();
        return map;
      }
      case Tag.set: {
        const set = new Set();
        while (!this.skip(Tag.setEnd)) set.add(this.value());
        this.varint();
        return set;
      }
      case Tag.arrayBuffer:
        return this.take(this.varint()).buffer;
      case Tag.view: {
        this.at++;
        const View = Reflect.get(globalThis, VIEW_KINDS[this.varint()]);
        return new View(this.take(this.varint()).buffer);
      }
      default:
        return this.error();
    }
  }

  error() {
    const [, Class] = ERROR_CLASSES.find(([tag]) => this.skip(tag)) ?? [0, Error];
    const message = this.skip(Tag.message) ? this.value() : '';
    const stack = this.skip(Tag.stack) ? this.value() : '';
    const error = new Class(message, this.skip(Tag.cause) ? { cause: this.value() } : undefined);
    this.at++;
    return Object.assign(error, { stack });
  }
}

/** @param {Uint8Array} bytes @param {number} start @param {number} size */
function shortAscii(bytes, start, size) {
  let hash = size;
  for (let index = 0; index < size; index++) hash = (Math.imul(hash, 31) + bytes[start + index]) | 0;
  const slot = Math.imul(hash, 0x9e3779b1) >>> 22;
  const known = recent[slot];
  let isSame = known.length === size;
  for (let index = 0; isSame && index < size; index++) isSame = known.charCodeAt(index) === bytes[start + index];
  return isSame ? known : (recent[slot] = utf8(bytes, start, start + size));
}

/** @param {Uint8Array} bytes @param {number} at @param {number} end */
function utf8(bytes, at, end) {
  const units = [];
  while (at < end) {
    let point = bytes[at++];
    if (point >= 0x80) {
      const more = Math.clz32(~point << 24) - 1;
      point &= 0x3f >> more;
      for (const last = at + more; at < last;) point = (point << 6) | (bytes[at++] & 0x3f);
    }
    if (point > 0xffff) units.push(0xd7c0 + (point >> 10));
    units.push(point > 0xffff ? 0xdc00 + (point & 0x3ff) : point);
  }
  return String.fromCharCode(...units);
}

/** @type {(host: Host) => (frame: Uint8Array) => unknown} */
module.exports = (host) => (frame) => new Reader(host, frame).value();
