'use strict';
// The app that every supervisor runs.
let served = 0;
const megabyte = Buffer.alloc(1e6, 'x');

function countUpload(request, response) {
  let size = 0;
  request.on('data', (piece) => (size += piece.length)).on('end', () => response.end(String(size)));
}

function sum() {
  let total = 0;
  for (let count = 0; count < 100_000; count++) total += 2 / 3;
  return total;
}

require('node:http')
  .createServer((request, response) => {
    if (request.method === 'POST') return countUpload(request, response);
    if (request.url === '/large') return response.end(megabyte);
    if (request.url === '/pid') return response.end(String(process.pid));
    if (request.url === '/sum') return response.end(String(sum()));
    if (request.url === '/served') return response.end(`${process.pid} ${served}`);
    if (request.url === '/block') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    served++;
    return response.end('hello\n');
  })
  .listen(process.env.PORT);
