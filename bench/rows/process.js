'use strict';
const { best, built, bun, forEach, nodes, peer, printed, scaled } = require('../tools');

const LAUNCHES = Math.max(scaled(2000), 500);

function launches(name, title, ballast, nodeCount, targets) {
  return {
    name,
    title,
    contenders: {
      Brood: () => printed(built('bench/launch'), LAUNCHES, ballast),
      Bun: () => printed(bun(), peer('launch.js'), LAUNCHES, ballast),
      ...forEach(nodes, (node) => () => printed(node, peer('launch.js'), scaled(nodeCount), ballast)),
      'limit: posix_spawn, no pipes': () => printed(built('bench/launch'), LAUNCHES, ballast, '/usr/bin/true'),
    },
    alsoRan: ballast > 0 ? /Node|Bun/ : /Node 20/,
    targets: (rate) => [
      { what: 'share of the limit', value: rate.Brood / best(rate, 'limit'), atLeast: 0.85 },
      ...targets(rate),
    ],
  };
}

const modes = ['json', 'advanced'];
const script = peer('process_echo.js');

function echoes(name, title, inFlight, count, chart) {
  const inBothModes = (who, measure) => modes.map((mode) => [`${who}, ${mode}`, () => measure(mode)]);
  return {
    name,
    title,
    contenders: Object.fromEntries([
      ...inBothModes('Brood', (mode) =>
        printed(built('bench/process_echo'), count * 10, inFlight, mode, built('examples/ipc_echo')),
      ),
      ...inBothModes('Bun', (mode) => printed(bun(), script, count, inFlight, mode)),
      ...Object.entries(nodes).flatMap(([who, node]) =>
        inBothModes(who, (mode) => printed(node, script, count, inFlight, mode)),
      ),
    ]),
    alsoRan: /Node/,
    targets: (rate) =>
      modes.map((mode) => ({
        what: `${mode}, times the best peer`,
        value: rate[`Brood, ${mode}`] / best(rate, 'Bun', 'Node'),
        atLeast: 10,
        chart: mode === 'json' && chart,
      })),
  };
}

module.exports = [
  launches('launch', 'launches/s of `true`, output captured, 4 at once', 0, 1000, (rate) => [
    { what: 'times Bun', value: rate.Brood / rate.Bun, atLeast: 1, chart: 'Launching programs' },
    { what: 'times Node', value: rate.Brood / best(rate, 'Node'), atLeast: 3 },
  ]),
  launches('launch-large', 'the same from a 1 GiB parent', 1024, 40, () => []),
  echoes(
    'process-echo',
    'echoes/s between processes, a 90-byte object, 1,000 in flight',
    1000,
    100_000,
    'Messages between processes',
  ),
  echoes('process-round-trip', 'round trips/s between processes', 1, scaled(20_000), 'Round trips between processes'),
  {
    name: 'process-node-child',
    title: 'echoes/s through a Node child, 1,000 in flight',
    contenders: {
      'Brood parent': () => printed(built('bench/process_echo'), 200_000, 1000, 'json', script, process.execPath),
      'Node parent': () => printed(process.execPath, script, 200_000, 1000, 'json'),
    },
    targets: (rate) => [{ what: 'times a Node parent', value: rate['Brood parent'] / rate['Node parent'], atLeast: 1 }],
  },
];
