'use strict';
// Says all that an app can see of its clients, so that a run under Brood can be compared with one on plain Node.
const fs = require('node:fs');
const http = require('node:http');

const ends = ({ remoteAddress, remotePort, remoteFamily, localAddress, localPort }) =>
  `${remoteFamily} ${remoteAddress} ${remotePort} to ${localAddress} ${localPort}`;

const routes = {
  '/who': (request, response) => {
    response.on('finish', () =>
      setTimeout(() => console.log(`logged ${request.headers.name} ${ends(request.socket)}`), 5),
    );
    response.end(ends(request.socket));
  },
  '/echo': (request, response) => request.pipe(response),
  '/early': (request, response) => response.writeHead(401).end('no'),
  '/hints': (request, response) =>
    response.writeEarlyHints({ link: '</a.css>; rel=preload' }, () => response.end('late')),
  '/trailers': (request, response) => (response.write('a'), response.addTrailers({ Sum: '1' }), response.end('b')),
  '/empty': (request, response) => response.writeHead(304, { 'Content-Length': 7 }).end(),
  '/unframed': (request, response) => (
    response.removeHeader('Transfer-Encoding'),
    response.write('until '),
    response.end('the end')
  ),
  '/raw': (request) => request.socket.end('not HTTP at all\n'),
  '/half-a-head': (request) => request.socket.end('HTTP/1.1 401 Unauthorized\r\n'),
  '/accept': (request, response) => {
    let size = 0;
    request.on('data', (piece) => ((size += piece.length), request.pause(), setTimeout(() => request.resume(), 2)));
    request.on('end', () => console.log(`accepted ${size}`));
    response.writeHead(202).end();
  },
  '/poll': (request, response) => (console.log('polling'), response.on('close', () => console.log('the poller left'))),
  '/hang-up': (request) => request.socket.destroy(),
  '/reset': (request) => request.socket.resetAndDestroy(),
  '/time-out': (request, response) => response.setTimeout(30, () => response.writeHead(504).end()),
  '/events': (request, response) =>
    response
      .writeHead(200, { 'Content-Type': 'text/event-stream' })
      .on('close', () => console.log('the listener left'))
      .write('data: 1\n\n'),
  '/flood': (request, response) => fs.createReadStream('/dev/zero').pipe(response),
  '/deaf': () => {},
};

function describe(request, response) {
  let body = '';
  request
    .on('data', (piece) => (body += piece))
    .on('end', () =>
      response.end(
        JSON.stringify([
          request.method,
          request.url,
          request.httpVersion,
          request.rawHeaders,
          body,
          request.rawTrailers,
        ]),
      ),
    );
}

const server = http.createServer(JSON.parse(process.argv[2] ?? '{}'), (request, response) => {
  response.sendDate = false;
  (routes[request.url] ?? describe)(request, response);
});
const tunnel = (status) => (request, socket, head) =>
  socket.on('error', () => {}).write(`HTTP/1.1 ${status}\r\n\r\n[${head}]`, () => socket.pipe(socket));
server
  .on('upgrade', tunnel('101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo'))
  .on('connect', tunnel('200 OK'));
server.on('connection', (socket) => socket.remoteAddress.endsWith('.0.0.2') && socket.destroy());
server.listen(0, () => console.log(`witness on ${server.address().port}`));
