'use strict';
// An ordinary Node server, with nothing of Brood in it: `brood cluster examples/server.js`.
const http = require('node:http');

http
  .createServer((request, response) => {
    response.end(`Hello from worker ${process.env.NODE_APP_INSTANCE}, process ${process.pid}\n`);
  })
  .listen(Number(process.env.PORT ?? 3000));
