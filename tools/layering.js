'use strict';
// Checks that includes point down only, at every depth, and that public headers show no dependency's header.
const fs = require('node:fs');
const path = require('node:path');

/**
 * For each folder, those in it from the bottom up. Folders on one level do not include each other. `.` is its own
 * files.
 */
const layers = {
  '': [
    ['base'],
    ['core'],
    ['io'],
    ['value', 'tls'],
    ['ipc'],
    ['process', 'thread'],
    ['http', 'pool', 'script', 'csv', 'batch'],
    ['front', 'web'],
    ['cluster'],
    ['supervise', 'store'],
    ['queue'],
    ['app'],
  ],
  app: [['config', 'backup'], ['logs'], ['system'], ['control'], ['machine', 'upgrade'], ['.']],
  cluster: [['link'], ['ports'], ['.']],
  http: [['wire'], ['.']],
  store: [['.'], ['lmdb', 'redis'], ['host'], ['client']],
};

/** Why a file in the folders `from` may not include one in the folders `to`. */
function upward(from, to, parent = '') {
  const [own = '.', other = '.'] = [from[0], to[0]];
  if (own === '.' && other === '.') return undefined;
  const [ownLevel, otherLevel] = [own, other].map(
    (name) => layers[parent]?.findIndex((level) => level.includes(name)) ?? -1,
  );
  if (ownLevel < 0 || otherLevel < 0) return 'crosses a folder that has no layer';
  if (own === other) return upward(from.slice(1), to.slice(1), path.join(parent, own));
  return otherLevel < ownLevel ? undefined : 'is not in a lower layer';
}

function fault(top, folders, included) {
  if (top !== 'src' && !/^<(brood\/.*|\w+|sys\/types\.h)>$/.test(included)) return 'is not public';
  if (included === '<brood/brood.hpp>') return 'is for users';
  const [, opening, target] = included.match(/^(<brood\/|")(.+)\/[^/]+$/) ?? [];
  // A public header stands below all of its layer's private folders.
  return target && upward(opening === '"' ? folders : folders.slice(0, 1), target.split('/'));
}

function check(top, folders) {
  for (const entry of fs.readdirSync(path.join(top, ...folders), { withFileTypes: true })) {
    if (entry.isDirectory()) check(top, [...folders, entry.name]);
    if (!entry.name.endsWith('pp') || folders.length === 0) continue;
    const file = path.join(top, ...folders, entry.name);
    for (const [, included] of fs.readFileSync(file, 'utf8').matchAll(/^#include (\S+)/gm)) {
      const problem = fault(top, folders, included);
      if (!problem) continue;
      console.error(`${file}: ${included} ${problem}`);
      process.exitCode = 1;
    }
  }
}

process.chdir(path.join(__dirname, '..'));
for (const top of ['include/brood', 'src']) check(top, []);
