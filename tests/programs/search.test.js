'use strict';
const assert = require('node:assert/strict');
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { test } = require('node:test');
const zlib = require('node:zlib');
const { Program, brood, site, until } = require('./support');

const table = 'Name,CustomerID,Note\nAda,007,"one, two"\nBob,7,"say ""hi""\n9,9,9"\nZoë, 42 ,5" disk\n';
const lines = ['Name,CustomerID,Note\n', 'Ada,007,"one, two"\n', 'Bob,7,"say ""hi""\n9,9,9"\n', 'Zoë, 42 ,5" disk\n'];
const rows = (...numbers) => numbers.map((number) => lines[number]).join('');

function searcher(t, files) {
  const here = site(t, { 'file.csv': table, 'ids.csv': 'customer_id\n007\n42\n9\n', ...files });
  const search = (args, input) =>
    spawnSync(brood, ['search', ...args], { cwd: here.cwd, encoding: 'utf8', input, maxBuffer: 1 << 30 });
  return { here, search };
}

test('it prints the header and the matches, and says what it assumed and missed', (t) => {
  const { here, search } = searcher(t);
  const { stdout, stderr, status } = search(['file.csv', '--ids', 'ids.csv', '--missing', 'missing']);
  assert.deepEqual([stdout, status, here.read('missing')], [rows(0, 1, 3), 0, '9\n']);
  assert.match(stderr, /under "customer_id" in ids.csv; searching "CustomerID"\n.*1 of 3 ids not found/);
});

test('its options', (t) => {
  const { search } = searcher(t, {
    'bare.txt': 'Bob\nAda\n',
    'odd.txt': 'client\n7\n42\n',
    'wide.csv': 'when;customerid\nx;7\n',
    'twice.csv': 'id\n1\n2\n1\n',
  });
  const found = (...args) => search(args).stdout;
  assert.equal(found('file.csv', '--ids', 'ids.csv', '--invert'), rows(0, 2));
  assert.equal(found('file.csv', '--ids', 'ids.csv', '--count'), '2\n');
  assert.equal(
    found('file.csv', '--id', '7', '--column', '2', '--json'),
    '["Name","CustomerID","Note"]\n["Bob","7","say \\"hi\\"\\n9,9,9"]\n',
  );
  assert.equal(found('file.csv', '--id', 'Ada', '--id', 'Name', '--no-header'), rows(0, 1));
  assert.equal(found('file.csv', '--id', 'Zoë, 42 ,5" disk', '--delimiter', 'tab', '--count'), '1\n');
  assert.equal(found('file.csv', '--ids', 'wide.csv'), rows(0, 2));
  assert.equal(found('twice.csv', '--id', '1', '--first'), 'id\n1\n');
  assert.match(
    search(['file.csv', '--ids', 'bare.txt']).stderr,
    /^brood: no column was named, so the first is searched: "Name"\n$/,
  );
  assert.match(search(['file.csv', '--ids', 'odd.txt']).stderr, /"client" names no column/);
  assert.equal(search(['file.csv', '--id', 'nobody']).status, 1);
});

test('files as people save them give the same records', (t) => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  const forms = {
    semicolons: (text) => text.replaceAll(',', ';'),
    tabs: (text) => text.replaceAll(',', '\t'),
    bars: (text) => text.replaceAll(',', '|'),
    hinted: (text) => `sep=:\n${text.replaceAll(',', ':')}`,
    crlf: (text) => text.replaceAll('\n', '\r\n'),
    cr: (text) => text.replaceAll('\n', '\r'),
    unended: (text) => text.trimEnd(),
    marked: (text) => `\uFEFF${text}`,
    gaps: (text) => `\n${text.replaceAll('\n', '\n\n')},\n`,
    titled: (text) => `Customers, March\n\n${text}`.replace(', March', ' in March'),
    padded: (text) => `Customers,\n,\n${text}`,
    quoted: (text) => text.replace(/[^,\n]+/g, '"$&"'),
    utf16,
    utf16be: (text) => utf16(text).swap16(),
    gzip: (text) => Buffer.concat([zlib.gzipSync(text.slice(0, 9)), zlib.gzipSync(text.slice(9))]),
    zstd: (text) => execFileSync('zstd', { input: utf16(text) }),
  };
  const [file, ids] = ['name,id\nZoë,1\nBob,2\nCy,3\n', 'ID,why\n1,a\n3,b\n'];
  const { here, search } = searcher(t, { file, ids });
  const expected = '["name","id"]\n["Zoë","1"]\n["Cy","3"]\n';
  for (const [name, save] of Object.entries(forms)) {
    here.write('saved', save(file));
    assert.equal(search(['saved', '--ids', 'ids', '--json']).stdout, expected, name);
    assert.equal(search(['-', '--ids', 'ids', '--json'], save(file)).stdout, expected, name);
    assert.equal(search(['file', '--ids', '-', '--json'], save(ids)).stdout, expected, name);
  }
});

test('errors name their cause, exit with 2, and leave the output file as it was', (t) => {
  const files = {
    'open.csv': 'id\n1\n"2\n',
    'head.csv': '"id\n1\n',
    'cut.gz': zlib.gzipSync(table).subarray(0, 40),
    'book.xlsx': 'PK\x03\x04\x14\0',
    'same.csv': 'id,id\n1,2\n',
    out: 'before',
  };
  const { here, search } = searcher(t, files);
  for (const [args, message] of [
    [['file.csv', '--column', 'age'], /has no column "age": there are "Name", "CustomerID", "Note"/],
    [['file.csv', '--column', '4'], /has no column "4"/],
    [['same.csv', '--column', 'id'], /columns 1 and 2 of same.csv both fit/],
    [['open.csv'], /line 3 opens a quote/],
    [['head.csv'], /line 1 opens a quote/],
    [['cut.gz'], /gzip data is cut off/],
    [['book.xlsx'], /save it as CSV/],
    [['absent.csv'], /absent.csv: No such file/],
  ]) {
    const { stderr, status } = search([...args, '--id', '1', '-o', 'out']);
    assert.match(stderr, message);
    assert.deepEqual([status, here.read('out')], [2, 'before']);
  }
  assert.equal(search(['file.csv', '--ids', 'ids.csv', '-o', 'file.csv']).status, 0);
  assert.equal(here.read('file.csv'), rows(0, 1, 3));
  assert.ok(!fs.readdirSync(here.cwd).some((name) => name.endsWith('.part')));
});

test('a file that may have been misread is an error, which names the line and the option that settles it', (t) => {
  const latin = Buffer.from(`id,v\n${'x,1\n'.repeat(30_000)}Zoë,2\n`, 'latin1');
  const { here, search } = searcher(t, { ids: Buffer.from('id\nZoë\n', 'latin1') });
  for (const [text, args, message, settled, records] of [
    ['id\ttitle\n1\t"Heat\n2\tUp\n3\tDisc 12"\n', '--id 2', /line 2 .*--quote none/, '--quote none', '["2","Up"]'],
    ['id\ttitle\n1\t"Heat\n2\tUp\n', '--id 2', /line 2 .*never closed.*--quote none/, '--quote none', '["2","Up"]'],
    ['id,title\n1,"Heat\n2,Up\n3,Disc"\n2,Again\n', '--id 2', /line 2 .*--quote none/, '--quote "', '["2","Again"]'],
    ['id\ttitle\n1\t"Al"Y\n', '-c title --id "Al"Y', /line 2 .*--quote none/, '--quote none', '["1","\\"Al\\"Y"]'],
    ['note,id\n"say \\"hi\\", ok",2\n', '-c id --id 2', /line 2 .*--escape/, '--escape \\', '["say \\"hi\\", ok","2"]'],
    ['note,id\n"5\\",6",2\nx,2\n', '-c id --id 2', /line 2 .*--escape/, '--escape \\', '["5\\",6","2"]\n["x","2"]'],
    [latin, '--id Zoë', /line 30002 is not UTF-8; give --encoding/, '--encoding windows-1252', '["Zoë","2"]'],
    [latin, '--ids ids --encoding latin1', /--ids-encoding/, '--ids-encoding latin1', '["Zoë","2"]'],
    [
      'id,v\nk,a\n\nx,y,z\n2,b,c\n',
      '--id k',
      /line 2 has "k", but is taken for a title.*--skip/,
      '--skip 0',
      '["k","a"]',
    ],
    [
      `name,id\n${'a,0\n'.repeat(9000)}b\\, c,1\n`,
      '-c id --id 1',
      /line 9002 .*--escape/,
      '--escape \\',
      '["b, c","1"]',
    ],
    ['a\tb\tid\nx\ty\\\nz\t1\n', '-c id --id 1', /line 2 .*--escape/, '--escape \\', '["x","y\\nz","1"]'],
    [
      'a\tb\tid\n"x\ty"\t1\n',
      '-c id --id 1 --escape \\',
      /line 2 .*--quote none/,
      '--quote none',
      '["\\"x","y\\"","1"]',
    ],
    ['id,title,y\n1,"Heat,1\n2,Up\n3,Disc",3\n', '--id 2', /line 2 .*--quote none/, '--quote none', '["2","Up"]'],
    [
      `a\tb\tid\n${'a\tb\t0\n'.repeat(9000)}"x\ty"\t1\n`,
      '-c id --id 1',
      /line 9002 .*--quote none/,
      '--quote none',
      '["\\"x","y\\"","1"]',
    ],
    ['1,a\n2,b\n', '--id 1', /line 1 .*--no-header/, '--no-header', '["1","a"]'],
  ]) {
    here.write('file', text);
    const { stderr, status } = search(['file', ...args.split(' ')]);
    assert.deepEqual([status, message.test(stderr)], [2, true], stderr);
    assert.ok(
      `\n${search(['file', '--json', ...`${args} ${settled}`.split(' ')]).stdout}`.endsWith(`\n${records}\n`),
      settled,
    );
  }
  for (const text of [
    'dir,id\n"C:\\dir\\",2\n',
    'note,id\n"one,1\ntwo",2\n',
    'note\tid\n"a ""b"" c"\t1\n"one\tabsent\ntwo"\t2\n',
    'note\tid\n"one\ntwo"\t2\n',
    Buffer.from('é,id\n,2', 'latin1'),
  ]) {
    here.write('file', text);
    assert.deepEqual(
      ['2', 'absent'].map((id) => search(['file', '-c', 'id', '--id', id]).status),
      [0, 1],
      String(text),
    );
  }
});

test('the header is found below comments and titles', (t) => {
  const { here, search } = searcher(t, { ids: 'id\n1\n' });
  for (const [above, header = 'v,id'] of [
    ['# a note\n'.repeat(3000)],
    ['# made by a, b\n'],
    ['#a,"b\n\n'],
    ['## x\n', '#v,id'],
    ['', '#v,id'],
    ['', '# v,id'],
    ['Report\nMarch\n'],
  ]) {
    here.write('file', `${above}${header}\n${above.startsWith('#a') ? 7 : 'x'},1\n${'2,2\n'.repeat(3)}`);
    assert.match(search(['file', '--ids', 'ids']).stdout, new RegExp(`^${header}\n.,1\n$`), above);
  }
  here.write('file', 'Account;123\nOwner;Shop\nFrom;2026-01-01\n\nDate;Amount;ID\n2026-01-02;5,00;1\n');
  assert.equal(search(['file', '--ids', 'ids']).stdout, 'Date;Amount;ID\n2026-01-02;5,00;1\n');
  for (const [text, id, found] of [
    ['Account;123\n\nDate;Ref;Amt\n2026-01-01;R1;1\nBalance;5\n', 'Ref\nR1', 'Date;Ref;Amt\n2026-01-01;R1;1\n'],
    ['Account;123\nDate;Ref;Amt\n2026;R1;3\n', 'Ref\nR1', 'Date;Ref;Amt\n2026;R1;3\n'],
    ['Account;123\n\nDate;Ref;Amt\n', 'Ref\nR1', 'Date;Ref;Amt\n'],
    ['id,v\n1,a\n2,b\n\nTotal,2,rows\nPrinted,Jan 5,2026\n', '1', 'id,v\n1,a\n'],
    ['id,name\n\n1,Bob,x\n2,Al,y\n', '1', 'id,name\n1,Bob,x\n'],
    ['id,name\nk,Bob,x\nm,Al,y\n', 'k', 'id,name\nk,Bob,x\n'],
    ['#id,v\nAl,x\n5,y\nBo,z\n', 'v\nz', '#id,v\nBo,z\n'],
    ['#id,v\nAl,x\nBo,z\n', 'Al', '#id,v\nAl,x\n'],
    ['Report\n\n2024,2025\n1,2\n', '1', '2024,2025\n1,2\n'],
  ]) {
    here.write('file', text);
    assert.equal(search(['file', '--ids', '-'], id).stdout, found);
  }
  here.write('file', '#id,v\n#1,a\nb,c\n\nmade, on, a, Monday\n');
  assert.equal(search(['file', '--id', '#1', '--id', 'b']).stdout, '#id,v\n#1,a\nb,c\n');
  here.write('file', 'a,"b\r\nc,d\r\nv,id\r\nx,1\r\n');
  assert.equal(search(['file', '--ids', 'ids', '--skip', '2']).stdout, 'v,id\r\nx,1\r\n');
});

test('each of several files has its own header, dialect and compression', (t) => {
  const long = execFileSync('zstd', ['--long=31'], { input: 'id,v\n2,b' });
  const { search } = searcher(t, {
    empty: '',
    jan: 'id,v\n1,a\n9,x\n',
    feb: long,
    mar: 'March\n\nv;ID\nc;3\n1;9\n',
    odd: 'a,b\n1,2\n',
  });
  const ids = ['--id', '1', '--id', '2', '--id', '3', '--id', '4'];
  const { stdout, stderr } = search(['empty', 'jan', 'feb', ...ids, 'mar']);
  assert.equal(stdout, 'id,v\n1,a\n2,b\nv;ID\nc;3\n');
  assert.match(stderr, /mar has another header.*\n.*1 of 4 ids not found/);
  assert.equal(search(['jan', 'feb', 'odd', '--id', '2', '--first', '--count']).stdout, '1\n');
  assert.match(search(['jan', 'odd', ...ids]).stderr, /odd has no column "id"/);
  assert.deepEqual(search(['jan', 'absent', ...ids]).stdout, '');
});

const numbers = (count, step = 1) => Array.from({ length: count }, (_, index) => `${index * step}\n`).join('');

test('many ids, with repeats, in a file of many chunks', (t) => {
  const { search } = searcher(t, { file: `id\n${numbers(400_000)}`, ids: numbers(100_000, 3) + numbers(100_000, 6) });
  const { stdout, stderr } = search(['file', '--ids', 'ids', '--count', '--threads', '3']);
  assert.deepEqual([stdout, stderr], ['116667\n', 'brood: 33333 of 150000 ids not found\n']);
});

test('a closed pipe ends it quietly, --first does not wait for the end, and Ctrl-C leaves no file', async (t) => {
  const { here } = searcher(t, { file: `id\n${numbers(400_000)}` });
  const piped = spawnSync('sh', ['-c', '"$0" search file --id 0 --invert | head -n 2', brood], {
    cwd: here.cwd,
    encoding: 'utf8',
  });
  assert.deepEqual([piped.stdout, piped.stderr], ['id\n1\n', '']);
  const fed = (...args) => {
    const program = here.start(['search', '-', '--id', '5', ...args]);
    program.process.stdin.on('error', () => {}).write(`id\n${numbers(20_000)}`);
    return program;
  };
  assert.equal(await fed('--first').ended, 0);
  const interrupted = fed('-o', 'out');
  const drafts = () => fs.readdirSync(here.cwd).filter((name) => name.includes('out'));
  await until(() => drafts().length > 0);
  assert.equal(await interrupted.stop('SIGINT'), 'SIGINT');
  assert.deepEqual(drafts(), []);
});

test('a terminal gets a progress bar', async (t) => {
  const terminal = new Program(
    t,
    'script',
    ['-qefc', `(echo id; seq 20000; sleep 1000) | ${brood} search - --id 5`, '/dev/null'],
    { env: { TERM: 'xterm' } },
  );
  await terminal.waitFor(/\d+ MB, [\d.]+\/s/);
});

test('the missing ids do not replace the file that is searched', async (t) => {
  const here = site(t, { 'a.csv': 'id\n1\n2\n' });
  assert.equal((await here.run('search', 'a.csv', '--id', '1', '--missing', './a.csv')).code, 2);
  assert.equal(here.read('a.csv'), 'id\n1\n2\n');
});

test('under a header of one field, a bar is part of the id', (t) => {
  const { search } = searcher(t, {
    users: 'user,plan\nauth|1,a\nauth|2,b\nauth|3,c\n',
    wanted: 'user\nauth|1\nauth|2\n',
  });
  assert.equal(search(['users', '--ids', 'wanted', '-v']).stdout, 'user,plan\nauth|3,c\n');
  assert.equal(search(['wanted', '-c', 'user', '--id', 'auth|2', '--json']).stdout, '["user"]\n["auth|2"]\n');
});

test('it reads gzip with padding, keeps the mode of a file that it replaces, and appends to a descriptor', (t) => {
  const { here, search } = searcher(t, {
    padded: Buffer.concat([zlib.gzipSync(table), Buffer.alloc(100_000)]),
    out: '',
  });
  fs.chmodSync(`${here.cwd}/out`, 0o666);
  assert.equal(search(['padded', '--id', 'Ada', '-o', 'out']).status, 0);
  assert.deepEqual([here.read('out'), fs.statSync(`${here.cwd}/out`).mode & 0o777], [rows(0, 1), 0o666]);
  execFileSync('sh', ['-c', `{ echo first; ${brood} search file.csv -c 1 --id Ada -o /dev/fd/1; } >out`], {
    cwd: here.cwd,
  });
  assert.equal(here.read('out'), `first\n${rows(0, 1)}`);
});
