'use strict';
// node examples/prime_counter.js build/release/examples/prime_counter
const { spawn } = require('node:child_process');

const counter = spawn(process.argv[2], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
counter.on('message', ({ primes }) => {
  console.log(`${primes} primes below ten million`);
  counter.disconnect();
});
counter.send({ below: 10_000_000 });
