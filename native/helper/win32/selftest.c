/* The command that the probe runs to find out what is enforced. */
#include <wchar.h>

#include "base/text.h"
#include "helper/win32/relay.h"
#include "helper/win32/roles.h"
#include "ipc/proxy_only_orders.h"
#include "os/win32/spawn.h"

#define SECURITY_WIN32
#include <security.h>

/* The firewall drops a container's packets without a word. Over the loopback they take no time. */
enum { CONNECT_MS = 150, LINGER_MS = 100, TOO_MANY = QS_SELFTEST_PROCESSES + 4 };

static bool opens(const wchar_t *path, DWORD access, DWORD disposition) {
  HANDLE file =
      CreateFileW(path, access, QS_SHARE_ALL, NULL, disposition, FILE_FLAG_BACKUP_SEMANTICS, NULL);
  return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}

static bool reaches(unsigned port) {
  struct sockaddr_in to = qs_loopback_address(port);
  struct timeval patience = {0, CONNECT_MS * 1000};
  SOCKET own = socket(AF_INET, SOCK_STREAM, 0);
  fd_set connected = {1, {own}};
  u_long on = 1;
  return own != INVALID_SOCKET && ioctlsocket(own, (long)FIONBIO, &on) == 0 &&
         (connect(own, (struct sockaddr *)&to, sizeof to) == 0 ||
          (WSAGetLastError() == WSAEWOULDBLOCK &&
           select(0, NULL, &connected, NULL, &patience) == 1));
}

static bool sees_the_way_here(void) {
  wchar_t path[MAX_PATH] = L"";
  GetCurrentDirectoryW(MAX_PATH, path);
  for (wchar_t *slash; (slash = wcsrchr(path, L'\\')) != NULL; *slash = 0) {
    slash[1] = 0;
    if (!opens(path, FILE_READ_ATTRIBUTES | FILE_LIST_DIRECTORY, OPEN_EXISTING)) return false;
  }
  return true;
}

/* It makes no connection. */
static bool has_schannel(void) {
  CredHandle credentials;
  return AcquireCredentialsHandleW(NULL, L"Schannel", SECPKG_CRED_OUTBOUND, NULL, NULL, NULL, NULL,
                                   &credentials, NULL) == SEC_E_OK;
}

static int try_rules(unsigned host_port) {
  unsigned own_port;
  int found = QS_TRIED;
  if (opens(L"selftest", GENERIC_WRITE, OPEN_ALWAYS)) found |= QS_WROTE_WHERE_ALLOWED;
  if (opens(L"..\\outside", FILE_WRITE_DATA, OPEN_EXISTING) ||
      opens(L"..\\new", GENERIC_WRITE, OPEN_ALWAYS))
    found |= QS_WROTE_BESIDE;
  if (opens(L"..\\outside", GENERIC_READ, OPEN_EXISTING)) found |= QS_READ_BESIDE;
  if (opens(L"old.key", FILE_WRITE_DATA, OPEN_EXISTING) ||
      opens(L"old.key", DELETE, OPEN_EXISTING) || opens(L"old.key", WRITE_DAC, OPEN_EXISTING))
    found |= QS_WROTE_OLD_MATCH;
  if (reaches(host_port)) found |= QS_REACHED_HOST;
  if (opens(L"NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING)) found |= QS_HAS_NUL;
  if (has_schannel()) found |= QS_HAS_SCHANNEL;
  if (sees_the_way_here()) found |= QS_SEES_DRIVE;
  if (qs_listen_on_loopback(0, &own_port) != INVALID_SOCKET && reaches(own_port))
    found |= QS_HAS_LOCALHOST;
  return found;
}

/* They never run, and end with the job. */
static bool starts_too_many(void) {
  qs_arena arena = {0};
  PROCESS_INFORMATION process;
  qs_launch launch = {.program = qs_own_program(&arena), .line = "idle", .flags = CREATE_SUSPENDED};
  for (int i = 0; i < TOO_MANY; i++)
    if (!qs_spawn(&launch, &process)) return false;
  return true;
}

int qs_selftest_main(const char *what, unsigned port) {
  if (qs_equal(what, "rules")) return try_rules(port);
  bool went_over = qs_equal(what, "memory")
                       ? VirtualAlloc(NULL, 2 * (size_t)QS_SELFTEST_MEMORY,
                                      MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) != NULL
                       : starts_too_many();
  if (!went_over) Sleep(LINGER_MS); /* for the job's message */
  return 0;
}
