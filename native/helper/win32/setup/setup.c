/* The `setup` role. Unelevated, it starts itself again through the UAC prompt.
 *
 * All that crosses to the elevated process is whether to remove, and all that comes back is its
 * exit code. It asks Windows for whom to set up, so nobody can have another user's accounts made
 * readable to them, and it never touches the journals, which the user's own processes can write. */
#include <stdio.h>

#include "base/text.h"
#include "helper/win32/account/lease.h"
#include "helper/win32/roles.h"
#include "helper/win32/setup/steps.h"

#include <objbase.h>
#include <shellapi.h>
#include <wtsapi32.h>

/* ---- Elevated ---- */

/* Returns the SID of whoever is signed in to a Windows session, or an empty text. */
static const char *user_of_session(qs_arena *arena, DWORD session) {
  wchar_t *name = NULL, *domain = NULL, found_in[256];
  DWORD size, sid_size = SECURITY_MAX_SID_SIZE, found_size = QS_COUNT(found_in);
  PSID sid = qs_arena_alloc(arena, sid_size);
  SID_NAME_USE use;
  bool found =
      sid &&
      WTSQuerySessionInformationW(WTS_CURRENT_SERVER_HANDLE, session, WTSUserName, &name, &size) &&
      WTSQuerySessionInformationW(WTS_CURRENT_SERVER_HANDLE, session, WTSDomainName, &domain,
                                  &size) &&
      name[0] &&
      LookupAccountNameW(
          NULL,
          qs_wide(arena, qs_arena_format(arena, "%s\\%s", qs_narrow(arena, domain, -1),
                                         qs_narrow(arena, name, -1))),
          sid, &sid_size, found_in, &found_size, &use);
  if (name) WTSFreeMemory(name);
  if (domain) WTSFreeMemory(domain);
  return qs_sid_text(arena, found ? sid : NULL);
}

/* The elevated process may be another administrator's, or an installer's that runs as SYSTEM. */
static DWORD find_user(qs_setup_run *setup) {
  qs_arena *arena = &setup->arena;
  const char *user = user_of_session(arena, WTS_CURRENT_SESSION);
  if (!qs_is_user_sid(user)) user = qs_own_sid(arena);
  if (!qs_is_user_sid(user)) user = user_of_session(arena, WTSGetActiveConsoleSessionId());
  setup->plan = qs_plan_setup(arena, user);
  return arena->failed ? ERROR_NOT_ENOUGH_MEMORY : qs_is_user_sid(user) ? 0 : ERROR_NO_SUCH_USER;
}

typedef struct {
  DWORD (*run)(qs_setup_run *setup);
  const char *purpose;
} step;

/* The passwords are stored last and removed first, so no account can be used without its filters.
 */
enum { STEPS = 4 };
static const step steps[2][STEPS] = {
    {{find_user, "find out who is signed in"},
     {qs_make_accounts, "make the sandbox's accounts"},
     {qs_add_filters, "add the firewall rules, which needs the Base Filtering Engine service"},
     {qs_store_records, "store the accounts' passwords"}},
    {{find_user, "find out who is signed in"},
     {qs_remove_records, "remove the accounts' passwords"},
     {qs_remove_accounts, "remove the sandbox's accounts, which may need a restart of Windows"},
     {qs_remove_filters, "remove the firewall rules"}}};

/* An outcome is 0, or the number of the step that failed above the error's low bits. */
enum { STEP_SHIFT = 24, FILTER_ERROR = 1 << 16, LOW_BITS = 0xffff };
#define FILTER_ERRORS 0x80320000UL

static DWORD run_steps(bool remove) {
  qs_setup_run setup = {0};
  DWORD error = 0, count = 0;
  while (count < STEPS && !error) error = steps[remove][count++].run(&setup);
  SecureZeroMemory(setup.records, sizeof setup.records);
  qs_arena_free(&setup.arena);
  if (!error) return 0;
  return count << STEP_SHIFT | (error >> 16 == FILTER_ERRORS >> 16 ? FILTER_ERROR : 0) |
         (error & LOW_BITS);
}

/* ---- Around it ---- */

static int fail(const char *sentence) {
  fprintf(stderr, "%s\n", sentence);
  return 1;
}

static int report(bool remove, DWORD outcome) {
  DWORD count = outcome >> STEP_SHIFT, error = outcome & LOW_BITS;
  if (outcome == 0 || outcome == ERROR_CANCELLED) return (int)outcome;
  if (count < 1 || count > STEPS)
    fprintf(stderr, "The set-up could not run as an administrator (error %lu).\n", outcome);
  else
    fprintf(stderr,
            outcome & FILTER_ERROR ? "The set-up could not %s (error 0x%lx).\n"
                                   : "The set-up could not %s (error %lu).\n",
            steps[remove][count - 1].purpose,
            outcome & FILTER_ERROR ? FILTER_ERRORS | error : error);
  return (int)outcome;
}

static bool is_elevated(qs_arena *arena) {
  BOOL member = FALSE;
  PSID administrators = qs_parse_sid(arena, "S-1-5-32-544");
  return administrators && CheckTokenMembership(NULL, administrators, &member) && member;
}

/* Returns the outcome, or the error for which there is none. */
static DWORD run_elevated(qs_arena *arena, bool remove) {
  wchar_t system[MAX_PATH] = L"";
  SHELLEXECUTEINFOW call = {
      .cbSize = sizeof call,
      .fMask =
          SEE_MASK_NOCLOSEPROCESS | SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI | SEE_MASK_CLASSNAME,
      .hwnd = GetForegroundWindow(), /* or else the prompt only blinks in the taskbar */
      .lpVerb = L"runas",
      .lpClass = L"exefile", /* the helper's copy is named ".node" */
      .lpFile = qs_wide(arena, qs_own_program(arena)),
      .lpParameters = remove ? L"setup remove silent" : L"setup silent",
      .lpDirectory = system,
      .nShow = SW_HIDE};
  DWORD outcome = ERROR_INVALID_HANDLE;
  GetSystemDirectoryW(system, MAX_PATH);
  CoInitializeEx(NULL, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
  if (!ShellExecuteExW(&call)) return GetLastError();
  if (call.hProcess && WaitForSingleObject(call.hProcess, INFINITE) == WAIT_OBJECT_0)
    GetExitCodeProcess(call.hProcess, &outcome);
  qs_close(&call.hProcess);
  return outcome;
}

static int set_up(qs_arena *arena, bool remove, bool silent) {
  if (is_elevated(arena)) return report(remove, run_steps(remove));
  if (silent) return fail("A silent set-up must be run as an administrator.");
  if (remove && !qs_sweep_accounts())
    return fail("A session is still using the sandbox's accounts, so end every session first.");
  int code = report(remove, run_elevated(arena, remove));
  if (code == 0 && qs_is_set_up() == remove)
    return fail("The set-up is for the user who is signed in, and this app runs as another.");
  return code;
}

int qs_setup_main(char **words) {
  qs_arena arena = {0};
  bool remove = *words && qs_equal(*words, "remove");
  words += remove;
  bool silent = *words && qs_equal(*words, "silent");
  if (words[silent]) return fail("The set-up takes only the words remove and silent.");
  int code = set_up(&arena, remove, silent);
  qs_arena_free(&arena);
  return code;
}
