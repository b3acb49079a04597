'use strict';
// Node's own cluster, running the script in its first argument.
const cluster = require('node:cluster');

cluster.setupPrimary({ exec: process.argv[2] });
for (let count = 0; count < Number(process.env.WORKERS); count++) cluster.fork();
