import assert from 'node:assert/strict';
import fs from 'node:fs';
import { failureOf } from './fixture.mjs';
import { quote } from './processes.mjs';

export const MIB = 1 << 20;

// The system's own, where there is one: a version manager's shim starts processes of its own.
const PYTHON = fs.existsSync('/usr/bin/python3') ? '/usr/bin/python3' : 'python3';
const PRELUDE = `
import ctypes, mmap, os, signal, sys, threading, time
MIB = 1 << 20
def take(mib): return bytearray(b'x') * (mib * MIB)
def fill(fd, mib):
    for _ in range(mib): os.write(fd, b'x' * MIB)
def touch(memory):
    for at in range(0, len(memory), 4096): memory[at] = 1
def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: pass
`;

/** A shell command that runs Python `code`, with the functions above. */
export const python = (code) => quote([PYTHON, '-uSc', PRELUDE + code]);

/** Python that stays busy for long enough to be looked at many times. */
export const BE_SEEN = 'for _ in range(10): burn(0.01); time.sleep(0.03)';

/** The error of a command that must be ended for going over the limit `name`. */
export async function breachOf(name, promise) {
  const error = await failureOf(promise);
  assert.equal(error.code, 'RESOURCE_LIMIT', error.message);
  assert.match(error.message, new RegExp(name));
  return error;
}
