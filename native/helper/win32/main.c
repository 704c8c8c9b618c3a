#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "helper/clean/clean.h"
#include "helper/win32/roles.h"

static HANDLE handle_of(const char *number) {
  return (HANDLE)(uintptr_t)strtoull(number, NULL, 10);
}

/* The arguments that it reads are all ASCII. */
int main(int argc, char **argv) {
  const char *role = argc > 2 ? argv[1] : "", *last = argv[argc - 1];
  unsigned port = (uint16_t)strtoul(last, NULL, 10);
  WSADATA winsock;
  /* Commands inherit this: a crash must end one, and not wait at a dialog that nobody sees. */
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  /* The helper's folder may be the user's to write in, and the helper may be elevated. */
  SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (argc > 1 && qs_equal(argv[1], "setup")) return qs_setup_main(argv + 2);
  WSAStartup(MAKEWORD(2, 2), &winsock);
  if (qs_equal(role, "session-helper")) return qs_session_helper_main(handle_of(argv[2]));
  if (qs_equal(role, "exec-stub") && argc == 5)
    return qs_exec_stub_main(handle_of(argv[2]), argv[3], port);
  if (qs_equal(role, "logon")) return qs_logon_main(last);
  if (qs_equal(role, "launcher")) return qs_launcher_main(handle_of(argv[2]));
  if (qs_equal(role, "expose")) return qs_expose_main(argv[2], port);
  if (qs_equal(role, "selftest")) return qs_selftest_main(argv[2], port);
  if (qs_equal(role, "clean") && argc == 3) return qs_clean_main(argv[2]);
  fputs("This program is started by @qiming/sandbox-native. Run qiming-sandbox instead.\n", stderr);
  return 2;
}
