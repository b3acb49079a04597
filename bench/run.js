'use strict';
// Runs the rows in bench/rows, or those whose names start with an argument. The contenders of a row take turns.
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const ROUNDS = Number(process.env.ROUNDS ?? 5);

const format = (number) => number.toLocaleString('en-US', { maximumSignificantDigits: 3 });
const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

/**
 * A row has a `name`, a `title`, `contenders` that each measure once, and `targets`. A contender returns a number,
 * or an object whose `value` is the number and whose other fields are shown beside it.
 */
async function runRow({ name, title, contenders, targets }) {
  console.log(`\n${name}: ${title}`);
  const samples = Object.fromEntries(Object.keys(contenders).map((who) => [who, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [who, measure] of Object.entries(contenders)) {
      const result = await measure();
      samples[who].push(typeof result === 'number' ? { value: result } : result);
    }
  }
  const medians = {};
  const details = {};
  for (const [who, results] of Object.entries(samples)) {
    const fields = Object.keys(results[0]).map((field) => [field, median(results.map((result) => result[field]))]);
    ({ value: medians[who], ...details[who] } = Object.fromEntries(fields));
    const values = results.map((result) => result.value);
    const spread = `(${format(Math.min(...values))} to ${format(Math.max(...values))})`;
    const beside = Object.entries(details[who]).map(([field, number]) => `${field} ${format(number)}`);
    console.log(`  ${who.padEnd(36)}${format(medians[who]).padStart(12)}  ${spread.padEnd(28)}${beside.join(', ')}`.trimEnd());
  }
  for (const { what, value, atLeast = -Infinity, atMost = Infinity } of targets(medians, details)) {
    const wanted = atLeast > -Infinity ? `at least ${atLeast}` : `at most ${atMost}`;
    console.log(`  ${value >= atLeast && value <= atMost ? 'met   ' : 'MISSED'} ${what}: ${format(value)} (${wanted})`);
  }
}

async function main(wanted) {
  const folder = path.join(__dirname, 'rows');
  const rows = fs.readdirSync(folder).flatMap((file) => require(path.join(folder, file)));
  const chosen = rows.filter((row) => wanted.length === 0 || wanted.some((name) => row.name.startsWith(name)));
  if (chosen.length === 0) throw new Error(`no such row; there are ${rows.map((row) => row.name).join(', ')}`);
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, Linux ${os.release()}; medians of ${ROUNDS}`);
  for (const row of chosen) await runRow(row);
}

main(process.argv.slice(2).filter((word) => word !== '--quick')).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
