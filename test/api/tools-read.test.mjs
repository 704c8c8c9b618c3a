import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { QimingSandbox } from '@qiming/sandbox-native';
import iconv from 'iconv-lite';
import { makeFolder } from './support/fixture.mjs';
import { PICTURE, setUpTools } from './support/tools.mjs';

test('read numbers lines, pages, and names what it cannot show', async (t) => {
  const files = { 'a.txt': 'one\r\n二\r\nthree\r\n', empty: '', image: 'PNG\0', 'sub/b': '' };
  const { ok, refused, workspace } = setUpTools(t, files);
  assert.equal(await ok('read', { filePath: `${workspace}/a.txt` }), '1: one\n2: 二\n3: three');
  assert.match(
    await ok('read', { filePath: 'a.txt', offset: 2, limit: 1 }),
    /^2: 二\n\n.*offset 3/,
  );
  assert.match(await refused('read', { filePath: 'a.txt', offset: 9 }), /there are 3 lines/);
  assert.match(await ok('read', { filePath: 'empty' }), /is empty/);
  assert.match(await refused('read', { filePath: 'image' }), /binary/);
  assert.match(await refused('read', { filePath: 'a.md' }), /does not exist. Beside it: a.txt/);
  assert.equal(await ok('read', { filePath: 'sub' }), 'b');
});

test('read gives a picture, by its bytes and up to a size, unless the rules hide it', async (t) => {
  const { tools, ok, refused, workspace } = setUpTools(
    t,
    { 'text.gif': 'GIF89a is a format' },
    { config: { denyRead: ['hidden.png'] } },
  );
  const large = Buffer.concat([PICTURE], (3840 << 10) + 1);
  for (const [name, bytes] of Object.entries({ shot: PICTURE, 'hidden.png': PICTURE, large }))
    fs.writeFileSync(path.join(workspace, name), bytes);
  const { images } = await tools.call('read', { filePath: 'shot' });
  assert.deepEqual(images, [{ mimeType: 'image/png', data: PICTURE.toString('base64') }]);
  assert.match(await refused('read', { filePath: 'hidden.png' }), /refused/);
  assert.match(await refused('read', { filePath: 'large' }), /the limit is \d+. Make a smaller/);
  assert.equal(await ok('read', { filePath: 'text.gif' }), '1: GIF89a is a format');
});

const NO_RIPGREP = { PATH: '/nowhere' };

for (const [name, options] of Object.entries({
  'with ripgrep': () => ({}),
  'without ripgrep': () => ({ env: NO_RIPGREP }),
  portable: () => ({ sandbox: new QimingSandbox({ backend: 'portable' }) }),
})) {
  test(`${name}: grep reads a file in GBK as read does, and no other file as GBK`, async (t) => {
    const line = '// TODO 这是中文的说明文件，请不要删除';
    const config = { denyRead: ['hidden'] };
    const { ok, workspace } = setUpTools(t, { utf8: line, cafe: 'café' }, { ...options(), config });
    for (const file of ['gbk', 'hidden'])
      fs.writeFileSync(path.join(workspace, file), iconv.encode(line, 'GBK'));
    for (const pattern of ['说明文件', 'TODO', '\\p{Han}'])
      assert.equal(await ok('grep', { pattern }), `gbk:1:${line}\nutf8:1:${line}`, pattern);
  });
}

test('portable: grep takes a pattern that only ripgrep knows', async (t) => {
  const sandbox = new QimingSandbox({ backend: 'portable' });
  const { ok } = setUpTools(t, { a: '第1章' }, { sandbox });
  assert.equal(await ok('grep', { pattern: '第[[:digit:]]' }), 'a:1:第1章');
});

for (const [name, env] of [
  ['with ripgrep', undefined],
  ['without ripgrep', NO_RIPGREP],
]) {
  test(`${name}: glob and grep find files and lines, but not what git ignores or keeps`, async (t) => {
    const files = {
      ...{ '.git/HEAD': 'needle', '.gitignore': 'out\n', 'out/a.ts': 'needle', '.hidden.ts': '' },
      ...{
        'src/a.ts': 'x\r\nthe needle\r\n',
        'src/中 b.js': '-needle',
        'many.txt': 'hay\n'.repeat(9000),
      },
    };
    const { ok, refused, workspace } = setUpTools(t, files, { env });
    assert.equal(await ok('glob', { pattern: '**/*.ts' }), '.hidden.ts\nsrc/a.ts');
    assert.equal(await ok('glob', { pattern: '*.js', path: 'src' }), 'src/中 b.js');
    for (const pattern of ['out/*.ts', './out/**', `${workspace}/out/a.ts`])
      assert.equal(await ok('glob', { pattern }), 'out/a.ts', 'a folder that is named is searched');
    assert.equal(
      await ok('grep', { pattern: 'needle$' }),
      'src/a.ts:2:the needle\nsrc/中 b.js:1:-needle',
    );
    assert.equal(await ok('grep', { pattern: '-needle', include: '*.ts' }), 'Nothing matches.');
    assert.equal(await ok('grep', { pattern: 'x', path: 'src/a.ts' }), 'src/a.ts:1:x');
    assert.match(await ok('grep', { pattern: 'hay' }), /many.txt:200:hay\n\n\(There are more/);
    assert.match(await refused('grep', { pattern: '(' }), /regex parse error/);
  });

  test(`${name}: no tool shows what denyRead hides, nor what is outside`, async (t) => {
    const files = { '.env': 'KEY=1', 'private/a': 'KEY=2', open: 'KEY=3' };
    const outside = makeFolder({ note: 'KEY=4' });
    const { ok, refused, workspace } = setUpTools(t, files, {
      env,
      config: { denyRead: ['.env', './private'] },
    });
    fs.symlinkSync('.env', path.join(workspace, 'link'));
    fs.symlinkSync('..', path.join(workspace, 'private/up'));
    assert.equal(await ok('ls', {}), 'link@\nopen');
    assert.equal(await ok('glob', { pattern: '*' }), 'open');
    assert.equal(await ok('grep', { pattern: 'KEY' }), 'open:1:KEY=3');
    assert.doesNotMatch(await refused('read', { filePath: 'env' }), /\.env/);
    for (const place of [
      '.env',
      'link',
      'private',
      'private/a',
      'private/none',
      'private/up',
      outside,
    ]) {
      assert.match(await refused('read', { filePath: place }), /refused/);
      assert.match(await refused('ls', { path: place }), /refused/);
      assert.equal(await ok('glob', { pattern: `${place}/*` }), 'Nothing matches.');
      assert.match(await refused('grep', { pattern: 'KEY', path: place }), /^read refused/);
    }
    const all = setUpTools(t, files, { env });
    assert.equal(await all.ok('ls', {}), '.env\nopen\nprivate/');
    assert.equal((await all.ok('grep', { pattern: 'KEY' })).split('\n').length, 3);
  });
}

test('no refusal tells where a hidden symlink leads, or that it exists', async (t) => {
  const outside = makeFolder({ 'denied/a': '', 'target/a': '' });
  fs.symlinkSync('../target', `${outside}/denied/link`);
  fs.symlinkSync('denied', `${outside}/way`);
  const { ok, refused } = setUpTools(
    t,
    { a: 'own' },
    { config: { denyRead: [`${outside}/denied`] } },
  );
  for (const folder of ['denied', 'way']) {
    for (const [tool, key, more] of [
      ['ls', 'path'],
      ['write', 'filePath', { content: '' }],
      ['bash', 'workdir', { command: 'true' }],
    ]) {
      const reply = (name) => refused(tool, { [key]: `${outside}/${folder}/${name}`, ...more });
      assert.equal((await reply('link')).replace('link', 'none'), await reply('none'));
    }
  }
  assert.equal(await ok('ls', {}), 'a');
});

for (const rule of ['denied', 'denied/*']) {
  test(`a symlink that ${rule} hides is not followed, even to a file that may be read`, async (t) => {
    const outside = makeFolder({ 'denied/a': '', 'deep/er/a': '', 'open/a': '' });
    const { ok, refused, workspace } = setUpTools(
      t,
      { a: 'own' },
      { config: { denyRead: [`${outside}/${rule}`] } },
    );
    fs.symlinkSync('denied', `${outside}/way`);
    const back = `../../${path.relative(outside, workspace)}/a`;
    for (const folder of ['denied', 'open']) {
      fs.symlinkSync(`${workspace}/a`, `${outside}/${folder}/to-file`);
      fs.symlinkSync('../deep/er', `${outside}/${folder}/to-folder`);
    }
    const reply = (target) => {
      fs.rmSync(`${workspace}/link`, { force: true });
      fs.symlinkSync(`${outside}/${target}`, `${workspace}/link`);
      return refused('read', { filePath: 'link' });
    };
    for (const folder of ['denied', 'way']) {
      const none = await reply(`${folder}/none`);
      assert.equal((await reply(`${folder}/to-file`)).replace('to-file', 'none'), none);
      assert.equal(
        await reply(`${folder}/to-folder/${back}`),
        await reply(`${folder}/none/${back}`),
      );
    }
    assert.match(await ok('read', { filePath: `${outside}/open/to-file` }), /own/);
  });
}

test('a search without ripgrep finds what ripgrep finds', async (t) => {
  const names =
    'a.ts a.log b.js/c.txt src/a.ts src/keep.log src/x.log src/gen/b.ts src/deep/c.tsx out/sub/d.ts';
  const files = {
    ...Object.fromEntries(names.split(' ').map((name) => [name, `Foo-bar\n\n中文 ${name}\n`])),
    ...{
      '.git/HEAD': '',
      '.gitignore': '*.log\r\nout/\r\n',
      'src/.gitignore': '!keep.log\n/gen\n',
    },
    ...{ binary: '\0Foo', bom: '\uFEFFFoo' },
  };
  const [real, own] = [undefined, NO_RIPGREP].map((env) => setUpTools(t, files, { env }));
  for (const { workspace } of [real, own]) fs.symlinkSync('src', path.join(workspace, 'link'));
  const globs = ['**/*.{ts,tsx}', './*.ts', 'src/*.ts', 'src/**/*.tsx', '*.js', '!*.ts'];
  const regexes = ['(?i)^foo', 'o\\-b', '\\p{Han}{2}', '^$', '\\.tsx?$'];
  for (const [tool, args] of [
    ...globs.map((pattern) => ['glob', { pattern }]),
    ...['*', '**', '**/*', 'src/**', 'src/**/*'].map((pattern) => ['glob', { pattern }]),
    ...regexes.map((pattern) => ['grep', { pattern }]),
    ...['src', 'out', 'a.log'].map((path) => ['grep', { pattern: 'Foo', path }]),
    ...['*.{tsx,txt}', '*', 'b.js/**'].map((include) => ['grep', { pattern: 'Foo', include }]),
  ])
    assert.equal(await own.ok(tool, args), await real.ok(tool, args), JSON.stringify(args));
});

test('without ripgrep, a pattern that backtracks for ever or is not known is an error', async (t) => {
  const { ok, refused } = setUpTools(t, { a: `${'a'.repeat(80)}!` }, { env: NO_RIPGREP });
  assert.match(await refused('grep', { pattern: '^(a+)+$' }), /takes too long/);
  assert.match(await refused('grep', { pattern: '[[:alpha:]]' }), /are not known/);
  assert.match(await ok('grep', { pattern: '^a+!' }), /^a:1:/);
});
