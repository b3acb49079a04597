'use strict';
// The twin of bench/launch.cpp, for Node and Bun.
/* global Bun */
const { execFile } = require('node:child_process');
const { promisify } = require('node:util');

const [count, ballastMebibytes] = process.argv.slice(2).map(Number);
globalThis.ballast = Buffer.alloc(ballastMebibytes * 2 ** 20, 1);

async function launchWithBun() {
  const child = Bun.spawn(['/usr/bin/true'], { stdout: 'pipe', stderr: 'pipe' });
  const [code] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  if (code !== 0) throw new Error(`exit code ${code}`);
}
const launch = process.versions.bun ? launchWithBun : () => promisify(execFile)('/usr/bin/true');

let launched = 0;
async function lane() {
  while (launched++ < count) await launch();
}
const start = performance.now();
Promise.all([lane(), lane(), lane(), lane()]).then(() => console.log(String((count / (performance.now() - start)) * 1000)));
