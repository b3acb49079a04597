'use strict';
// In piscina's shape: the class itself, with its statics as the named exports. pool.mjs names them for `import`.
const { Pool } = require('./pool/pool.cjs');

module.exports = Object.assign(Pool, { Piscina: Pool, Pool, default: Pool });
