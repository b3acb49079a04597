'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { times } = require('../figures');
const { built, cached, condaProgram, node, printed, timed } = require('../tools');

/** A table and its ids, made on first use. */
async function input(shape, megabytes, ids) {
  const stem = cached(`inputs/${shape}-${megabytes}-${ids}`);
  const [file, list, count] = ['csv', 'ids.csv', 'count'].map((extension) => `${stem}.${extension}`);
  fs.mkdirSync(path.dirname(stem), { recursive: true });
  if (!fs.existsSync(count))
    fs.writeFileSync(count, String(await printed(built('bench/make_csv'), shape, megabytes, ids, file, list)));
  return { file, list, expected: Number(fs.readFileSync(count, 'utf8')) };
}

function search(name, what, shape, size, atLeast, more) {
  const checked =
    (command, copies = 1) =>
    async () => {
      const { file, list, expected } = await input(shape, ...size);
      await timed([built('bench/read_limit'), file]); // Into the page cache.
      const { seconds, output, ...use } = await timed(command(file, list));
      // Only the id column has a capital C.
      assert.equal(output.toString('latin1').match(/C\d+/g).length, copies * expected);
      return { value: seconds * 1000, ...use };
    };
  const table = (file) =>
    `read_csv('${file}', all_varchar = true, header = true, delim = ',', quote = '"', escape = '"')`;
  return {
    name,
    work: `Searching ${what}, ms`,
    lessIsBetter: true,
    contenders: {
      Brood: checked((file, list) => [built('brood'), 'search', file, '--ids', list]),
      // It has no semi-join, so each id comes out twice.
      xsv: checked((file, list) => [condaProgram('xsv'), 'join', 'id', file, 'id', list], 2),
      qsv: checked((file, list) => [condaProgram('qsv'), 'join', '--left-semi', 'id', file, 'id', list]),
      DuckDB: checked((file, list) => [
        condaProgram('duckdb', 'duckdb-cli'),
        '-c',
        `COPY (SELECT * FROM ${table(file)} WHERE id IN (SELECT id FROM ${table(list)}))
         TO '/dev/stdout' (USE_TMP_FILE false)`,
      ]),
      'limit: reading it': async () =>
        (await timed([built('bench/read_limit'), (await input(shape, ...size)).file])).seconds * 1000,
    },
    targets: [times(atLeast)],
    ...more,
  };
}

function jobs(count, ...command) {
  return async () => {
    const list = Array.from({ length: count }, (_, index) => `${index}\n`);
    const { seconds, output, 'CPU s': cpu } = await timed(command, list.join(''));
    assert.deepEqual(String(output).split(/^/m).sort(), list.sort());
    return { value: count / seconds, 'CPU s': cpu };
  };
}

const milliseconds =
  (...command) =>
  async () =>
    (await timed(command, 'id\n1\n')).seconds * 1000;

module.exports = [
  search('search', '1.5 GB with 201 columns for 1,000 ids', 'wide', [1500, 1000], 20, {
    chart: 'Searching a CSV file',
  }),
  search('search-narrow', '500 MB with 3 columns', 'narrow', [500, 1000], 5, { busy: true }),
  search('search-quoted', '500 MB of quoted text with line breaks', 'quoted', [500, 1000], 5),
  search('search-last', 'the last of 201 columns in 500 MB', 'last', [500, 1000], 5),
  search('search-half', '500 MB in which half the rows match', 'wide', [500, 0], 5),
  search('search-tiny', '1 kB', 'narrow', [0.001, 3], 1),
  {
    name: 'each',
    work: 'Commands/s through `each`: 2,000, 4 at once',
    contenders: {
      Brood: jobs(2000, built('brood'), 'each', '-j4', '--', 'echo'),
      xargs: jobs(2000, 'xargs', '-P4', '-n1', 'echo'),
      'GNU parallel': jobs(2000, 'parallel', '-j4', 'echo'),
      'limit: posix_spawn, no pipes': () => printed(built('bench/launch'), 0, '/bin/echo'),
    },
    targets: [times(1), times(0.9, 'limit')],
    chart: 'Running 2,000 commands',
  },
  {
    name: 'each-many',
    work: 'Commands/s through `each`: 20,000, 4 at once',
    contenders: {
      Brood: jobs(20_000, built('brood'), 'each', '-j4', '--', 'echo'),
      xargs: jobs(20_000, 'xargs', '-P4', '-n1', 'echo'),
    },
    targets: [times(1)],
    rounds: 1,
  },
  {
    name: 'start',
    work: 'A command that has next to nothing to do, ms',
    lessIsBetter: true,
    contenders: {
      Brood: milliseconds(built('brood'), 'each', '--', 'true'),
      Node: milliseconds(node, '-e', ''),
      xargs: milliseconds('xargs', '-n1', 'true'),
    },
    targets: [times(1, 'Node')],
  },
];
