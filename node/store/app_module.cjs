'use strict';
const path = require('node:path');

/**
 * The app's own copy of a library, which this package does not depend on.
 * @param {string} name @param {string} [dependent] The library that brings it, if the app does not.
 */
function appModule(name, dependent) {
  const paths = [path.dirname(path.resolve(process.argv[1] ?? '.')), process.cwd(), __dirname];
  return require(require.resolve(name, { paths: dependent ? [require.resolve(dependent, { paths })] : paths }));
}

module.exports = { appModule };
