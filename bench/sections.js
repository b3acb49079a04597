'use strict';
// Every row, under the headings of docs/benchmarks.md. A row has:
//   name, work    its name on the command line, and its words in the manual
//   contenders    functions that each measure once, and give a number, or an object whose `value` is the number
//   targets       from figures.js
//   lessIsBetter  for a time or a size
//   rounds        if not three: a row that is long, or is itself a sample of thousands, has one
//   chart         its label in the README's chart. These are the main rows
//   load          its place on the latency chart
//   busy          it also runs beside a busy process on each core, and with `halfBusy`, on half of them
const { times } = require('./figures');
const messages = require('./rows/messages');
const { cores } = require('./tools');

const idle = {
  'Running a Node server': require('./rows/cluster'),
  'Dispatching each request': require('./rows/request'),
  'Pools and child processes from Node': require('./rows/package'),
  'Shared state and queues': require('./rows/store'),
  'Pools in C++': require('./rows/pool'),
  'Starting processes and workers from C++': require('./rows/process'),
  'Messages between processes': messages.processes,
  'Messages between threads': messages.threads,
  'The C++ server': [...require('./rows/http'), ...require('./rows/web')],
  'Searching and batches': require('./rows/commands'),
};

const besideBusy = (row, prefix, busyProcesses, words = '') => ({
  ...row,
  name: `${prefix}-${row.name}`,
  work: row.work + words,
  busyProcesses,
  targets: [times(1)],
  chart: row.halfBusy && !words ? `${row.chart}, busy machine` : undefined,
  load: undefined,
});

const busy = Object.values(idle)
  .flat()
  .flatMap((row) => [
    ...(row.halfBusy ? [besideBusy(row, 'busy-half', Math.ceil(cores / 2), ', with only half the cores busy')] : []),
    ...(row.busy ? [besideBusy(row, 'busy', cores)] : []),
  ]);

module.exports = { ...idle, 'On a busy machine': busy };
