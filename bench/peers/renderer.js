'use strict';
// An app whose requests say how long to wait for I/O, to block the loop, and to compute: /IO/BLOCK/CPU, in
// milliseconds.
const pause = new Int32Array(new SharedArrayBuffer(4));

function compute(milliseconds) {
  const used = (since) => Object.values(process.cpuUsage(since)).reduce((user, system) => user + system) / 1000;
  for (const start = process.cpuUsage(); used(start) < milliseconds;);
}

require('node:http')
  .createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    // Slowly, so that even workers that share a socket all get a turn.
    if (request.url === '/pid') return (Atomics.wait(pause, 0, 0, 5), response.end(String(process.pid)));
    const [, io, block, cpu] = request.url.split('/').map(Number);
    const render = () => {
      if (block) Atomics.wait(pause, 0, 0, block);
      if (cpu) compute(cpu);
      response.end('hello\n');
    };
    return io ? setTimeout(render, io) : render();
  })
  .listen(process.env.PORT);
