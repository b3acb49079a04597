'use strict';

/** Up to this length, a loop over a string is quicker than a call into Node. */
const SHORT_STRING = 24;

/** By their hash. */
const recentStrings = Array(4096).fill('');

/**
 * Latin-1 bytes as a string. A short one that has come before, as most keys have, needs neither making nor interning.
 * @param {Buffer} bytes @param {number} start @param {number} length @returns {string}
 */
function latin1String(bytes, start, length) {
  if (length > SHORT_STRING) return bytes.toString('latin1', start, start + length);
  let hash = length;
  for (let index = 0; index < length; index++) hash = (Math.imul(hash, 31) + bytes[start + index]) | 0;
  const slot = Math.imul(hash, 0x9e3779b1) >>> 20;
  const recent = recentStrings[slot];
  let isSame = recent.length === length;
  for (let index = 0; isSame && index < length; index++) isSame = recent.charCodeAt(index) === bytes[start + index];
  return isSame ? recent : (recentStrings[slot] = bytes.toString('latin1', start, start + length));
}

module.exports = { SHORT_STRING, latin1String };
