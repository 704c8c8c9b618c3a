#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/clean/clean.h"
#include "helper/linux/roles.h"

/* Tells the host that systemd-run has done its part. Stdin is /dev/null. */
static bool announce(void) {
  return write(STDOUT_FILENO, "", 1) == 1 && dup2(STDIN_FILENO, STDOUT_FILENO) >= 0;
}

int main(int argc, char **argv) {
  const char *role = argc > 1 ? argv[1] : "";
  signal(SIGPIPE, SIG_IGN);
  if (qs_equal(role, "session-helper")) return qs_session_helper_main(false);
  if (qs_equal(role, "keep-in-scope")) return announce() ? qs_session_helper_main(false) : 1;
  if (qs_equal(role, "launch")) return qs_launcher_main(argc > 2 && qs_equal(argv[2], "isolated"));
  if (qs_equal(role, "contain")) return qs_container_init_main(argv + 2);
  if (qs_equal(role, "features")) return qs_features_main();
  if (qs_equal(role, "selftest") && argc == 4) return qs_selftest_main(argv[2], argv[3]);
  if (qs_equal(role, "clean") && argc == 3) return qs_clean_main(argv[2]);
  fputs("This program is started by @qiming/sandbox-native. Run qiming-sandbox instead.\n", stderr);
  return 2;
}
