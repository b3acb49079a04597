'use strict';
/* global Bun */
Bun.serve({
  port: Number(process.env.PORT),
  routes: { '/pid': () => new Response(String(process.pid)), '/': () => new Response('hello\n') },
});
