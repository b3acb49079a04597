'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const net = require('node:net');
const { atMost, format, times } = require('../figures');
const { nginxServer } = require('../peers/nginx');
const { built, bun, cores, get, node, only, peer, residentMegabytes, underLoad, withServer } = require('../tools');

const load =
  (path, clients, ...args) =>
  ({ port, pids }) =>
    underLoad(`http://127.0.0.1:${port}${path}`, pids, ['--connections', clients, ...args]);

function servers(measure, workers = 1) {
  const under = (commandFor) => () => withServer(commandFor, { workers }, measure);
  const primary = workers > 1 ? [peer('primary.js')] : [];
  return {
    Brood: under(() => [built('bench/http_server')]),
    Bun: under(() => [bun(), ...primary, peer('bun_server.js')]),
    Node: under(() => [node, ...primary, peer('app.js')]),
    nginx: under(nginxServer),
    'limit: a canned reply': under(() => [built('bench/http_limit')]),
  };
}

const besideNginx = (measure) => only(servers(measure), 'Brood', 'Bun', 'Node', 'nginx');
/** For what only a program can answer. */
const besideRuntimes = (measure, workers) => only(servers(measure, workers), 'Brood', 'Bun', 'Node');

const browserHeaders = [
  'User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
  'Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8',
  'Accept-Encoding: gzip, deflate, br, zstd',
  'Accept-Language: en-GB,en;q=0.9',
  'Referer: https://shop.example/orders?page=2',
  ...['Dest: document', 'Mode: navigate', 'Site: same-origin', 'User: ?1'].map((rest) => `Sec-Fetch-${rest}`),
  `Cookie: ${Array.from({ length: 8 }, (_, index) => `c${index}=${'f'.repeat(60)}`).join('; ')}`,
].flatMap((header) => ['--header', header]);

function sums(workers, clients) {
  const sum = Array(100_000)
    .fill(2 / 3)
    .reduce((total, addend) => total + addend);
  const checked = async (server) => {
    assert.equal(await get(server.port, '/sum'), String(sum));
    // Thousands of clients take much of a second to connect.
    return underLoad(`http://127.0.0.1:${server.port}/sum`, server.pids, ['--connections', clients], { seconds: 3 });
  };
  return {
    name: `http-sums-${clients}`,
    work: `Requests/s of 100,000 additions each: ${format(clients)} clients, ${workers} of the cores`,
    contenders: besideRuntimes(checked, workers),
    targets: [times(1, 'Node')],
  };
}

async function kilobytesPerIdleConnection({ port, pid }) {
  const before = residentMegabytes(pid);
  const sockets = [];
  while (sockets.length < 10_000) {
    const socket = net.connect(port, '127.0.0.1');
    socket.write('GET / HTTP/1.1\r\nHost: bench\r\n\r\n');
    await once(socket, 'data');
    sockets.push(socket);
  }
  const kilobytes = ((residentMegabytes(pid) - before) * 1000) / sockets.length;
  assert.ok(sockets.every((socket) => socket.readable));
  for (const socket of sockets) socket.resetAndDestroy();
  return kilobytes;
}

module.exports = [
  {
    name: 'http',
    work: 'Requests/s to one worker from 64 keep-alive clients',
    contenders: servers(load('/', 64)),
    targets: [times(1), times(2, 'Node'), times(0.95, 'limit')],
    chart: 'HTTP',
    busy: true,
  },
  {
    name: 'http-pipelined',
    work: 'Requests/s, pipelined 16 deep',
    contenders: besideNginx(load('/', 64, '--script', peer('pipeline.lua'))),
    targets: [times(2)],
    chart: 'Pipelined HTTP',
  },
  {
    name: 'http-browser',
    work: "Requests/s with a browser's headers",
    contenders: besideNginx(load('/', 64, ...browserHeaders)),
    targets: [times(1, 'Node')],
  },
  {
    name: 'http-upload',
    work: 'Uploads/s of 1 MB',
    contenders: besideRuntimes(load('/', 8, '--script', peer('upload.lua'))),
    targets: [times(1, 'Node')],
  },
  {
    name: 'http-large',
    work: 'Replies/s of 1 MB',
    contenders: besideRuntimes(load('/large', 8)),
    targets: [times(1, 'Node')],
  },
  {
    name: 'http-idle',
    work: 'Memory for each of 10,000 idle connections, kB',
    lessIsBetter: true,
    contenders: besideRuntimes(kilobytesPerIdleConnection),
    targets: [atMost(4)],
    rounds: 1,
  },
  sums(1, 500),
  sums(cores, 3000),
];
