'use strict';
// The package as its pages and its types describe it.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, build, npmPackage, packageSite, root, startRedis } = require('./support');

const blocksIn = (page) =>
  [...fs.readFileSync(path.join(root, page), 'utf8').matchAll(/^```js\n([^]*?)^```/gm)].map(([, code]) => code);

test("the manual's JavaScript prints what it says", async (t) => {
  const [jobs, ...programs] = [...blocksIn('docs/node.md'), ...blocksIn('README.md')];
  const here = packageSite(t, { 'jobs.js': jobs });
  fs.symlinkSync(path.join(build, 'examples/process_pool'), path.join(here.cwd, 'process_pool'));
  const env = { REDIS_URL: (await startRedis(t)).url };
  for (const code of programs) {
    here.write('app.js', `(async () => { ${code} })()`);
    const program = new Program(t, process.execPath, ['app.js'], here.settings({ env }));
    assert.equal(await program.ended, 0, program.output);
    for (const printed of code.match(/(?<=Prints ).*/g))
      assert.ok(program.output.includes(printed), `${printed} in ${program.output}`);
  }
});

test('`import` has every name that `require` has', async (t) => {
  const source = `for (const name of ['brood', 'brood/pool', 'brood/child_process', 'brood/socket.io'])
    import(name).then((imported) => {
      console.log(Object.keys(require(name)).filter((key) => imported[key] !== require(name)[key]));
    });`;
  assert.equal(await packageSite(t, { 'app.js': source }).node('app.js'), '[]\n'.repeat(4));
});

test("the types hold from both kinds of module, and suit the libraries' own", async (t) => {
  const source = `import { Pool, Queue, RateLimitStore, SessionStore, bus, offload, store } from 'brood';
    import Piscina, { move, type Options } from 'brood/pool';
    import { execFile, execSync, spawn } from 'brood/child_process';
    import { createAdapter } from 'brood/socket.io';
    import type { SessionStore as FastifyStore } from '@fastify/session';
    import type { Store } from 'express-session';
    import { rateLimit } from 'express-rate-limit';
    import { Server } from 'socket.io';
    export async function use(options: Options) {
      const sessions: Store & FastifyStore = new SessionStore();
      rateLimit({ store: new RateLimitStore() });
      new Server({ adapter: createAdapter() });
      await bus.subscribe<string>('a', (text) => text.length);
      const pool: Pool<number, string> = new Piscina<number, string>(options);
      const texts: string[] =
        await pool.map([await store.incr('hits'), await offload(async (a: string) => a.length, 'a')]);
      for await (const text of pool.map([1])) text.length + pool.histogram.runTime.p99 + move(new Uint8Array()).length;
      await new Queue('work').consume(Pool.ofProgram('./native'), { attempts: 1 });
      spawn('ls', { killTree: true }).stdout.read();
      execFile('ls', { dieWithParent: true }, (_, stdout) =>
        stdout.trim() + execSync('ls', { killTree: true, encoding: 'utf8' }).trim());
      // @ts-expect-error
      await store.get(1);
      // @ts-expect-error
      await pool.run('text');
      // @ts-expect-error
      await offload((a: string) => a, 1);
    }`;
  const here = packageSite(t, { 'typed.mts': source, 'typed.cts': source }, [
    '@fastify/session',
    '@types/express-session',
    '@types/node',
    'express-rate-limit',
    'socket.io',
  ]);
  const installed = path.join(here.cwd, 'node_modules/brood');
  fs.rmSync(installed);
  fs.cpSync(npmPackage, installed, { recursive: true, filter: (file) => !file.endsWith('.node') });
  await here.node(
    path.join(root, 'node_modules/typescript/bin/tsc'),
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'node16',
    '--target',
    'es2022',
    'typed.mts',
    'typed.cts',
  );
});
