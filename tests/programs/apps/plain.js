'use strict';
// Listens with the options in its first argument.
const server = require('node:http').createServer(require('./routes'));
server.listen(JSON.parse(process.argv[2] ?? '{"port":0}'), () =>
  console.log(`address ${JSON.stringify(server.address())}`),
);
module.exports = server;
