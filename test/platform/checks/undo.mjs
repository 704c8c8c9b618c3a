import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkUndoProperty } from '../../api/support/undo-property.mjs';
import { host, setUpHere } from './expected.mjs';

// Landlock's first version refuses every move and link from one folder to another.
const without = host.abi === 1 && host.type === 'landlock' ? ['rename', 'link'] : [];

test('undo takes back random file operations', async (t) => {
  const { sandbox } = setUpHere(t);
  assert.equal(sandbox.getStatus().undo.method, host.broker ? 'broker' : 'comparison');
  await checkUndoProperty(sandbox, { seeds: 2, without });
});
