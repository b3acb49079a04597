'use strict';
// A worker for Node, or for `script_worker examples/script/shout.js "some words"`.
const { parentPort } = require('node:worker_threads');

parentPort.once('message', (words) => parentPort.postMessage(`${words.toUpperCase()}!`));
