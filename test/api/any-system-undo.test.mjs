import { test } from 'node:test';
import { setUpAnywhere } from './support/any-system.mjs';
import { asNode, checkUndoProperty } from './support/undo-property.mjs';

test("undo takes back a program's random file operations", (t) =>
  checkUndoProperty(setUpAnywhere(t).sandbox, { seeds: 4, as: asNode }));
