'use strict';
// run.js [--quick] [--publish] [NAME...]: runs every row, or those with these names. A NAME may end in *.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { format, verdicts } = require('./figures');
const { publish } = require('./report');
const sections = require('./sections');
const { besideBusyProcesses, cores, node, npmPackage } = require('./tools');

const rows = Object.values(sections).flat();

const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

/** pm2 contacts its makers when it starts, so a row that has it runs where there is only loopback. */
function measureApart(row, who) {
  npmPackage('pm2');
  const namespaces = ['--map-root-user', '--net', '--pid', '--kill-child', '--mount-proc'];
  const command = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', process.execPath, __filename];
  const env = { ...process.env, BROOD_BENCH_ONE: JSON.stringify([row.name, who]) };
  return JSON.parse(execFileSync('unshare', [...namespaces, ...command], { env }));
}

/** For each contender, the medians of what it measured, and the `lowest` and `highest` of its values. */
async function measure(row, rounds) {
  const samples = Object.fromEntries(Object.keys(row.contenders).map((who) => [who, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [who, contender] of Object.entries(row.contenders)) {
      const result = 'pm2' in samples ? measureApart(row, who) : await contender();
      samples[who].push(typeof result === 'number' ? { value: result } : result);
    }
  }
  const summary = (results) => {
    const all = (field) => results.map((result) => result[field]);
    const medians = Object.fromEntries(Object.keys(results[0]).map((field) => [field, median(all(field))]));
    return { ...medians, lowest: Math.min(...all('value')), highest: Math.max(...all('value')) };
  };
  return Object.fromEntries(Object.entries(samples).map(([who, results]) => [who, summary(results)]));
}

function print(row, figures) {
  for (const [who, { value, lowest, highest, ...others }] of Object.entries(figures)) {
    const spread = `(${format(lowest)} to ${format(highest)})`;
    const beside = Object.entries(others).map(([field, number]) => `${field} ${format(number)}`);
    console.log(`  ${who.padEnd(40)}${format(value).padStart(12)}  ${spread.padEnd(28)}${beside.join(', ')}`.trimEnd());
  }
  for (const { isMet, wanted, measured } of verdicts(row, figures))
    console.log(`  ${isMet ? 'met   ' : 'MISSED'} ${wanted}: ${measured}`);
}

function rowsNamed(pattern) {
  const found = rows.filter(({ name }) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
  );
  if (found.length === 0) throw new Error(`no row ${pattern}; there are ${rows.map((row) => row.name).join(', ')}`);
  return found;
}

async function main({ values: options, positionals: names }) {
  const chosen = names.length > 0 ? names.flatMap(rowsNamed) : rows.filter((row) => row.chart || !options.quick);
  const nodeVersion = execFileSync(node, ['-p', 'process.versions.node'], { encoding: 'utf8' }).trim();
  const system = `Linux ${os.release().split('-')[0]}, Node ${nodeVersion}`;
  const machine = `${cores} cores of an ${os.cpus()[0].model}, ${system}`;
  console.log(machine);
  const missed = [];
  for (const row of chosen) {
    console.log(`\n${row.name}: ${row.work}`);
    const rounds = Number(process.env.ROUNDS ?? (options.quick ? 1 : (row.rounds ?? 3)));
    const figures = await besideBusyProcesses(row.busyProcesses ?? 0, () => measure(row, rounds));
    print(row, figures);
    if (options.publish) publish(machine, row.name, figures);
    if (!verdicts(row, figures).every((verdict) => verdict.isMet)) missed.push(row.name);
  }
  console.log(missed.length === 0 ? '\nEvery target is met.' : `\nMissed: ${missed.join(', ')}`);
  process.exitCode = missed.length === 0 ? 0 : 1;
}

if (process.env.BROOD_BENCH_ONE) {
  const [name, who] = JSON.parse(process.env.BROOD_BENCH_ONE);
  const contender = rowsNamed(name)[0].contenders[who];
  contender().then((result) => process.stdout.write(JSON.stringify(result), () => process.exit()));
} else {
  // Stores and control sockets stay apart from the user's own.
  process.env.BROOD_HOME = fs.mkdtempSync(path.join(process.env.BROOD_CACHE, 'home-'));
  process.on('exit', () => fs.rmSync(process.env.BROOD_HOME, { recursive: true }));
  main(parseArgs({ options: { quick: { type: 'boolean' }, publish: { type: 'boolean' } }, allowPositionals: true }));
}
