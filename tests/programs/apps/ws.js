'use strict';
const { WebSocketServer } = require('ws');

new WebSocketServer({ port: 0 }).on('connection', (socket) => {
  socket.on('message', (text) => socket.send(`${text} ${process.env.NODE_APP_INSTANCE}`));
});
