'use strict';
const assert = require('node:assert/strict');

/** The source of a worker that runs `body`, and prints "passed" or "failed". */
const script = (body) => `import assert from 'node:assert/strict'; import { store, bus } from 'brood';
  setInterval(() => {}, 1000);
  const next = async (topic) => {
    let hear;
    const heard = new Promise((resolve) => (hear = resolve));
    await bus.subscribe(topic, hear);
    return { heard };
  };
  process.on('message', (message) => console.log('failed: the app heard', message));
  try { ${body}; console.log('passed'); } catch (error) { console.log('failed', error); }`;

async function passes(program, count = 1) {
  await program.waitFor('^(passed|failed)', count);
  assert.doesNotMatch(program.output, /failed/);
}

module.exports = { passes, script };
