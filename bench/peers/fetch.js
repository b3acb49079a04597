'use strict';
// fetch.js URL CLIENTS: the twin of `web_client fetch`, for Node and Bun.
const assert = require('node:assert/strict');
const { printRateOf } = require('./meter');

const [url, clients] = process.argv.slice(2);
printRateOf(clients, async () => assert.equal(await (await fetch(url)).text(), 'hello\n')).then(() => process.exit());
