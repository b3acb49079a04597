'use strict';
// HTTPS, WebSockets and `fetch`.
const { execFileSync } = require('node:child_process');
const path = require('node:path');
const {
  best,
  built,
  bun,
  cpuMicroseconds,
  isQuick,
  nodes,
  npmPackage,
  peer,
  printed,
  withServer,
  wrk,
} = require('../tools');

const SECONDS = isQuick ? 0.5 : 1.5;
const [[newest, node]] = Object.entries(nodes).slice(-1);

function certificate() {
  const [TLS_CERT, TLS_KEY] = ['cert.pem', 'key.pem'].map((name) => path.join(process.env.BROOD_HOME, name));
  const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256'];
  execFileSync(
    'openssl',
    ['req', '-x509', ...kind, '-nodes', '-subj', '/CN=localhost', '-keyout', TLS_KEY, '-out', TLS_CERT],
    { stdio: 'pipe' },
  );
  return { TLS_CERT, TLS_KEY };
}

/** `measure` gives a rate, and for how many seconds in all it has loaded the server. */
function servers(measure, isSecure) {
  const withCpu = async ({ port, pid }) => {
    const before = cpuMicroseconds(pid);
    const [value, seconds] = await measure(port);
    return { value, 'CPU µs each': (cpuMicroseconds(pid) - before) / value / seconds };
  };
  const under = (command) => () =>
    withServer(
      command(),
      { workers: 1, isSecure, env: { WS: npmPackage('ws'), ...(isSecure && certificate()) } },
      withCpu,
    );
  return {
    Brood: under(() => [built('bench/web_server')]),
    Bun: under(() => [bun(), peer('web_server.js')]),
    [newest]: under(() => [node, peer('web_server.js')]),
  };
}

const overTls =
  (...args) =>
  async (port) => {
    const runs = [];
    for (const seconds of [1, 2])
      runs.push(await wrk(`https://127.0.0.1:${port}/`, seconds, ['--connections', '64', ...args]));
    return [runs[1].rate, (runs[0].requests + runs[1].requests) / runs[1].rate];
  };
const overSockets = (kind, clients) => async (port) => [
  await printed(built('bench/web_client'), kind, `ws://127.0.0.1:${port}/${kind}`, clients, SECONDS),
  SECONDS + 0.5,
];

const besideBoth = (timesNode, chart) => (rate) => [
  { what: 'times Bun', value: rate.Brood / rate.Bun, atLeast: 1, chart },
  { what: 'times Node', value: rate.Brood / best(rate, 'Node'), atLeast: timesNode },
];

const fetching =
  (...command) =>
  () =>
    withServer([built('bench/web_server')], { workers: 1 }, ({ port }) =>
      printed(...command.map((word) => word.call?.() ?? word), `http://127.0.0.1:${port}/`, 64, SECONDS),
    );

module.exports = [
  {
    name: 'web-https',
    title: 'HTTPS requests/s, one worker, 64 keep-alive clients',
    contenders: servers(overTls(), true),
    targets: besideBoth(2, 'HTTPS'),
  },
  {
    name: 'web-handshakes',
    title: 'the same, with a new connection for each',
    long: true,
    contenders: servers(overTls('--header', 'Connection: close'), true),
    targets: besideBoth(1),
  },
  {
    name: 'web-echo',
    title: 'WebSocket echoes/s, 64 clients; Node has `ws`',
    contenders: servers(overSockets('echo', 64)),
    targets: besideBoth(2, 'WebSocket echoes'),
  },
  {
    name: 'web-room',
    title: 'messages/s that each reach 1,000 WebSockets',
    long: true,
    contenders: servers(overSockets('room', 1000)),
    targets: besideBoth(2),
  },
  {
    name: 'web-fetch',
    title: '`fetch` requests/s, 64 at once',
    contenders: {
      Brood: fetching(built('bench/web_client'), 'fetch'),
      Bun: fetching(bun, peer('fetch.js')),
      [newest]: fetching(node, peer('fetch.js')),
    },
    targets: (rate) => [{ what: 'times Node', value: rate.Brood / best(rate, 'Node'), atLeast: 3 }],
  },
];
