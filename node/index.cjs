'use strict';
// index.d.cts documents each of these.
const { Pool, offload } = require('./pool/pool.cjs');
const { Queue } = require('./queue.cjs');
const { bus } = require('./store/bus.cjs');
const { RateLimitStore } = require('./store/rate_limit_store.cjs');
const { SessionStore } = require('./store/session_store.cjs');
const { store } = require('./store/store.cjs');

module.exports = { Pool, Queue, RateLimitStore, SessionStore, bus, offload, store };
