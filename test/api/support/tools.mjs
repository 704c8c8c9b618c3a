import assert from 'node:assert/strict';
import { createTools } from '@qiming/sandbox-native/tools';
import { makeFolder } from './fixture.mjs';

/** A PNG of one pixel. */
export const PICTURE = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/** Tools that end with the test, on a project with these files. */
export function setUpTools(t, files, options) {
  const workspace = makeFolder(files);
  const tools = createTools({ workspace, lsp: { enabled: false }, ...options });
  t.after(() => tools.close());
  const expecting = (failure) => async (name, args, more) => {
    const { isError, output } = await tools.call(name, args, more);
    assert.equal(isError, failure, output);
    return output;
  };
  const ok = expecting(false);
  return {
    tools,
    workspace,
    /** Each gives the output of a call that must go well, or must fail. */
    ok,
    refused: expecting(true),
    see: (...names) => Promise.all(names.map((filePath) => tools.call('read', { filePath }))),
  };
}
