'use strict';
// Checks that includes point down only, and that public headers show no dependency's header.
const fs = require('node:fs');
const path = require('node:path');

/** From the bottom up. Folders on one level do not include each other. */
const levels = [['core'], ['io'], ['value'], ['process', 'thread'], ['cluster', 'http', 'pool', 'script', 'csv', 'batch'], ['store'], ['supervisor']];
const levelOf = (folder) => levels.findIndex((level) => level.includes(folder));

function fault(file, folder, included) {
  const own = included.match(/^(?:<brood\/|")(\w+)\//)?.[1];
  if (file.startsWith('include/') && !/^<(brood\/.*|\w+|sys\/types\.h)>$/.test(included)) return 'is not public';
  if (included === '<brood/brood.hpp>') return 'is for users';
  if (own && own !== folder && (levelOf(own) < 0 || levelOf(own) >= levelOf(folder))) return 'is not in a lower layer';
  return undefined;
}

process.chdir(path.join(__dirname, '..'));
for (const top of ['include/brood', 'src']) {
  for (const folder of fs.readdirSync(top).filter((name) => !name.includes('.'))) {
    for (const name of fs.readdirSync(path.join(top, folder)).filter((each) => each.endsWith('pp'))) {
      const file = path.join(top, folder, name);
      for (const [, included] of fs.readFileSync(file, 'utf8').matchAll(/^#include (\S+)/gm)) {
        const problem = levelOf(folder) < 0 ? 'is included from an unknown layer' : fault(file, folder, included);
        if (!problem) continue;
        console.error(`${file}: ${included} ${problem}`);
        process.exitCode = 1;
      }
    }
  }
}
