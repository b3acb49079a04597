'use strict';
// Writes a test for each C++ block in the manual: doc_snippets.js OUTPUT PAGE...
//
// A block is the body of a task, and what stands before a line "// In a task:" goes at namespace scope. A block with
// a `main` must instead be part of an example, which has its own test.
const fs = require('node:fs');
const path = require('node:path');

const [output, ...pages] = process.argv.slice(2);
const examples = path.join(__dirname, '../examples');
const isInAnExample = (code) =>
  fs
    .readdirSync(examples)
    .some((name) => name.endsWith('.cpp') && fs.readFileSync(path.join(examples, name), 'utf8').includes(code));

function testFor(name, code) {
  if (code.includes('int main(')) {
    if (!isInAnExample(code)) throw new Error(`${name} differs from every example`);
    return '';
  }
  const [body, declarations = ''] = code.split('// In a task:\n').reverse();
  const printed = code.match(/\/\/ Prints (.*)/)?.[1];
  if (!printed) throw new Error(`${name} does not say what it prints`);
  return `namespace ${name} {
${declarations}
Task<> body() {
${body}}
TEST(Manual, ${name}) {
  const test::TempFolder folder;
  const test::WorkingFolder inside(folder.path);
  testing::internal::CaptureStdout();
  run(body);
  std::cout.flush();
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::HasSubstr(${JSON.stringify(printed)}));
}
}
`;
}

const tests = pages.flatMap((page) =>
  [...fs.readFileSync(page, 'utf8').matchAll(/^```cpp\n([^]*?)^```/gm)].map(([, code], index) =>
    testFor(`${path.basename(page, '.md')}_${index + 1}`, code),
  ),
);
const support = path.join(__dirname, '../tests/library/support.hpp');
const includes = [support, 'gmock/gmock.h', 'brood/brood.hpp', 'brood/script/script_worker.hpp', 'iostream'];
const head = includes.map((name) => `#include "${name}"\n`).join('');
fs.writeFileSync(output, `${head}using namespace brood;\n${tests.join('')}`);
