'use strict';
// run.js [--quick] [--publish] [NAME...]: runs the rows in bench/rows, or those whose names start with a NAME.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { format, isMet, publish, wantedBy } = require('./report');
const { isQuick, npmPackage } = require('./tools');

const ROUNDS = Number(process.env.ROUNDS ?? (isQuick ? 1 : 3));

const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

/**
 * A row has a `name`, a `title`, `contenders` that each measure once, and `targets`. A contender returns a number,
 * or an object whose `value` is the number and whose other fields are shown beside it. A quick run leaves out the
 * rows that are `long`, and the contenders that match `alsoRan`.
 */
const rows = ['cluster', 'request', 'process', 'thread', 'http', 'web', 'commands', 'store', 'package', 'wide'].flatMap(
  (file) => require(`./rows/${file}`),
);

/** pm2 contacts its makers when it starts, so a row that has it runs where there is only loopback. */
function measureApart(row, who) {
  npmPackage('pm2');
  const script = 'ip link set lo up && exec "$@"';
  const self = [process.execPath, __filename, ...(isQuick ? ['--quick'] : [])];
  const env = { ...process.env, BROOD_BENCH_ONE: JSON.stringify([row.name, who]) };
  return JSON.parse(
    execFileSync(
      'unshare',
      ['--map-root-user', '--net', '--pid', '--kill-child', '--mount-proc', 'sh', '-c', script, 'sh', ...self],
      { env },
    ),
  );
}

async function runRow(row) {
  console.log(`\n${row.name}: ${row.title}`);
  const names = Object.keys(row.contenders).filter((who) => !(isQuick && row.alsoRan?.test(who)));
  const samples = Object.fromEntries(names.map((who) => [who, []]));
  const rounds = row.name.startsWith('wide') && !process.env.ROUNDS ? 1 : ROUNDS;
  for (let round = 0; round < rounds; round++) {
    for (const who of names) {
      const result = names.includes('pm2') ? measureApart(row, who) : await row.contenders[who]();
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
    console.log(
      `  ${who.padEnd(40)}${format(medians[who]).padStart(12)}  ${spread.padEnd(28)}${beside.join(', ')}`.trimEnd(),
    );
  }
  const targets = row.targets(medians, details);
  for (const target of targets)
    console.log(
      `  ${isMet(target) ? 'met   ' : 'MISSED'} ${target.what}: ${format(target.value)} (${wantedBy(target)})`,
    );
  return { name: row.name, title: row.title, medians, details, targets };
}

async function main(words) {
  const wanted = words.filter((word) => word !== '--quick' && word !== '--publish');
  const chosen = rows.filter((row) =>
    wanted.length === 0 ? !(isQuick && row.long) : wanted.some((name) => row.name.startsWith(name)),
  );
  if (chosen.length === 0) throw new Error(`no such row; there are ${rows.map((row) => row.name).join(', ')}`);
  const machine = `${os.availableParallelism()} cores of an ${os.cpus()[0].model}, Linux ${os.release().split('-')[0]}; medians of ${ROUNDS}${process.env.ROUNDS || isQuick ? '' : ', and one round of each wide row'}`;
  console.log(machine);
  const results = [];
  for (const row of chosen) results.push(await runRow(row));
  if (words.includes('--publish')) publish(machine, results);
  const missed = results.filter((result) => !result.targets.every(isMet)).map((result) => result.name);
  console.log(missed.length === 0 ? '\nEvery target is met.' : `\nMissed: ${missed.join(', ')}`);
  process.exitCode = missed.length === 0 ? 0 : 1;
}

if (process.env.BROOD_BENCH_ONE) {
  const [name, who] = JSON.parse(process.env.BROOD_BENCH_ONE);
  rows
    .find((row) => row.name === name)
    .contenders[who]()
    .then((result) => process.stdout.write(JSON.stringify(result), () => process.exit()));
} else {
  // Stores and control sockets stay apart from the user's own.
  process.env.BROOD_HOME = fs.mkdtempSync(path.join(process.env.BROOD_CACHE, 'home-'));
  process.on('exit', () => fs.rmSync(process.env.BROOD_HOME, { recursive: true }));
  main(process.argv.slice(2));
}
