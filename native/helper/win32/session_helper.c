/* Serves a session's orders, and clears up after the host, however that ends. */
#include "helper/win32/session_helper.h"

#include <stdlib.h>

#include "base/text.h"
#include "helper/win32/roles.h"
#include "helper/win32/sweep.h"
#include "ipc/protocol.h"
#include "ipc/proxy_only_orders.h"
#include "os/win32/pipes.h"
#include "policy/path.h"

enum { LAST_THREAD_MS = 15000, REMOVAL_TRIES = 20 };

typedef struct {
  qs_session_helper *session;
  HANDLE handles[QS_HANDLES];
  qs_buffer frame;
} task;

static LONG tasks;

const char *qs_relay_name(qs_arena *arena) {
  return qs_arena_format(arena, "\\\\.\\pipe\\qiming-relay-%s", qs_random_name(arena));
}

/* A folder whose ACEs could not all be taken back keeps its journal, for the next sweep. */
static void clear_up(const char *folder, int tries) {
  if (!qs_revoke_aces(folder)) return;
  qs_delete_container(folder);
  /* A virus scanner, or a host that is still dying, may hold a file for a moment. */
  while (!qs_remove_tree(folder) && --tries > 0) Sleep(50);
}

/* Clears up after the hosts that no longer hold their folders' locks. */
static void sweep(qs_arena *arena, const char *root) {
  qs_strings names = qs_real_disk.list(&qs_real_disk, arena, root, QS_FOLDERS);
  for (size_t i = 0; i < names.count; i++) {
    const char *folder = qs_path_join(arena, root, names.items[i]);
    if (!qs_starts_with(names.items[i], QS_SESSION_PREFIX) || arena->failed) continue;
    HANDLE lock =
        qs_open_entry(qs_path_join(arena, folder, "lock"), GENERIC_READ, 0, OPEN_EXISTING);
    /* A host makes its lock before anything else. */
    bool left =
        lock || (GetLastError() == ERROR_FILE_NOT_FOUND &&
                 qs_real_disk.look(&qs_real_disk, arena, qs_path_join(arena, folder, "tmp")).type ==
                     QS_FOLDER);
    qs_close(&lock);
    if (left) clear_up(folder, 1);
  }
}

static void free_task(task *t) {
  for (int i = 0; i < QS_HANDLES; i++) qs_close(&t->handles[i]);
  qs_buffer_free(&t->frame);
  free(t);
  InterlockedDecrement(&tasks);
}

static unsigned __stdcall run_task(void *argument) {
  task *t = argument;
  qs_reader order;
  bool exposes = qs_frame_open(t->frame.data, &order) == QS_ORDER_EXPOSE;
  (exposes ? qs_expose : qs_supervise)(t->session, order, t->handles);
  free_task(t);
  return 0;
}

static bool take_order(qs_session_helper *session, HANDLE control) {
  task *t = calloc(1, sizeof *t);
  if (!t) return false;
  InterlockedIncrement(&tasks);
  t->session = session;
  bool taken = qs_read_exactly(control, t->handles, sizeof t->handles, INFINITE) &&
               qs_receive_frame(control, &t->frame, INFINITE);
  HANDLE thread = taken ? qs_start_thread(run_task, t) : NULL;
  if (!thread) free_task(t);
  qs_close(&thread);
  return taken;
}

static bool open_session(qs_session_helper *session, qs_arena *arena, HANDLE control,
                         bool *is_probe) {
  /* Windows needs the last three to set up a container's process. */
  static const char *const passed[] = {"SystemRoot",   "SystemDrive", "windir", "USERPROFILE",
                                       "LOCALAPPDATA", "TEMP",        "TMP"};
  static wchar_t text[32768];
  qs_buffer frame = {0};
  qs_reader order;
  if (!qs_receive_frame(control, &frame, INFINITE) ||
      qs_frame_open(frame.data, &order) != QS_ORDER_OPEN_SESSION)
    return false;
  session->journal.folder = session->container.folder = qs_arena_copy(arena, qs_get_text(&order));
  *is_probe = qs_get_number(&order);
  qs_buffer_free(&frame);
  for (size_t i = 0; i < QS_COUNT(passed); i++)
    if (GetEnvironmentVariableW(qs_wide(arena, passed[i]), text, QS_COUNT(text)) > 0)
      qs_strings_add(arena, &session->environment,
                     qs_arena_format(arena, "%s=%s", passed[i], qs_narrow(arena, text, -1)));
  /* The app's cwd could not be removed while it is ours. */
  if (GetSystemDirectoryW(text, QS_COUNT(text)) > 0) SetCurrentDirectoryW(text);
  session->closing = CreateEventW(NULL, TRUE, FALSE, NULL);
  session->helper = qs_own_program(arena);
  return session->closing && session->helper[0] && !order.failed && !arena->failed;
}

int qs_session_helper_main(HANDLE control) {
  static qs_session_helper session;
  qs_arena arena = {0};
  bool is_probe;
  if (!open_session(&session, &arena, control, &is_probe)) return 1;
  while (take_order(&session, control)) continue;
  SetEvent(session.closing);
  for (ULONGLONG until = GetTickCount64() + LAST_THREAD_MS;
       InterlockedCompareExchange(&tasks, 0, 0) > 0 && GetTickCount64() < until;)
    Sleep(1);
  qs_end_leases(&session.leases);
  qs_close_ace_journal(&session.journal);
  clear_up(session.journal.folder, REMOVAL_TRIES);
  if (is_probe && qs_is_set_up()) qs_sweep_accounts();
  if (is_probe) sweep(&arena, qs_path_parent(&arena, session.journal.folder));
  return 0;
}
