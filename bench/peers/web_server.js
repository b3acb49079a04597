'use strict';
// The twin of bench/web_server.cpp, for Bun, and for Node with the `ws` at $WS.
/* global Bun */
const { readFileSync } = require('node:fs');

const { PORT, TLS_CERT, TLS_KEY, WS } = process.env;
const tls = TLS_CERT && { cert: readFileSync(TLS_CERT), key: readFileSync(TLS_KEY) };

if (process.versions.bun) {
  const server = Bun.serve({
    port: Number(PORT),
    tls,
    routes: { '/pid': () => new Response(String(process.pid)), '/': () => new Response('hello\n') },
    fetch: (request) => void server.upgrade(request, { data: request.url.endsWith('/room') }),
    websocket: {
      open: (socket) => socket.data && socket.subscribe('room'),
      message: (socket, message) => (socket.data ? server.publish('room', message) : socket.send(message)),
    },
  });
} else {
  const answer = (request, response) => response.end(request.url === '/pid' ? String(process.pid) : 'hello\n');
  const server = require(tls ? 'node:https' : 'node:http')
    .createServer(tls || {}, answer)
    .listen(PORT);
  const sockets = new (require(WS).WebSocketServer)({ server });
  sockets.on('connection', (socket, { url }) => {
    socket.on('message', (data, binary) =>
      url === '/room'
        ? sockets.clients.forEach((client) => client.send(data, { binary }))
        : socket.send(data, { binary }),
    );
  });
}
