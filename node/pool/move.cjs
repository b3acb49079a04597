'use strict';
// `move`, with piscina's symbols, so that a class which was written for it can be moved too.

const transferableSymbol = Symbol.for('Piscina.transferable');
const valueSymbol = Symbol.for('Piscina.valueOf');
const moved = Symbol.for('brood.moved');

/** Marks a job's value or result to be transferred, not copied. @param {any} value */
function move(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (transferableSymbol in value && valueSymbol in value)
    return Object.defineProperty(value, moved, { value: true, configurable: true });
  return {
    [moved]: true,
    [transferableSymbol]: ArrayBuffer.isView(value) ? value.buffer : value,
    [valueSymbol]: value,
  };
}

/** @param {any} value */
const isMoved = (value) => typeof value === 'object' && value !== null && value[moved] === true;

/** @param {any} value @returns {any[]} */
const transferListOf = (value) => [value[transferableSymbol]].flat();

module.exports = { isMoved, move, transferListOf, transferableSymbol, valueSymbol };
