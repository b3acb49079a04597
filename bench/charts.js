'use strict';
// The manual's two charts, as SVG. Each takes a list of rows with their figures.
const { bestOf, format, ratio } = require('./figures');

const [BLUE, ORANGE, GREY] = ['#2a7ab0', '#d9822b', '#ccc'];

const label = (x, y, words, anchor = 'start', colour = '#222') =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${colour}">${words}</text>`;
const line = (points, colour, width = 1) =>
  `<path d="M${points.join(' ')}" stroke="${colour}" stroke-width="${width}" fill="none"/>`;

const drawing = (height, title, parts) =>
  [
    `<svg xmlns="http://www.w3.org/2000/svg" width="800" height="${height}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    label(400, 24, title, 'middle'),
    ...parts.flat(),
    '</svg>\n',
  ].join('\n');

/** A bar for each row, from 1 to its ratio to the best peer, on a logarithmic scale. */
function ratioChart(results) {
  const bars = results
    .map(({ row, figures }) => {
      const best = bestOf(row, figures);
      return { words: row.chart, best, times: ratio(row, figures, 'Brood', best) };
    })
    .sort((a, b) => b.times - a.times);
  const x = (times) => Math.round(420 + 140 * Math.log10(times));
  const bottom = 44 + bars.length * 22;
  const grid = [0.3, 1, 3, 10, 30].map((times) => [
    line(
      [
        [x(times), 40],
        [x(times), bottom],
      ],
      GREY,
    ),
    label(x(times), bottom + 16, `${times}×`, 'middle'),
  ]);
  const drawn = bars.map(({ words, best, times }, index) => {
    const y = 54 + index * 22;
    return [
      label(280, y + 4, words, 'end'),
      line(
        [
          [x(1), y],
          [x(times), y],
        ],
        times < 1 ? ORANGE : BLUE,
        16,
      ),
      label(x(Math.max(times, 1)) + 6, y + 4, `${format(times)}× ${best}`),
    ];
  });
  return drawing(bottom + 28, 'How many times as fast as the best peer; orange is a loss', [...grid, ...drawn]);
}

/** The p99 of each contender against the load, on a logarithmic scale. */
function latencyChart(results) {
  const colours = { Brood: BLUE, "Node's cluster": ORANGE, HAProxy: '#3c9a5f', nginx: '#8a5fb0' };
  const x = (load) => Math.round(80 + load / 4);
  const y = (milliseconds) => Math.round(320 - 90 * Math.log10(milliseconds));
  const grid = [1, 10, 100, 1000].map((time) => [
    line(
      [
        [80, y(time)],
        [630, y(time)],
      ],
      GREY,
    ),
    label(72, y(time) + 4, `${format(time)} ms`, 'end'),
  ]);
  const loads = results.map(({ row }) => label(x(row.load), 342, format(row.load), 'middle'));
  const curves = Object.entries(colours).map(([who, colour], index) => [
    line(
      results.map(({ row, figures }) => [x(row.load), y(figures[who].value)]),
      colour,
      2.5,
    ),
    label(650, 70 + index * 20, who, 'start', colour),
  ]);
  const title = 'p99 of light requests, when 3% of requests block one of 8 workers for 100 ms';
  return drawing(374, title, [...grid, loads, label(355, 364, 'requests/s', 'middle'), ...curves]);
}

module.exports = { latencyChart, ratioChart };
