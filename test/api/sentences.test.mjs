// Whatever the product can say to the panel has its words in each language.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import {
  checkTexts,
  noteTexts,
  riskTexts,
  source,
  sourcesIn,
  valueProblems,
} from './support/source-texts.mjs';

const root = new URL('../../', import.meta.url);
const built = (name) => createRequire(root)(`./dist/${name}.js`);

/** A kind is the first argument of a macro, or in the first field of a qs_reason. */
function reasonKinds() {
  const code = sourcesIn('native');
  const places = /(?:QS_(?:REASON|PROTECTED|GIT_RULE)\(|\(qs_reason\)\{)([^,]*)/g;
  const kinds = [...code.join('').matchAll(places)].flatMap(
    ([, first]) => first.match(/(?<=")[a-z-]+(?=")/g) ?? [],
  );
  return new Set(kinds);
}

const [{ en }, { zh }] = ['en', 'zh'].map((name) => built(`renderer/panel/text/${name}`));

test('every kind of reason has a sentence', () => {
  const kinds = reasonKinds();
  assert.ok(['listed', 'git-hook', 'link-local', 'udp'].every((kind) => kinds.has(kind)));
  for (const kind of kinds) {
    assert.match(en.reasons[kind] ?? en.listReasons[kind]?.('a', 'b') ?? '', /\w/, kind);
    assert.match(
      zh.reasons[kind] ?? zh.listReasons[kind]?.('a', 'b') ?? '',
      /\p{Script=Han}/u,
      kind,
    );
    assert.ok(source('docs/hints.md').includes(`\`${kind}\``), kind);
  }
});

test('every hint has a sentence', () => {
  for (const key of Object.keys(built('core/hints/messages').HINT_MESSAGES)) {
    assert.match(en.hints[key] ?? '', /\w/, key);
    assert.match(zh.hints[key] ?? '', /\p{Script=Han}/u, key);
    for (const word of key.split('/'))
      assert.ok(source('docs/hints.md').includes(`\`${word}\``), key);
  }
});

const REPORTS = { noteTexts, valueProblems, riskTexts, checkTexts };

for (const [name, find] of Object.entries(REPORTS)) {
  test(`all ${name} have Chinese in renderer-api/panel/text/, and English with no jargon`, () => {
    const texts = find();
    assert.ok(texts.length > 5);
    const hasChinese = (text) => /^(?!.*undefined).*\p{Script=Han}/u.test(zh.translate(text) ?? '');
    assert.deepEqual(
      texts.filter((text) => !hasChinese(text)),
      [],
    );
    const jargon = /\bnull\b|own string|\b(allow|deny)(ed)?[A-Z]|[a-z]Limit\b|maxBytes/;
    assert.deepEqual(
      texts.map(en.translate).filter((text) => jargon.test(text)),
      [],
    );
  });
}

test('a translation carries paths and typed values over, and an unknown text has none', () => {
  assert.match(
    zh.translate('Move or delete /a/$&.db to dismiss this note.'),
    /删除 \/a\/\$&\.db 后/,
  );
  assert.match(
    zh.translate('"a is empty" has a full-width star. Write "*".'),
    /^“a is empty”含有全角/,
  );
  assert.equal(en.translate('"denyRead" is empty.'), '"denyRead" is empty.');
  assert.equal(zh.translate('Some other words.'), undefined);
});

test('every setting and every answer has a name in each language', () => {
  const keysOf = (tree, above = '') =>
    Object.entries(tree).flatMap(([key, value]) =>
      value?.constructor === Object ? keysOf(value, `${above}${key}.`) : [above + key],
    );
  const manager = new (built('index').SandboxConfigManager)({ path: ':memory:' });
  const keys = keysOf(manager.getConfig()).filter((key) => !key.startsWith('platform.'));
  manager.close();
  for (const text of [en, zh]) {
    assert.deepEqual(
      keys.filter((key) => !text.fields[key]),
      [],
    );
    for (const answer of built('core/ask/queue').ANSWERS) {
      assert.ok(text.ask.answers[answer] && text.activity.answers[answer], answer);
    }
  }
});

test('a violation that was logged with no reason gets one from its rule', () => {
  const expected = {
    'denyWrite "a "b""': { kind: 'listed', list: 'denyWrite', entry: 'a "b"' },
    'commandPolicy blacklist "rm"': { kind: 'listed', list: 'commandPolicy', entry: 'rm' },
    'commandPolicy whitelist': { kind: 'outside', list: 'commandPolicy' },
    'outside allowedDomains': { kind: 'outside', list: 'allowedDomains' },
    'networkEnabled false': { kind: 'network-off' },
    'protected: this is the host itself; list it': { kind: 'host' },
    'some other words': undefined,
  };
  const violations = Object.keys(expected).map((rule) => ({ rule }));
  built('settings/old-reasons').withReasons({ entries: [{ kind: 'command', violations }] });
  assert.deepEqual(
    violations.map(({ reason }) => reason),
    Object.values(expected),
  );
});
