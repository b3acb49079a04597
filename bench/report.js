'use strict';
// Keeps each row's latest figures in results.json, and writes the manual's tables and charts from them.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { latencyChart, ratioChart } = require('./charts');
const { bestOf, format, isOurs, ratio, verdicts } = require('./figures');
const sections = require('./sections');

const resultsFile = path.join(__dirname, 'results.json');
const doc = (name) => path.join(__dirname, '../docs', name);
const tableLine = (...cells) => `| ${cells.join(' | ')} |\n`;

/** A line for Brood, and one for each other way in which the row runs it. */
function linesOf({ row, figures }) {
  const best = bestOf(row, figures);
  return Object.keys(figures)
    .filter(isOurs)
    .map((who) => {
      const work = who === 'Brood' ? row.work : `The same, ${who.replace('Brood, ', '')}`;
      const own = format(figures[who].value);
      if (!best) return tableLine(work, own, '', '', '');
      const times = ratio(row, figures, who, best);
      const shown = Number.isFinite(times) ? `${format(times)}×` : '';
      return tableLine(
        work,
        own,
        best,
        format(figures[best].value),
        Number(format(times)) < 1 ? `**${shown}**` : shown,
      );
    });
}

const missesOf = ({ row, figures }) =>
  verdicts(row, figures)
    .filter(({ isMet }) => !isMet)
    .map(({ wanted, measured }) => tableLine(`\`${row.name}\``, wanted, measured));

/** Replaces the body of the first table under a heading. */
function withTable(page, heading, lines) {
  const start = page.indexOf(`# ${heading}\n`);
  assert.ok(start >= 0, `docs/benchmarks.md has no heading "${heading}"`);
  return page.slice(0, start) + page.slice(start).replace(/^(\|-.*\n)(\|.*\n)*/m, (_, rule) => rule + lines.join(''));
}

function publish(machine, name, figures) {
  const kept = JSON.parse(fs.readFileSync(resultsFile, 'utf8'));
  const saved = { ...(kept.machine === machine && kept), [name]: figures };
  const measured = (rows) => rows.filter((row) => saved[row.name]).map((row) => ({ row, figures: saved[row.name] }));
  const all = measured(Object.values(sections).flat());

  const rounded = (key, value) => (typeof value === 'number' ? Number(value.toPrecision(4)) : value);
  const entries = all.map(({ row }) => `"${row.name}": ${JSON.stringify(saved[row.name], rounded)}`);
  fs.writeFileSync(resultsFile, `{\n${[`"machine": ${JSON.stringify(machine)}`, ...entries].join(',\n')}\n}\n`);

  let page = fs.readFileSync(doc('benchmarks.md'), 'utf8').replace(/^Measured on .*/m, `Measured on ${machine}.`);
  for (const [heading, rows] of Object.entries(sections))
    page = withTable(page, heading, measured(rows).flatMap(linesOf));
  fs.writeFileSync(doc('benchmarks.md'), withTable(page, 'Targets that are missed', all.flatMap(missesOf)));
  fs.writeFileSync(doc('speed.svg'), ratioChart(all.filter(({ row }) => row.chart)));
  fs.writeFileSync(doc('latency.svg'), latencyChart(all.filter(({ row }) => row.load)));
}

module.exports = { publish };
