import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failureOf, setUp } from './support/fixture.mjs';
import { openSettings } from './support/settings.mjs';

test('a Unicode name is stored as a browser would look it up', (t) => {
  const settings = openSettings(t);
  for (const [typed, clean] of [
    ['İstanbul.example', 'xn--istanbul-o0e.example'],
    ['Bu\u0308cher.test.', 'xn--bcher-kva.test'],
    ['faß.test:443', 'xn--fa-hia.test:443'],
    [' ＊。中国。test：80 ', '*.xn--fiqs8s.test:80'],
    ['*.مثال.test', '*.xn--mgbh0fb.test'],
    ['HTTPS://李@BÜCHER.test:8443/书?页', 'xn--bcher-kva.test:8443'],
    ['https://plain.test/书', 'plain.test'],
    ['so\u00adft.test', 'soft.test'],
  ]) {
    const update = { deniedDomains: [typed], network: { allowedDomains: [typed] } };
    const { allowedDomains, deniedDomains } = settings.updateConfig(update).network;
    assert.deepEqual([allowedDomains, deniedDomains], [[clean], [clean]]);
  }
});

test('an entry that is no single name is refused, and quoted as it was typed', (t) => {
  const settings = openSettings(t);
  for (const [typed, problem] of [
    ['中国.test，b.test', 'looks like several entries'],
    ['中国.test、b.test', 'looks like several entries'],
    ['.中国.test', 'starts with a dot'],
    ['中国.test\\b', 'has characters that cannot be in a name'],
    ['a\ufffd.test', 'has characters that cannot be in a name'],
    ['010.0.0.①', 'has characters that cannot be in a name'],
  ]) {
    assert.throws(
      () => settings.updateConfig({ deniedDomains: [typed] }),
      ({ field, message }) =>
        field === 'deniedDomains' && message.includes(`"${typed}" ${problem}`),
    );
  }
});

test("a call's lists and its grant take Unicode names", async (t) => {
  const { run } = setUp(t);
  const optionsWith = (name) => [
    { allowedDomains: [name] },
    { network: { deniedDomains: [name] } },
    { noProxy: [name] },
    { grant: { domains: [name] } },
  ];
  for (const options of optionsWith('İstanbul.example'))
    assert.equal((await run('true', options)).exitCode, 0);
  for (const options of optionsWith('\ufffd.example'))
    assert.equal((await failureOf(run('true', options))).code, 'INVALID_CONFIG');
});
