'use strict';
// Shuts down as real apps do, on the signal or message named by its first argument.
const server = require('node:http').createServer(require('./routes')).listen(0);
const pool = setInterval(() => {}, 1000);

function shutDown(reason) {
  server.close((error) => {
    setTimeout(() => {
      console.log(`closed on ${reason}: ${error ?? 'no error'}`);
      clearInterval(pool);
    }, 700);
  });
}

if (process.argv[2] === 'shutdown') process.on('message', (message) => message === 'shutdown' && shutDown(message));
else process.on(process.argv[2], shutDown);
