'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const {
  best,
  built,
  bun,
  cpuMicroseconds,
  forEach,
  get,
  nodes,
  peer,
  residentMegabytes,
  withServer,
  wrk,
} = require('../tools');

const underLoad =
  (path, args) =>
  async ({ port, pids }) => {
    const cpu = () => pids.reduce((sum, pid) => sum + cpuMicroseconds(pid), 0);
    const url = `http://127.0.0.1:${port}${path}`;
    if (!pids.every((pid) => fs.readlinkSync(`/proc/${pid}/exe`).startsWith(built('')))) await wrk(url, 1, args); // For the JIT.
    const before = cpu();
    const { rate, requests } = await wrk(url, 2, args);
    return { value: rate, 'CPU µs a request': (cpu() - before) / requests };
  };

function servers(measure, workers = 1) {
  const under = (command) => () => withServer(command(), { workers }, measure);
  const primary = workers > 1 ? [peer('primary.js')] : [];
  return {
    Brood: under(() => [built('bench/http_server')]),
    Bun: under(() => [bun(), peer('bun_server.js')]),
    ...forEach(nodes, (node) => under(() => [node, ...primary, peer('app.js')])),
    'limit: a canned reply': under(() => [built('bench/http_limit')]),
  };
}

const only = (contenders, ...prefixes) =>
  Object.fromEntries(Object.entries(contenders).filter(([who]) => prefixes.some((prefix) => who.startsWith(prefix))));

const besideNode = (measure, workers) => ({
  contenders: only(servers(measure, workers), 'Brood', Object.keys(nodes).at(-1)),
  long: true,
  targets: (rate) => [{ what: 'times Node', value: rate.Brood / best(rate, 'Node'), atLeast: 1 }],
});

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
  const load = underLoad('/sum', ['--connections', String(clients)]);
  const checked = async (server) => {
    assert.equal(
      await get(server.port, '/sum'),
      String(
        Array(100_000)
          .fill(2 / 3)
          .reduce((sum, addend) => sum + addend),
      ),
    );
    return load(server);
  };
  return {
    name: `sum-${clients}-on-${workers}`,
    title: `requests/s of 100,000 additions each, ${clients} clients, ${workers} of the cores`,
    ...besideNode(checked, workers),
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
    title: 'requests/s, one worker, 64 keep-alive clients',
    contenders: servers(underLoad('/', ['--connections', '64'])),
    alsoRan: /Bun|Node 20/,
    targets: (rate) => [
      { what: 'times Node', value: rate.Brood / best(rate, 'Node'), atLeast: 2 },
      { what: 'share of the limit', value: rate.Brood / best(rate, 'limit'), atLeast: 0.95 },
    ],
  },
  {
    name: 'http-pipelined',
    title: 'the same, pipelined 16 deep',
    contenders: only(
      servers(underLoad('/', ['--connections', '64', '--script', peer('pipeline.lua')])),
      'Brood',
      'Bun',
      'Node',
    ),
    alsoRan: /Node/,
    targets: (rate) => [{ what: 'times Bun', value: rate.Brood / rate.Bun, atLeast: 2, chart: 'Pipelined HTTP' }],
  },
  {
    name: 'http-browser',
    title: "requests/s with a browser's headers",
    ...besideNode(underLoad('/', ['--connections', '64', ...browserHeaders])),
  },
  {
    name: 'http-upload',
    title: 'uploads/s of 1 MB',
    ...besideNode(underLoad('/', ['--connections', '8', '--script', peer('upload.lua')])),
  },
  { name: 'http-large', title: 'replies/s of 1 MB', ...besideNode(underLoad('/large', ['--connections', '8'])) },
  {
    name: 'http-idle',
    title: 'resident kB for each of 10,000 idle connections',
    contenders: only(servers(kilobytesPerIdleConnection), 'Brood'),
    long: true,
    targets: (kilobytes) => [{ what: 'kB', value: kilobytes.Brood, atMost: 4 }],
  },
  sums(1, 500),
  sums(os.availableParallelism(), 3000),
];
