'use strict';
// The twin of bench/process_echo.cpp, for Node and Bun, and also its child.
if (process.send) {
  process.on('message', (message) => process.send(message));
} else {
  const [count, inFlight, serialization] = process.argv.slice(2);
  const child = require('node:child_process').fork(__filename, { serialization });
  require('./echo')
    .measure(child, (message) => child.send(message), Number(count), Number(inFlight))
    .then(() => child.disconnect());
}
