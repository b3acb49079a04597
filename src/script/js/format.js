'use strict';
// The part of V8's format that passes between a script and C++. value/v8_format.hpp has all of it.

const tag = (/** @type {string} */ letter) => letter.charCodeAt(0);

module.exports = {
  Tag: Object.freeze({
    version: 0xff,
    undefined: tag('_'),
    null: tag('0'),
    true: tag('T'),
    false: tag('F'),
    int32: tag('I'),
    number: tag('N'),
    bigint: tag('Z'),
    latin1: tag('"'),
    utf8: tag('S'),
    utf16: tag('c'),
    object: tag('o'),
    objectEnd: tag('{'),
    array: tag('A'),
    arrayEnd: tag('$'),
    hole: tag('-'),
    map: tag(';'),
    mapEnd: tag(':'),
    set: tag("'"),
    setEnd: tag(','),
    date: tag('D'),
    regexp: tag('R'),
    arrayBuffer: tag('B'),
    view: tag('\\'),
    reference: tag('^'),
    error: tag('r'),
    message: tag('m'),
    stack: tag('s'),
    cause: tag('c'),
    errorEnd: tag('.'),
  }),
  VERSION: 15,
  /** In the order of Buffer::Kind. As in Node, a Buffer arrives in a worker as a Uint8Array. */
  VIEW_KINDS: (
    'Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float32Array Float64Array ' +
    'DataView Uint8Array BigInt64Array BigUint64Array Float16Array'
  ).split(' '),
  /** @type {[number, ErrorConstructor][]} */
  ERROR_CLASSES: [
    [tag('E'), EvalError],
    [tag('R'), RangeError],
    [tag('F'), ReferenceError],
    [tag('S'), SyntaxError],
    [tag('T'), TypeError],
    [tag('U'), URIError],
  ],
  /** The lowest bit first. */
  REGEXP_FLAGS: [...'gimyus-dv'],
  /** Beyond so many characters, C++ converts a string in less time than a loop here. */
  LONG_TEXT: 192,
};
