'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { built, cached, condaProgram, least, printed, scaled, timed } = require('../tools');

/** A table and its ids, made on first use. */
async function input(shape, megabytes, ids) {
  const stem = cached(`inputs/${shape}-${megabytes}-${ids}`);
  const [file, list, count] = ['csv', 'ids.csv', 'count'].map((extension) => `${stem}.${extension}`);
  fs.mkdirSync(path.dirname(stem), { recursive: true });
  if (!fs.existsSync(count))
    fs.writeFileSync(count, String(await printed(built('bench/make_csv'), shape, megabytes, ids, file, list)));
  return { file, list, expected: Number(fs.readFileSync(count, 'utf8')) };
}

function search(name, title, shape, size, atLeast, chart) {
  const checked =
    (command, copies = 1) =>
    async () => {
      const { file, list, expected } = await input(shape, ...size);
      await timed([built('bench/read_limit'), file]); // Into the page cache.
      const { seconds, output, ...use } = await timed(command(file, list));
      // Only the id column has a capital C.
      assert.equal(output.toString('latin1').match(/C\d+/g).length, copies * expected);
      return { value: seconds, ...use };
    };
  const table = (file) =>
    `read_csv('${file}', all_varchar = true, header = true, delim = ',', quote = '"', escape = '"')`;
  return {
    name,
    title: `seconds to search ${title}`,
    contenders: {
      Brood: checked((file, list) => [built('brood'), 'search', file, '--ids', list]),
      // It has no semi-join, so each id comes out twice.
      xsv: checked((file, list) => [condaProgram('xsv'), 'join', 'id', file, 'id', list], 2),
      qsv: checked((file, list) => [condaProgram('qsv'), 'join', '--left-semi', 'id', file, 'id', list]),
      DuckDB: checked((file, list) => [
        condaProgram('duckdb', 'duckdb-cli'),
        '-c',
        `COPY (SELECT * FROM ${table(file)} WHERE id IN (SELECT id FROM ${table(list)})) TO '/dev/stdout' (USE_TMP_FILE false)`,
      ]),
      'limit: reading it': async () =>
        (await timed([built('bench/read_limit'), (await input(shape, ...size)).file])).seconds,
    },
    long: !chart,
    alsoRan: /DuckDB|limit/,
    targets: (time) => [
      { what: 'times the best peer', value: least(time, 'xsv', 'qsv', 'DuckDB') / time.Brood, atLeast, chart },
    ],
  };
}

const JOBS = scaled(2000);

function jobs(...command) {
  return async () => {
    const list = Array.from({ length: JOBS }, (_, index) => `${index}\n`);
    const { seconds, output, 'CPU s': cpu } = await timed(command, list.join(''));
    assert.deepEqual(String(output).split(/^/m).sort(), list.sort());
    return { value: seconds, 'CPU s': cpu };
  };
}

module.exports = [
  search(
    'search',
    'for 1,000 ids in 1.5 GB with 201 columns',
    'wide',
    [scaled(1500), 1000],
    20,
    'Searching a 1.5 GB CSV',
  ),
  search('search-narrow', '500 MB with 3 columns', 'narrow', [scaled(500), 1000], 5),
  search('search-quoted', '500 MB of quoted text with line breaks', 'quoted', [scaled(500), 1000], 5),
  search('search-last', 'the last of 201 columns, in 500 MB', 'last', [scaled(500), 1000], 5),
  search('search-half', '500 MB of which half the rows match', 'wide', [scaled(500), 0], 5),
  search('search-tiny', '1 kB', 'narrow', [0.001, 3], 1),
  {
    name: 'each',
    title: 'seconds for 2,000 commands, 4 at once',
    contenders: {
      Brood: jobs(built('brood'), 'each', '-j4', '--', 'echo'),
      'xargs, output not grouped': jobs('xargs', '-P4', '-n1', 'echo'),
      'GNU parallel': jobs('parallel', '-j4', 'echo'),
      'limit: posix_spawn, no pipes': async () => JOBS / (await printed(built('bench/launch'), JOBS, 0, '/bin/echo')),
    },
    targets: (time) => [
      { what: 'times xargs', value: least(time, 'xargs') / time.Brood, atLeast: 1, chart: 'Running 2,000 commands' },
      { what: 'times GNU parallel', value: time['GNU parallel'] / time.Brood, atLeast: 6 },
    ],
  },
];
