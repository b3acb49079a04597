'use strict';
// Brood as it is installed. `./dev test consumers` adds the ways that build it from source.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Program, brood, build, folder, get, root } = require('./support');

/** Give each command a line: `-e` overlooks a failure before an `&&`. */
const shell = (cwd, script, env) =>
  execFileSync('bash', ['-euo', 'pipefail', '-c', script], {
    cwd,
    env: { ...process.env, root, build, ...env },
    encoding: 'utf8',
    stdio: 'pipe',
  });

const usesOf = {
  'brood::brood': 'brood::offload([] { return 1; })',
  'brood::store': 'brood::Store({.url = "memory"}).incr("a")',
};

const consumer = (finding, target) => ({
  'CMakeLists.txt': `cmake_minimum_required(VERSION 3.25)
    project(app CXX)
    ${finding}
    add_executable(app app.cpp)
    target_link_libraries(app PRIVATE ${target})\n`,
  'app.cpp': `#include <brood/brood.hpp>
    int main() { return brood::run([] { return ${usesOf[target]}; }) - 1; }`,
});

async function servesAndReloads(t, cwd, [command, ...words], answer = '"first"') {
  const write = (text) =>
    fs.writeFileSync(
      path.join(cwd, 'server.js'),
      `require('http').createServer(async (q, r) => r.end(String(${text}))).listen(0)`,
    );
  write(answer);
  const server = new Program(t, command, [...words, 'cluster', '-w1', '--min-uptime', '20ms', 'server.js'], { cwd });
  const port = Number((await server.waitFor(/:(\d+) with/))[1]);
  try {
    assert.match(await get(port), /^(first|1)$/);
    write('"second"');
    assert.equal(await new Program(t, command, [...words, 'reload'], { cwd }).ended, 0);
    assert.equal(await get(port), 'second');
  } finally {
    await new Program(t, command, [...words, 'stop'], { cwd }).ended;
  }
}

test('find_package and pkg-config find an installed Brood, wherever it is moved', (t) => {
  const cwd = folder(t, consumer('find_package(brood 0.2 REQUIRED COMPONENTS store)', 'brood::store'));
  shell(
    cwd,
    `cmake --install "$build" --prefix first
    mv first prefix
    cmake -G Ninja -B built -DCMAKE_PREFIX_PATH="$PWD/prefix"
    ninja -C built
    built/app
    export PKG_CONFIG_PATH=$(dirname "$(find "$PWD/prefix" -name brood.pc)")
    g++ -std=c++20 app.cpp $(pkg-config --cflags --libs brood-store)
    ./a.out`,
  );
});

test('the Debian package and the npm tarball each serve and reload', async (t) => {
  const cwd = folder(t, { 'package.json': '{}' });
  shell(
    cwd,
    `"$root/tools/package.sh" "$build" packages
    dpkg-deb --extract packages/brood_*.deb unpacked
    npm install --offline --no-audit ./packages/*.tgz`,
  );
  assert.match(
    shell(cwd, 'dpkg-deb --field packages/brood_*.deb Depends'),
    /libhiredis.*liblmdb0.*libsimdjson.*libuv1/,
  );
  assert.match(shell(cwd, 'ldd node_modules/brood/bin/brood'), /libsimdjson\S+ => \S+node_modules\/brood/);
  assert.match(shell(cwd, 'ldd node_modules/brood/brood.node'), /liblmdb\S+ => \S+node_modules\/brood/);
  assert.doesNotMatch(
    shell(cwd, 'readelf --dynamic --dyn-syms --wide node_modules/brood/brood.node'),
    /libuv|simdjson/,
  );
  const launching = `require('brood')
    .offload(() => String(require('brood/child_process').execSync('echo ran', { killTree: true })))
    .then(console.log)`;
  assert.equal(shell(cwd, 'node -e "$launching"', { launching }), 'ran\n\n');
  await servesAndReloads(t, cwd, [path.join(cwd, 'unpacked/usr/bin/brood')]);
  await servesAndReloads(t, cwd, ['npx', '--offline', 'brood'], "await require('brood').store.incr('hits')");
});

test("each command's help opens with an example, and is in the man page and the completions", (t) => {
  const cwd = folder(t);
  const run = (...args) => execFileSync(brood, args, { encoding: 'utf8' });
  const complete = (line) =>
    shell(
      cwd,
      `source <("$build/brood" completion bash)
      COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
      _brood; echo "\${COMPREPLY[@]}"`,
    ).trim();
  assert.equal(run('--version'), `brood ${require('../../node/package.json').version}\n`);
  for (const command of complete("brood ''").split(' ')) {
    assert.match(run(command, '--help').split('\n')[2], new RegExp(`brood ${command}`));
    assert.ok(run('man').includes(`.SS brood ${command}\n`));
  }
  assert.equal(complete('brood re'), 'reload restart resurrect');
  assert.equal(complete('brood cluster --sti'), '--sticky');
});

if (process.env.BROOD_TEST_CONSUMERS) {
  test('FetchContent builds only what is linked, and needs only its dependencies', (t) => {
    const cwd = folder(
      t,
      consumer(
        `include(FetchContent)
        FetchContent_Declare(brood GIT_REPOSITORY file://${root} GIT_TAG main)
        FetchContent_MakeAvailable(brood)`,
        'brood::brood',
      ),
    );
    shell(
      cwd,
      `mkdir modules
      cp "$(pkg-config --path libuv)" modules
      PKG_CONFIG_LIBDIR=$PWD/modules cmake -G Ninja -B built -DCMAKE_UNITY_BUILD=ON \\
        -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON
      ninja -C built -j "$(nproc)"
      built/app`,
    );
    assert.equal(shell(cwd, 'find built -name "*.a" -printf "%f"'), 'libbrood.a');
  });

  test('add_subdirectory gives the parts too', (t) => {
    const cwd = folder(t, consumer(`add_subdirectory(${root} brood)`, 'brood::store'));
    shell(cwd, 'cmake -G Ninja -B built -DCMAKE_UNITY_BUILD=ON && ninja -C built -j "$(nproc)" && built/app');
    assert.equal(shell(cwd, 'find built -name "*.a" -printf "%f\n" | sort'), 'libbrood.a\nlibbrood_store.a\n');
  });
}
