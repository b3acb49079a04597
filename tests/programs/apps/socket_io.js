'use strict';
const server = require('node:http').createServer();
new (require('socket.io').Server)(server).on('connection', (socket) =>
  socket.on('echo', (value, answer) => answer(value)),
);
// Each poll then needs a connection of its own, as it does behind a proxy.
server.prependListener('request', (request, response) => response.setHeader('Connection', 'close'));
server.listen(0);
