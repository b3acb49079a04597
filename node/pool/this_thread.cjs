'use strict';

/** Set by a pool's thread, before it loads any job. */
module.exports = { isPoolThread: false };
