'use strict';
// launch.js BALLAST_MIB [LIBRARY]: the twin of bench/launch.cpp, for Node and Bun. LIBRARY is execa's path, or a
// `child_process`.
/* global Bun */
const { promisify } = require('node:util');
const { printRateOf } = require('./meter');

const [ballastMebibytes, library = 'node:child_process'] = process.argv.slice(2);
globalThis.ballast = Buffer.alloc(ballastMebibytes * 2 ** 20, 1);

async function launchWithBun() {
  const child = Bun.spawn(['/usr/bin/true'], { stdout: 'pipe', stderr: 'pipe' });
  const [code] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  if (code !== 0) throw new Error(`exit code ${code}`);
}

async function launcher() {
  if (process.versions.bun) return launchWithBun;
  const run = library.endsWith('execa')
    ? (await import(`${library}/index.js`)).execa
    : promisify(require(library).execFile);
  return () => run('/usr/bin/true');
}

launcher().then((launch) => printRateOf(4, launch));
