'use strict';
// The request handler that most test apps share.
const fs = require('node:fs');

const slot = process.env.NODE_APP_INSTANCE;

/** Waits for a file without giving the loop a turn. */
function blockUntil(file) {
  const pause = new Int32Array(new SharedArrayBuffer(4));
  while (!fs.existsSync(file)) Atomics.wait(pause, 0, 0, 5);
}

module.exports = (request, response) => {
  const { pathname, search } = new URL(request.url, 'http://app');
  const argument = decodeURIComponent(search.slice(1));
  switch (pathname) {
    case '/pid':
      return response.end(String(process.pid));
    case '/big':
      return response.end(Buffer.alloc(32 << 20, 'x'));
    case '/block':
      fs.writeSync(1, `blocked ${slot}\n`);
      blockUntil(argument);
      return response.end('unblocked');
    case '/hold': {
      console.log('holding');
      const timer = setInterval(() => fs.existsSync(argument) && (clearInterval(timer), response.end('held')), 5);
      return undefined;
    }
    default:
      return response.end(slot);
  }
};
