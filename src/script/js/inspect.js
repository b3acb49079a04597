'use strict';
// Values and errors as text. `console.log` follows Node for values that fit on a line, and keeps longer ones on one
// too.

const DEEPEST = 2;
const MOST_ITEMS = 100;

/** @param {string} text */
function quote(text) {
  const mark = ["'", '"', '`'].find((each) => !text.includes(each)) ?? "'";
  return mark + JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll(mark, `\\${mark}`) + mark;
}

/** @param {string} label @param {string} brackets @param {string[]} items @param {number} count */
function enclose(label, [open, close], items, count = items.length) {
  const more = count - items.length;
  const all = more > 0 ? [...items, `... ${more} more item${more > 1 ? 's' : ''}`] : items;
  return `${label}${open}${all.length > 0 ? ` ${all.join(', ')} ` : ''}${close}`;
}

/** @param {any} value @param {object[]} parents @returns {string} */
function inspect(value, parents = []) {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return value.name ? `[Function: ${value.name}]` : '[Function (anonymous)]';
  if (typeof value !== 'object' || value === null || value instanceof RegExp)
    return Object.is(value, -0) ? '-0' : String(value);
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'Invalid Date' : value.toISOString();
  if (value instanceof Error) return parents.length > 0 ? `[${value}]` : `${value}\n${value.stack}`;
  if (parents.includes(value)) return '[Circular]';
  const name = value.constructor?.name ?? 'Object';
  if (parents.length > DEEPEST) return `[${name}]`;

  const inner = (/** @type {unknown} */ each) => inspect(each, [...parents, value]);
  /** @param {Iterable<any>} items */
  const some = (items) => Array.from(items).slice(0, MOST_ITEMS);
  if (Array.isArray(value)) return enclose('', '[]', some(value).map(inner), value.length);
  if (value instanceof Set) return enclose(`Set(${value.size}) `, '{}', some(value).map(inner), value.size);
  if (value instanceof Map)
    return enclose(
      `Map(${value.size}) `,
      '{}',
      some(value).map((entry) => entry.map(inner).join(' => ')),
      value.size,
    );
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
    const array = /** @type {Uint8Array} */ (value);
    return enclose(`${name}(${array.length}) `, '[]', some(array.subarray(0, MOST_ITEMS)).map(inner), array.length);
  }
  const fields = Object.keys(value).map(
    (key) => `${/^[a-z_]\w*$/i.test(key) ? key : quote(key)}: ${inner(value[key])}`,
  );
  return enclose(name === 'Object' ? '' : `${name} `, '{}', fields);
}

/** @param {unknown} value */
const plain = (value) => (typeof value === 'string' ? value : inspect(value));

/** @type {Record<string, (value: any) => string>} */
const conversions = {
  s: plain,
  d: (value) => inspect(typeof value === 'bigint' ? value : Number(value)),
  i: (value) => inspect(typeof value === 'bigint' ? value : parseInt(value, 10)),
  f: (value) => inspect(parseFloat(value)),
  j: (value) => JSON.stringify(value),
  o: inspect,
  O: inspect,
  c: () => '',
};

/** @param {unknown[]} args */
function format(args) {
  const [first, ...rest] = args;
  if (typeof first !== 'string' || rest.length === 0) return args.map(plain).join(' ');
  const filled = first.replace(/%([sdifjoOc%])/g, (whole, letter) => {
    if (letter === '%') return '%';
    return rest.length > 0 ? conversions[letter](rest.shift()) : whole;
  });
  return [filled, ...rest.map(plain)].join(' ');
}

/** @param {Host} host */
function makeConsole(host) {
  /** @param {1 | 2} descriptor @returns {(...args: unknown[]) => void} */
  const printer =
    (descriptor) =>
    (...args) =>
      host.print(descriptor, `${format(args)}\n`);
  /** @type {Map<string, number>} */
  const starts = new Map();
  const [log, error] = [printer(1), printer(2)];
  return {
    ...{ log, info: log, debug: log, dir: log, error, warn: error, trace: error },
    /** @type {(truth: unknown, ...args: unknown[]) => void} */
    assert: (truth, ...args) =>
      void (truth || error(args.length > 0 ? `Assertion failed: ${args.shift()}` : 'Assertion failed', ...args)),
    time: (label = 'default') => void starts.set(label, host.now()),
    timeEnd: (label = 'default') => log(`${label}: ${(host.now() - (starts.get(label) ?? NaN)).toFixed(3)}ms`),
  };
}

/** @param {any} error */
function describe(error) {
  if (!(error instanceof Error)) return { message: format([error]) };
  const { name, message, code, stack, sourceURL, line } = /** @type {any} */ (error);
  // The engine writes frames as "function@file:line:column". The first outside the runtime is the script's.
  const frames = String(stack ?? '')
    .split('\n')
    .filter((frame) => /:\d+:\d+$/.test(frame) && !frame.includes('@brood:'));
  const place =
    sourceURL && !sourceURL.startsWith('brood:') ? [sourceURL, line] : frames[0]?.match(/@(.*):(\d+):\d+$/)?.slice(1);
  const trace = frames.map((frame) =>
    frame.replace(/^([^@]*)@(.*)/, (_, call, at) => (call ? `\n    at ${call} (${at})` : `\n    at ${at}`)),
  );
  return {
    name,
    message,
    code,
    stack: `${name}: ${message}${trace.join('')}`,
    file: place?.[0],
    line: Number(place?.[1] ?? 0),
  };
}

module.exports = { describe, makeConsole };
