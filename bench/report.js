'use strict';
// Writes one run's figures into the manual, as a table and a chart.
const fs = require('node:fs');
const path = require('node:path');

const format = (number) => number.toLocaleString('en-US', { maximumSignificantDigits: 3 });
const isMet = ({ value, atLeast = -Infinity, atMost = Infinity }) => value >= atLeast && value <= atMost;
const wantedBy = ({ atLeast, atMost }) => (atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`);

function tableRow({ name, title, medians, details, targets }) {
  const besideOf = (who) =>
    Object.entries(details[who])
      .map(([field, number]) => `${field} ${format(number)}`)
      .join(', ')
      .replace(/.+/, ' ($&)');
  const figures = (isOurs) =>
    Object.keys(medians)
      .filter((who) => who.startsWith('Brood') === isOurs)
      .map((who) => `${who.replace(/^Brood,? ?/, '')} ${format(medians[who])}${besideOf(who)}`.trim())
      .join('; ');
  const verdict = (target) =>
    `${isMet(target) ? '' : '**Missed:** '}${target.what}: ${format(target.value)}, ${wantedBy(target)}`;
  return `| \`${name}\` | ${title} | ${figures(true)} | ${figures(false)} | ${targets.map(verdict).join('; ')} |`;
}

/** A bar for each target that has a `chart` label, on a logarithmic scale. */
function chart(results) {
  const bars = results
    .flatMap((result) => result.targets)
    .filter((target) => target.chart)
    .sort((a, b) => b.value - a.value);
  const x = (ratio) => Math.round(330 + 170 * Math.log10(ratio));
  const bottom = 50 + bars.length * 24;
  const grid = [1, 10, 100].map(
    (ratio) =>
      `<path d="M${x(ratio)} 44V${bottom}" stroke="#ccc"/><text x="${x(ratio)}" y="${bottom + 16}" text-anchor="middle">${ratio}×</text>`,
  );
  const drawn = bars.map((bar, index) => {
    const y = 50 + index * 24;
    return (
      `<text x="300" y="${y + 13}" text-anchor="end">${bar.chart}</text>` +
      `<path d="M${x(1)} ${y}H${x(bar.value)}v17H${x(1)}z" fill="${isMet(bar) ? '#2a7ab0' : '#d9822b'}"/><text x="${x(Math.max(bar.value, 1)) + 6}" y="${y + 13}">${format(bar.value)}×</text>`
    );
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="800" height="${bottom + 28}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="400" y="24" text-anchor="middle" font-size="15">Times as fast as the best peer; orange is short of its target</text>',
    ...grid,
    ...drawn,
    '</svg>\n',
  ].join('\n');
}

function publish(machine, results) {
  const page = path.join(__dirname, '../docs/benchmarks.md');
  const table = [
    `Measured on ${machine}.`,
    '',
    '| Row | Work | Brood | Peers and limit | Targets |',
    '|---|---|---|---|---|',
    ...results.map(tableRow),
  ].join('\n');
  fs.writeFileSync(
    page,
    fs.readFileSync(page, 'utf8').replace(/^Measured on .*\n\n(\|.*\n)+/m, () => `${table}\n`),
  );
  fs.writeFileSync(path.join(__dirname, '../docs/speed.svg'), chart(results));
}

module.exports = { format, isMet, publish, wantedBy };
