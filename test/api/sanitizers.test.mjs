import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs, onHost } from './support/files.mjs';
import { setUp, writeFiles } from './support/fixture.mjs';

const sanitizer = (name) =>
  needs(
    `the ${name} sanitizer`,
    `f=$(mktemp) && trap 'rm $f' EXIT &&
     echo 'int main(){}' | cc -fsanitize=${name} -xc - -o $f && $f`,
  );

const LEAKY = `#include <stdlib.h>
void *volatile kept;
int main(int argc, char **argv) {
  for (int i = 0; i < 9; i++) { kept = malloc(40); if (argc == 1) free(kept); }
  kept = 0;
}`;

for (const name of ['address', 'leak']) {
  test(`-fsanitize=${name} passes a sound program and finds a leak`, sanitizer(name), async (t) => {
    const { run, workspace } = setUp(t);
    writeFiles(workspace, { 'main.c': LEAKY });
    const sound = await run(`cc -fsanitize=${name} main.c && ./a.out`);
    assert.deepEqual([sound.exitCode, sound.stderr, sound.violations], [0, '', []]);
    const leaky = await run('./a.out leak');
    assert.notEqual(leaky.exitCode, 0);
    assert.match(leaky.stderr, /LeakSanitizer: detected memory leaks/);
  });
}

/** Prints who sent a message, before and after a second process shares the descriptors. */
const SENDER = `#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
static int idle(void *unused) { for (;;) pause(); }
static void tell(void) {
  int ends[2], on = 1;
  char byte = 0, control[64];
  struct iovec part = {&byte, 1};
  struct msghdr out = {.msg_iov = &part, .msg_iovlen = 1}, in = out;
  in.msg_control = control, in.msg_controllen = sizeof control;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  if (sendmsg(ends[0], &out, 0) != 1 || recvmsg(ends[1], &in, 0) != 1) _exit(1);
  puts(((struct ucred *)CMSG_DATA(CMSG_FIRSTHDR(&in)))->pid == getpid() ? "caller" : "broker");
}
int main(void) {
  static char stack[65536];
  tell();
  int other = clone(idle, stack + sizeof stack, CLONE_FILES | SIGCHLD, NULL);
  if (other < 0) return 1;
  tell();
  return kill(other, SIGKILL);
}`;

test('the broker sends for a process whose socket another could swap', needs('cc'), async (t) => {
  const { output, workspace } = setUp(t);
  writeFiles(workspace, { 'main.c': SENDER });
  assert.equal(onHost('cc main.c && ./a.out', workspace), 'caller\ncaller\n');
  // Without pidfd_getfd no socket that takes an address can be made, so the kernel always sends.
  const datagrams = 'import socket; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)';
  const brokered = await output(`/usr/bin/python3 -c '${datagrams}' && echo broker || echo caller`);
  assert.equal(await output('./a.out'), `caller\n${brokered}`);
});
