import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import iconv from 'iconv-lite';
import { exists, makeFolder, read, writeFiles } from './support/fixture.mjs';
import { setUpTools } from './support/tools.mjs';

/** Gives the result and the file's bytes after one edit of it. */
async function edited(t, content, edit, name = 'edit') {
  const { tools, workspace, see } = setUpTools(t);
  fs.writeFileSync(path.join(workspace, 'f'), content);
  await see('f');
  const result = await tools.call(name, { filePath: 'f', ...edit });
  return { ...result, bytes: fs.readFileSync(path.join(workspace, 'f')) };
}

const BLOCK = 'if (a) {\n\tone(alpha, beta);\n\ttwo(gamma, delta);\n}\n';

for (const [way, content, oldString, newString, expected] of [
  ['', 'a b\n', 'b', '$& c', 'a $& c\n'],
  [
    'trimmed lines',
    BLOCK,
    'if (a) {\n  one(alpha, beta);',
    'if (b) {\n  if (c)\n    one();',
    BLOCK.replace('(a) {\n\tone(alpha, beta)', '(b) {\n\tif (c)\n\t\tone()'),
  ],
  ['its first and last line', BLOCK, BLOCK.replace('gamma', 'gama'), 'x\n', 'x\n'],
  ['normalised whitespace', '  f(a,\n    b);\ng();\n', 'f( a, b );', 'f(c);', '  f(c);\ng();\n'],
  [
    'flexible indentation',
    'x = f(\n\t\ta,\n\t) + 1\n',
    'f(\n  a,\n)',
    'f(\n  b,\n)',
    'x = f(\n\t\tb,\n\t) + 1\n',
  ],
  ['normalised escapes', 'x say("a")\nb y\n', 'say(\\"a\\")\\nb', 'say(\\"c\\")', 'x say("c") y\n'],
  ['trimmed boundaries', 'f(a + b)\n', ' a + b ', ' c ', 'f(c)\n'],
  [
    'surrounding context',
    BLOCK,
    BLOCK.replace('two(gamma, delta)', 'something_else_entirely()'),
    'x\n',
    'x\n',
  ],
]) {
  test(`edit matches by ${way || 'the exact text'}`, async (t) => {
    const { output, bytes } = await edited(t, content, { oldString, newString });
    assert.equal(bytes.toString(), expected, output);
    assert.equal(/matched by (.*)\. Check/.exec(output)?.[1] ?? '', way);
  });
}

test('an ambiguous match shows its candidates, unless every one is meant', async (t) => {
  const content = 'a\n  go(1)\nb\n\tgo(1)\n';
  for (const oldString of ['go(1)', '    go(1) ']) {
    const { output, bytes } = await edited(t, content, { oldString, newString: 'stop' });
    assert.match(output, /several places:\n {2}line 2: {3}go\(1\)\n {2}line 4:/);
    assert.equal(bytes.toString(), content);
  }
  const all = await edited(t, content, { oldString: 'go(1)', newString: 'stop', replaceAll: true });
  assert.equal(all.bytes.toString(), 'a\n  stop\nb\n\tstop\n');
  assert.ok((await edited(t, 'aaa', { oldString: 'aa', newString: 'b' })).isError);
  const unlike = { oldString: 'if (a) {\n\tthree();\n\tfour();\n}', newString: '' };
  assert.match((await edited(t, BLOCK, unlike)).output, /is not in the file/);
});

test('a file keeps its BOM, encoding and line ends', async (t) => {
  const forms = [
    ['utf8', '\uFEFF'],
    ['utf-16le', '\uFEFF'],
    ['utf-16be', '\uFEFF'],
    ['gbk', ''],
  ];
  for (const [encoding, bom] of forms) {
    for (const end of ['\n', '\r\n', '\r']) {
      const saved = (text) => iconv.encode(bom + text.replaceAll('\n', end), encoding);
      const [before, after] = [saved('你好\n世界\n再见'), saved('你好\n中国\n人\n再见')];
      const changed = await edited(t, before, { oldString: '好\n世界', newString: '好\n中国\n人' });
      const written = await edited(t, before, { content: '你好\n中国\n人\n再见' }, 'write');
      assert.deepEqual(
        [changed.bytes, written.bytes],
        [after, after],
        `${encoding} ${changed.output}`,
      );
    }
  }
  const mixed = await edited(t, 'a\r\nb\nc\r\nd\n', { oldString: 'c', newString: 'x\ny' });
  assert.equal(mixed.bytes.toString(), 'a\r\nb\nx\r\ny\r\nd\n');
});

test('a file that could be garbled is refused by name', async (t) => {
  for (const [content, newString, problem] of [
    [iconv.encode('a 你好', 'gbk'), '😀', /is in GBK, which has no "😀"/],
    [Buffer.from('a été', 'latin1'), 'b', /not UTF-8, UTF-16 or GBK/],
    [iconv.encode('a こんにちは', 'shift_jis'), 'b', /not UTF-8, UTF-16 or GBK/],
    [Buffer.from('a b', 'utf16le'), 'b', /UTF-16 without a byte order mark/],
  ]) {
    const { output, bytes } = await edited(t, content, { oldString: 'a', newString });
    assert.match(output, problem);
    assert.deepEqual(bytes, content);
  }
});

test('text in another encoding is named, and never written as GBK', async (t) => {
  const code = 'int main(void) { return the_value_of(a); }\n'.repeat(50);
  for (const [encoding, text, name] of [
    ['win1251', 'Привет', 'windows-1251'],
    ['win1251', 'ПРИВЕТ', 'windows-1251'],
    ['win1251', 'Ошибка чтения данных', 'windows-1251'],
    ['euc-kr', '한국어 파일', 'EUC-KR'],
    ['big5', '這是一個繁體中文的檔案', 'Big5'],
  ]) {
    const content = iconv.encode(`${code}// old ${text}\n`, encoding);
    const { ok, workspace } = setUpTools(t);
    fs.writeFileSync(`${workspace}/f`, content);
    const shown = await ok('read', { filePath: 'f' });
    assert(shown.includes(text) && shown.includes(name), shown.slice(-200));
    const { output, bytes } = await edited(t, content, { oldString: 'old', newString: 'мир' });
    assert(output.includes(name), output);
    assert.deepEqual(bytes, content);
  }
  for (const text of [
    '测试',
    '初始化配置文件',
    '姓名,年龄',
    '這是一個繁體中文的檔案，我們在這裡寫說明',
  ]) {
    const saved = (word) => iconv.encode(`${code}// ${word} ${text}\n`, 'gbk');
    const { output, bytes } = await edited(t, saved('old'), { oldString: 'old', newString: '新' });
    assert.deepEqual(bytes, saved('新'), output);
  }
});

test('an existing file must have been read, and be unchanged since', async (t) => {
  const { ok, refused, see, workspace } = setUpTools(t, { run: '#!/bin/sh\none\n' });
  const edit = (oldString, newString) => ({ filePath: 'run', oldString, newString });
  assert.match(await refused('write', { filePath: 'run', content: '' }), /has not been read/);
  await see('run');
  await ok('bash', { command: 'echo two >> run' });
  assert.match(await refused('edit', edit('one', '1')), /has changed since/);
  await see('./sub/../run');
  const [output] = await Promise.all([ok('edit', edit('one', '1')), ok('edit', edit('two', '2'))]);
  assert.match(output, /^Saved run\.\n\n--- run\n.*\n-one\n\+1\n/s);
  assert.equal(read(workspace, 'run'), '#!/bin/sh\n1\n2\n');
  assert.equal(fs.statSync(path.join(workspace, 'run')).mode & 0o777, 0o755);
  const approve = () => writeFiles(workspace, { run: "the user's" });
  assert.match(await refused('edit', edit('1', 'x'), { approve }), /has changed since/);
});

test('a write obeys the policy', async (t) => {
  const outside = makeFolder();
  const { ok, refused, workspace } = setUpTools(t);
  fs.symlinkSync(outside, path.join(workspace, 'out'));
  for (const filePath of ['sub/.env', 'out/a', '../a', '.git/hooks/pre-commit']) {
    assert.match(await refused('write', { filePath, content: 'a' }), /write refused.*\n.*policy/);
  }
  assert.deepEqual([fs.readdirSync(workspace), fs.readdirSync(outside)], [['out'], []]);
  await ok('write', { filePath: 'sub/env', content: 'a\r\n' });
  assert.equal(read(workspace, 'sub/env'), 'a\r\n');
});

test('multiedit makes all of its edits or none', async (t) => {
  const edits = (last) => [
    { oldString: 'a', newString: 'b' },
    { oldString: last, newString: 'c' },
  ];
  assert.equal(
    (await edited(t, 'a\n', { edits: edits('b') }, 'multiedit')).bytes.toString(),
    'c\n',
  );
  const { output, bytes } = await edited(t, 'a\n', { edits: edits('x') }, 'multiedit');
  assert.deepEqual([output.slice(0, 7), bytes.toString()], ['Edit 2:', 'a\n']);
});

const FILES = {
  'old.sh': '#!/bin/sh\none\n\ntwo\n',
  gone: 'x\n',
  'twice.py': 'def a():\n  go\ndef b():\n  go\n',
};
const ENVELOPE = `*** Begin Patch
*** Add File: sub/new 文.txt
+hello
*** Delete File: gone
*** Update File: old.sh
*** Move to: moved.sh
@@
 one

-two
+2
*** Update File: twice.py
@@ def b():
-  go
+  stop
*** End Patch`;
const UNIFIED = `--- /dev/null
+++ b/sub/new 文.txt
@@ -0,0 +1 @@
+hello
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-x
diff --git a/old.sh b/moved.sh
rename from old.sh
rename to moved.sh
--- a/old.sh
+++ b/moved.sh
@@ -7,9 +7,9 @@
 one

-two
+2
--- twice.py
+++ twice.py
@@ -4 +4 @@
-  go
+  stop
`;

for (const [form, patchText] of Object.entries({
  ENVELOPE,
  UNIFIED,
  'with CRLF': UNIFIED.replaceAll('\n', '\r\n'),
})) {
  test(`apply_patch adds, deletes, moves and updates: ${form}`, async (t) => {
    const { ok, refused, see, workspace } = setUpTools(t, FILES);
    const unread = (await refused('apply_patch', { patchText })).match(
      /^.*(?= has not been read)/gm,
    );
    assert.deepEqual(unread.sort(), Object.keys(FILES).sort());
    await see(...Object.keys(FILES));
    await ok('apply_patch', { patchText });
    assert.deepEqual(fs.readdirSync(workspace), ['moved.sh', 'sub', 'twice.py']);
    assert.deepEqual(
      ['sub/new 文.txt', 'moved.sh', 'twice.py'].map((name) => read(workspace, name)),
      ['hello\n', '#!/bin/sh\none\n\n2\n', 'def a():\n  go\ndef b():\n  stop\n'],
    );
    assert.ok(fs.statSync(path.join(workspace, 'moved.sh')).mode & 0o100);
  });
}

test('a patch that fails anywhere changes nothing', async (t) => {
  const { refused, see, workspace } = setUpTools(t, FILES);
  await see(...Object.keys(FILES));
  const adding = (name) => ENVELOPE.replace('*** End Patch', `*** Add File: ${name}\n+a\n$&`);
  for (const [patchText, problem] of [
    [ENVELOPE.replace('@@ def b():', '@@'), /several places \(lines 2, 4\)/],
    [ENVELOPE.replace('-two', '-three'), /Hunk 1 of moved.sh does not fit/],
    [ENVELOPE.replace('*** End Patch', ''), /cut short/],
    [adding('a.pem'), /write refused/],
    [adding('moved.sh'), /exists already/],
    // This one fails only when it is written.
    [adding('moved.sh/below'), /Not a directory/],
    ['hello', /names no file|changes no file/],
  ]) {
    assert.match(await refused('apply_patch', { patchText }), problem);
    assert.deepEqual(fs.readdirSync(workspace), Object.keys(FILES).sort());
    for (const [name, content] of Object.entries(FILES))
      assert.equal(read(workspace, name), content);
  }
});

test("the project's formatter runs in the sandbox, and its failure is a note", async (t) => {
  const prettier =
    '#!/bin/sh\necho a > .env\n[ "$2" = ./bad.js ] && { echo no >&2; exit 2; }\ntr a-z A-Z';
  const files = {
    '.prettierrc': '',
    'node_modules/.bin/prettier': prettier,
    'a.js': '\uFEFFa\r\n',
  };
  const { ok, see, workspace } = setUpTools(t, files);
  await see('a.js');
  assert.match(
    await ok('edit', { filePath: 'a.js', oldString: 'a', newString: 'b\nc' }),
    /\+B\n\+C/,
  );
  await ok('edit', { filePath: 'a.js', oldString: 'C', newString: 'd' });
  assert.equal(read(workspace, 'a.js'), '\uFEFFB\r\nD\r\n');
  assert.match(
    await ok('write', { filePath: 'bad.js', content: 'x' }),
    /prettier did not format.*no$/s,
  );
  assert.deepEqual([read(workspace, 'bad.js'), exists(workspace, '.env')], ['x', false]);
});

test('a missing or crashing language server is a note, not a failed edit', async (t) => {
  const bin = makeFolder({ gopls: '#!/bin/sh\necho broken >&2; exit 3' });
  const { ok, refused } = setUpTools(t, {}, { lsp: {}, env: { PATH: bin } });
  assert.match(
    await ok('write', { filePath: 'a.py', content: 'a' }),
    /No diagnostics: pylsp is not on PATH/,
  );
  assert.doesNotMatch(await ok('write', { filePath: 'b.py', content: 'a' }), /diagnostics/);
  assert.match(await ok('write', { filePath: 'a.go', content: 'a' }), /No diagnostics: gopls/);
  const ask = () => refused('lsp', { operation: 'diagnostics', filePath: 'a.go' });
  for (let i = 0; i < 4; i++) await ask();
  assert.match(await ask(), /exit code 3. broken\nIt will not be started again/);
});

test('an inexact match never lands in a word, and the result has a limit', async (t) => {
  for (const [content, edit, message] of [
    ['max_x = 10\n', { oldString: 'x = 1\n', newString: 'x = 2\n' }, /not in the file/],
    ['x = 1 + y\n', { oldString: 'x = 1\n', newString: 'x = 2\n' }, /not in the file/],
    [
      'a\n'.repeat(50_000),
      { oldString: 'a', newString: 'b\n'.repeat(4000), replaceAll: true },
      /32 MiB/,
    ],
  ]) {
    const { output, bytes } = await edited(t, content, edit);
    assert.match(output, message);
    assert.equal(bytes.toString(), content);
  }
  const all = { oldString: ' id ', newString: ' key ', replaceAll: true };
  assert.equal((await edited(t, 'width(id)\n', all)).bytes.toString(), 'width(key)\n');
  const quoted = { oldString: 'p(\\"a\\")', newString: 'p(\\"a\\n\\")' };
  assert.equal((await edited(t, 'p("a")\n', quoted)).bytes.toString(), 'p("a\\n")\n');
});

test('a patch is not half applied, nor applied to a namesake or through a deleted link', async (t) => {
  const files = { f: 'a\nb\nc\nd\n', g: 'def get_all():\n  x\ndef get():\n  x\n' };
  const { workspace, ok, refused, see } = setUpTools(t, files);
  fs.symlinkSync('f', path.join(workspace, 'l'));
  await see('f', 'g', 'l');
  const envelope = (text) => ({ patchText: `*** Begin Patch\n${text}\n*** End Patch` });
  const patchText = '--- f\n+++ f\n@@ -1,4 +1,4 @@\n a\n-b\n+B\nc\n-d\n+D\n';
  assert.match(await refused('apply_patch', { patchText }), /lacks its space/);
  assert.match(
    await refused('apply_patch', envelope('*** Update File: f\n-a\n+A\n*** Delete File: l')),
    /symlink/,
  );
  await ok(
    'apply_patch',
    envelope('*** Delete File: l\n*** Update File: g\n@@ def get\n-  x\n+  y'),
  );
  assert.deepEqual(
    [read(workspace, 'f'), read(workspace, 'g')],
    [files.f, files.g.replace(/x\n$/, 'y\n')],
  );
});
