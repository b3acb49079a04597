'use strict';
// Node's own cluster, forking two copies of the native program in its argument.
const cluster = require('node:cluster');

process.execPath = process.argv[2];
cluster.setupPrimary({ exec: 'unused', execArgv: [] });
cluster.on('listening', (worker, { port }) => console.log(`listening on http://localhost:${port}`));
cluster.on('exit', (worker, code) => console.log(`exit ${code} ${worker.exitedAfterDisconnect}`));
process.on('SIGTERM', () => cluster.disconnect());
cluster.fork();
cluster.fork();
