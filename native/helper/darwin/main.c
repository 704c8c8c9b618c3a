#include <signal.h>
#include <stdio.h>

#include "base/text.h"
#include "helper/clean/clean.h"
#include "helper/darwin/roles.h"

int main(int argc, char **argv) {
  const char *role = argc > 1 ? argv[1] : "";
  if (qs_equal(role, "exec-stub") && argc == 3) return qs_exec_stub_main(argv[2]);
  signal(SIGPIPE, SIG_IGN);
  if (qs_equal(role, "session-helper")) return qs_session_helper_main(argv[0]);
  if (qs_equal(role, "selftest") && argc == 4) return qs_selftest_main(argv[2], argv[3]);
  if (qs_equal(role, "connect") && argc == 4) return qs_connect_main(argv[2], argv[3]);
  if (qs_equal(role, "clean") && argc == 3) return qs_clean_main(argv[2]);
  fputs("This program is started by @qiming/sandbox-native. Run qiming-sandbox instead.\n", stderr);
  return 2;
}
