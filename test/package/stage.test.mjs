// config/build/stage.mjs, run in a copy so that the checkout's deps/ stays as it is.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fromRoot } from '../../config/build/shared.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';
import { runIn } from './support.mjs';

const CJSON = 'deps/cjson/cJSON.c';

function makeCopy() {
  const copy = scratchFolder();
  for (const part of ['config/build', 'deps']) {
    fs.cpSync(fromRoot(part), path.join(copy, part), { recursive: true });
  }
  const stage = (env) => runIn(copy, [process.execPath, 'config/build/stage.mjs'], env);
  return { copy, stage };
}

test('a changed file is restored from its compressed copy, with no other source', () => {
  const { copy, stage } = makeCopy();
  fs.appendFileSync(path.join(copy, CJSON), '/* changed */');
  stage({ QIMING_CJSON_DIR: path.join(copy, 'missing') });
  assert.ok(fs.readFileSync(path.join(copy, CJSON)).equals(fs.readFileSync(fromRoot(CJSON))));
});

test('a library that is not the pinned one is fetched again', () => {
  const { copy, stage } = makeCopy();
  fs.writeFileSync(path.join(copy, `${CJSON}.gz`), 'damaged');
  fs.appendFileSync(path.join(copy, CJSON), '/* another version */');
  stage({ QIMING_CJSON_DIR: '' });
  assert.ok(fs.readFileSync(path.join(copy, CJSON)).equals(fs.readFileSync(fromRoot(CJSON))));
});

test("a builder's own folder is taken only with the pinned checksums", () => {
  const { copy, stage } = makeCopy();
  const own = path.join(copy, 'own');
  fs.renameSync(path.join(copy, 'deps/cjson'), own);
  fs.appendFileSync(path.join(own, 'cJSON.c'), '/* changed */');
  assert.throws(() => stage({ QIMING_CJSON_DIR: own }), /cJSON\.c has the SHA-256/);
  assert.ok(!fs.existsSync(path.join(copy, CJSON)));

  fs.copyFileSync(fromRoot(CJSON), path.join(own, 'cJSON.c'));
  stage({ QIMING_CJSON_DIR: own });
  assert.ok(fs.existsSync(path.join(copy, CJSON)));
});
