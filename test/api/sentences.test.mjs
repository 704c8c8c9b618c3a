// Every reason and hint that the product can give has its words in each language, and in the manual.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';

const root = new URL('../../', import.meta.url);
const source = (name) => fs.readFileSync(new URL(name, root), 'utf8');
const built = (name) => createRequire(root)(`./dist/${name}.js`);

/** A kind is the first argument of a macro, or in the first field of a qs_reason. */
function reasonKinds() {
  const files = fs.readdirSync(new URL('native', root), { recursive: true });
  const code = files.filter((it) => /\.[ch]$/.test(it)).map((it) => source(`native/${it}`));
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
