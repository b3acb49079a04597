'use strict';
// How values are kept, as src/store/stored_value.hpp defines it.
const v8 = require('node:v8');
const { NOT_PLAIN, readPlain } = require('./plain_reader.cjs');

const V8_MARK = 0xff;
const LARGEST = 64 << 20;
const SMALL = 1024;

/** @param {string} text */
const isCount = (text) => text.length <= 17 && /^(0|-?[1-9]\d*)$/.test(text) && Number.isSafeInteger(Number(text));

// Node's `advanced` channel, whose format the C++ side shares, puts a 0 before each Buffer or typed array.
class Serializer extends v8.DefaultSerializer {
  /** @param {unknown} view */
  _writeHostObject(view) {
    this.writeUint32(0);
    Reflect.get(v8.DefaultSerializer.prototype, '_writeHostObject').call(this, view);
  }
}

class Deserializer extends v8.DefaultDeserializer {
  _readHostObject() {
    return this.readUint32() === 0
      ? Reflect.get(v8.DefaultDeserializer.prototype, '_readHostObject').call(this)
      : this.readValue();
  }
}

/** @param {unknown} value @returns {import('./protocol.cjs').Bytes} */
function encode(value) {
  if (value === undefined) return undefined;
  if (Number.isSafeInteger(value) && !Object.is(value, -0)) return String(value);
  const bytes =
    typeof value === 'string' && !isCount(value) && !/\p{Surrogate}/u.test(value) ? value : serialize(value);
  if (bytes.length > LARGEST) throw new RangeError('brood: the value is larger than 64 MiB');
  return bytes;
}

/** @param {unknown} value */
function serialize(value) {
  const serializer = new Serializer();
  serializer.writeHeader();
  serializer.writeValue(value);
  return asVersion15(serializer.releaseBuffer());
}

/**
 * Node 18 to 26 read no later version of V8's format. Version 16 has the same bytes for any value that fits a store.
 * @param {Buffer} bytes
 */
function asVersion15(bytes) {
  if (bytes[1] > 16) throw new RangeError(`brood: version ${bytes[1]} of V8's format is unknown; upgrade Brood`);
  bytes[1] = 15;
  return bytes;
}

/** @param {import('./protocol.cjs').Bytes} bytes @returns {any} */
function decode(bytes) {
  if (bytes === undefined) return undefined;
  if (typeof bytes === 'string' || bytes[0] !== V8_MARK) {
    const text = bytes.toString();
    return isCount(text) ? Number(text) : text;
  }
  const plain = bytes.length <= SMALL ? readPlain(bytes) : NOT_PLAIN;
  if (plain !== NOT_PLAIN) return plain;
  // A Buffer inside becomes a view of these bytes.
  const deserializer = new Deserializer(asVersion15(Buffer.from(bytes)));
  deserializer.readHeader();
  return deserializer.readValue();
}

module.exports = { decode, encode };
