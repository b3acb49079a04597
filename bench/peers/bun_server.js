'use strict';
// The twin of app.js, with Bun's own server.
/* global Bun */
const megabyte = Buffer.alloc(1e6, 'x');

function sum() {
  let total = 0;
  for (let count = 0; count < 100_000; count++) total += 2 / 3;
  return total;
}

async function countUpload(request) {
  let size = 0;
  for await (const piece of request.body) size += piece.length;
  return new Response(String(size));
}

Bun.serve({
  port: Number(process.env.PORT),
  reusePort: process.env.WORKERS > 1,
  routes: {
    '/': { GET: () => new Response('hello\n'), POST: countUpload },
    '/large': () => new Response(megabyte),
    '/pid': () => new Response(String(process.pid)),
    '/sum': () => new Response(String(sum())),
  },
});

// Unlike Node's, a worker of Bun's cluster would outlive its primary.
process.on('disconnect', () => process.exit());
