'use strict';
// HTTPS, WebSockets and `fetch`.
const { execFileSync } = require('node:child_process');
const path = require('node:path');
const { times } = require('../figures');
const { nginxServer } = require('../peers/nginx');
const { built, bun, node, npmPackage, peer, printed, underLoad, withServer } = require('../tools');

// A system's settings may put first a curve for which OpenSSL is slow, and Bun does not read them.
process.env.OPENSSL_CONF = '/dev/null';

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

function servers(measure, isSecure) {
  const under = (commandFor) => () => {
    const env = { WS: npmPackage('ws'), ...(isSecure && certificate()) };
    return withServer((port) => commandFor(port, env), { workers: 1, isSecure, env }, measure);
  };
  return {
    Brood: under(() => [built('bench/web_server')]),
    Bun: under(() => [bun(), peer('web_server.js')]),
    Node: under(() => [node, peer('web_server.js')]),
    ...(isSecure && { nginx: under(nginxServer) }),
  };
}

const overTls = (...args) =>
  servers(({ port, pids }) => underLoad(`https://127.0.0.1:${port}/`, pids, ['--connections', 64, ...args]), true);
const overSockets = (kind, clients) =>
  servers(({ port }) => printed(built('bench/web_client'), kind, `ws://127.0.0.1:${port}/${kind}`, clients));

const fetchRate = (clients, ...command) =>
  withServer(
    () => [built('bench/web_server')],
    { workers: 1 },
    ({ port }) => printed(...command, `http://127.0.0.1:${port}/`, clients),
  );

const fetches = (name, clients, more) => ({
  name,
  work: `\`fetch\` requests/s, ${clients} at once`,
  contenders: {
    Brood: () => fetchRate(clients, built('bench/web_client'), 'fetch'),
    Bun: () => fetchRate(clients, bun(), peer('fetch.js')),
    Node: () => fetchRate(clients, node, peer('fetch.js')),
  },
  targets: [times(3, 'Node')],
  ...more,
});

module.exports = [
  {
    name: 'web-https',
    work: 'HTTPS requests/s to one worker from 64 keep-alive clients',
    contenders: overTls(),
    targets: [times(1), times(2, 'Node')],
    chart: 'HTTPS',
  },
  {
    name: 'web-handshakes',
    work: 'HTTPS requests/s, each on a new connection',
    contenders: overTls('--header', 'Connection: close'),
    targets: [times(1)],
    chart: 'TLS handshakes',
  },
  {
    name: 'web-echo',
    work: 'WebSocket echoes/s, 64 clients',
    contenders: overSockets('echo', 64),
    targets: [times(1), times(2, 'Node')],
    chart: 'WebSocket echoes',
  },
  {
    name: 'web-room',
    work: 'Messages/s that each reach 1,000 WebSockets',
    contenders: overSockets('room', 1000),
    targets: [times(1), times(2, 'Node')],
  },
  {
    name: 'web-room-large',
    work: 'Messages/s that each reach 10,000 WebSockets',
    contenders: overSockets('room', 10_000),
    targets: [times(1)],
  },
  fetches('web-fetch', 64, { chart: 'fetch' }),
  fetches('web-fetch-many', 640),
];
