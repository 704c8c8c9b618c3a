#include "os/win32/spawn.h"

#include <stdlib.h>
#include <wchar.h>

enum { MOST_ATTRIBUTES = 4 };

typedef struct {
  const wchar_t *text;
  size_t place;
} variable;

/* The names that keep each drive's folder start with "=". */
static int compare_names(const variable *a, const variable *b) {
  return CompareStringOrdinal(a->text, 1 + (int)wcscspn(a->text + 1, L"="), b->text,
                              1 + (int)wcscspn(b->text + 1, L"="), TRUE) -
         CSTR_EQUAL;
}

static int compare_variables(const void *left, const void *right) {
  const variable *a = left, *b = right;
  int order = compare_names(a, b);
  return order != 0 ? order : a->place < b->place ? -1 : 1;
}

static void add_environment(qs_arena *arena, const qs_strings *environment, qs_buffer *block) {
  variable *all = qs_arena_alloc(arena, (environment->count + 1) * sizeof *all);
  for (size_t i = 0; all && i < environment->count; i++)
    all[i] = (variable){qs_wide(arena, environment->items[i]), i};
  if (!all || arena->failed) return;
  qsort(all, environment->count, sizeof *all, compare_variables);
  for (size_t i = 0; i < environment->count; i++)
    if (i == 0 || compare_names(&all[i - 1], &all[i]) != 0)
      qs_buffer_add(block, all[i].text, (wcslen(all[i].text) + 1) * sizeof(wchar_t));
  qs_buffer_add(block, L"\0", 2 * sizeof(wchar_t));
}

static bool add_attribute(STARTUPINFOEXW *startup, DWORD_PTR name, const void *value, size_t size) {
  return UpdateProcThreadAttribute(startup->lpAttributeList, 0, name, (void *)value, size, NULL,
                                   NULL);
}

static bool add_attributes(const qs_launch *launch, STARTUPINFOEXW *startup, HANDLE *passed,
                           size_t *count) {
  const HANDLE wanted[] = {launch->streams[0], launch->streams[1], launch->streams[2],
                           launch->extra};
  for (size_t i = 0; i < QS_COUNT(wanted); i++) {
    if (!wanted[i]) continue;
    if (!SetHandleInformation(wanted[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT)) return false;
    passed[(*count)++] = wanted[i];
  }
  return (*count == 0 || add_attribute(startup, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, passed,
                                       *count * sizeof *passed)) &&
         (!launch->job || add_attribute(startup, PROC_THREAD_ATTRIBUTE_JOB_LIST, &launch->job,
                                        sizeof launch->job)) &&
         (!launch->terminal || add_attribute(startup, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
                                             launch->terminal, sizeof launch->terminal)) &&
         (!launch->container || add_attribute(startup, PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES,
                                              launch->container, sizeof *launch->container));
}

bool qs_spawn(const qs_launch *launch, PROCESS_INFORMATION *process) {
  qs_arena arena = {0};
  qs_buffer block = {0};
  HANDLE passed[4];
  size_t count = 0;
  SIZE_T size = 0;
  SECURITY_ATTRIBUTES access = {sizeof access, launch->access, FALSE};
  STARTUPINFOEXW startup = {
      .StartupInfo = {.cb = sizeof startup,
                      .lpDesktop = launch->desktop ? qs_wide(&arena, launch->desktop) : NULL,
                      .dwFlags =
                          launch->streams[1] || launch->no_streams ? STARTF_USESTDHANDLES : 0,
                      .hStdInput = launch->streams[0],
                      .hStdOutput = launch->streams[1],
                      .hStdError = launch->streams[2]}};
  wchar_t *program = qs_wide(&arena, launch->program), *line = qs_wide(&arena, launch->line);
  wchar_t *cwd = launch->cwd ? qs_wide(&arena, launch->cwd) : NULL;
  DWORD flags = launch->flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT;
  if (launch->environment) add_environment(&arena, launch->environment, &block);
  InitializeProcThreadAttributeList(NULL, MOST_ATTRIBUTES, 0, &size);
  startup.lpAttributeList = qs_arena_alloc(&arena, size);
  SetLastError(ERROR_NOT_ENOUGH_MEMORY);
  bool listed =
      !arena.failed && !block.failed &&
      InitializeProcThreadAttributeList(startup.lpAttributeList, MOST_ATTRIBUTES, 0, &size);
  bool started = listed && add_attributes(launch, &startup, passed, &count) &&
                 (launch->token ? CreateProcessAsUserW(launch->token, program, line, &access,
                                                       &access, count > 0, flags, block.data, cwd,
                                                       &startup.StartupInfo, process)
                                : CreateProcessW(program, line, &access, &access, count > 0, flags,
                                                 block.data, cwd, &startup.StartupInfo, process));
  DWORD cause = GetLastError();
  if (listed) DeleteProcThreadAttributeList(startup.lpAttributeList);
  qs_buffer_free(&block);
  qs_arena_free(&arena);
  SetLastError(cause);
  return started;
}

const char *qs_own_program(qs_arena *arena) {
  enum { LONGEST = 32768 };
  wchar_t *path = qs_arena_alloc(arena, LONGEST * sizeof *path);
  return path && GetModuleFileNameW(NULL, path, LONGEST) > 0 ? qs_narrow(arena, path, -1) : "";
}
