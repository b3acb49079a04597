'use strict';
// launch.js COUNT BALLAST [LIBRARY]: the twin of bench/launch.cpp, for Node and Bun. LIBRARY is execa's path, or a
// `child_process`.
/* global Bun */
const { promisify } = require('node:util');

const [count, ballastMebibytes] = process.argv.slice(2).map(Number);
const library = process.argv[4] ?? 'node:child_process';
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

launcher().then(async (launch) => {
  let launched = 0;
  const lane = async () => {
    while (launched++ < count) await launch();
  };
  const start = performance.now();
  await Promise.all([lane(), lane(), lane(), lane()]);
  console.log(String((count / (performance.now() - start)) * 1000));
});
