#include "helper/darwin/entry.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/darwin/apple.h"
#include "helper/darwin/tool_variables.h"
#include "helper/posix/program.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"

/* Returns the path of one of the command's files, in the session's folder, where no command can
 * write. */
static const char *own_file(qs_arena *arena, const qs_slot_ends *slot, const char *ending) {
  return qs_arena_format(arena, "%s/%s.%s", slot->folder, slot->mark, ending);
}

static bool make_file(const char *path, const char *text) {
  int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  bool made = fd >= 0 && qs_write_all(fd, text, strlen(text));
  qs_close(&fd);
  return made;
}

/* The text holds nothing of the user's, so a blank cannot be forged. */
static const char *fill(qs_arena *arena, const char *text, const char *blank, const char *value) {
  qs_buffer filled = {0};
  for (const char *at; (at = strstr(text, blank)) != NULL; text = at + strlen(blank)) {
    qs_buffer_add(&filled, text, (size_t)(at - text));
    qs_buffer_add_text(&filled, value);
  }
  qs_buffer_add_text(&filled, text);
  if (filled.failed) arena->failed = true;
  text = filled.failed || !filled.data ? "" : qs_arena_copy(arena, filled.data);
  qs_buffer_free(&filled);
  return text;
}

static void add_words(qs_arena *arena, qs_strings *argv, const char *first, const char *second) {
  qs_strings_add(arena, argv, first);
  qs_strings_add(arena, argv, second);
}

static bool add_sandbox(qs_arena *arena, const qs_slot_ends *slot, const qs_order *order,
                        const qs_conditions *conditions, int terminal, qs_strings *argv) {
  qs_reader plan = order->plan;
  qs_get_number(&plan);
  const char *text = qs_get_text(&plan), *device = terminal < 0 ? "/dev/null" : ttyname(terminal);
  const char *profile = own_file(arena, slot, "sb");
  const qs_buffer *loopback = &conditions->loopback.rules;
  qs_strings parameters = qs_get_strings(&plan, arena);
  if (!device || plan.failed || loopback->failed || conditions->loopback.closed.failed)
    return false;
  qs_strings_add(arena, argv, qs_sandbox_exec);
  add_words(arena, argv, "-f", profile);
  add_words(arena, argv, "-D", qs_arena_format(arena, "TERMINAL=%s", device));
  add_words(arena, argv, "-D", qs_arena_format(arena, "SCRIPT=%s", own_file(arena, slot, "sh")));
  if (conditions->git_by_name) add_words(arena, argv, "-D", "GIT_BY_NAME=1");
  for (size_t i = 0; i < parameters.count; i++) add_words(arena, argv, "-D", parameters.items[i]);
  text = fill(arena, text, "@LOOPBACK@", loopback->length ? loopback->data : "");
  text = fill(arena, text, "@MARK@", slot->mark);
  text = fill(arena, text, "@SESSION@", slot->session_mark);
  text = fill(arena, text, "@PORT@", qs_arena_format(arena, "%u", order->proxy_port));
  return !arena->failed && make_file(profile, text);
}

/* Returns whether it said QS_STARTED. Otherwise `err` is set if it said why not. */
static bool await_started(const qs_exec_stub *stub, qs_error *err) {
  qs_buffer frame = {0};
  qs_reader body;
  uint32_t type =
      qs_receive_frame(stub->line, &frame, NULL, 0) ? qs_frame_open(frame.data, &body) : QS_STOP;
  err->code = QS_OK;
  if (type == QS_FAILED) qs_get_error(&body, err);
  qs_buffer_free(&frame);
  return type == QS_STARTED;
}

static bool launch(const qs_slot_ends *slot, const qs_strings *argv, int terminal,
                   qs_exec_stub *stub, qs_error *err) {
  int line[2] = {-1, -1}, complaints[2] = {-1, -1};
  char complaint[600] = "";
  if (qs_socket_pair(line) && qs_pipe(complaints)) {
    int fds[QS_EXEC_STUB_FDS] = {-1, -1, complaints[1], line[1]};
    for (int i = 1; i <= 3; i++) fds[QS_CONTROL_FD + i] = terminal < 0 ? slot->fds[i] : terminal;
    stub->pid = qs_spawn(argv->items, NULL, fds, QS_EXEC_STUB_FDS);
  }
  stub->line = line[0];
  qs_close(&line[1]);
  qs_close(&complaints[1]);
  if (stub->pid < 0) stub->pid = 0;
  bool inside = stub->pid ? await_started(stub, err)
                          : qs_fail_errno(err, "could not start %s", argv->items[0]);
  if (!inside && err->code == QS_OK) {
    bool said = read(complaints[0], complaint, sizeof complaint - 1) > 0;
    qs_fail(err, QS_EXECUTION_FAILED, "the sandbox could not be entered: %s",
            said ? complaint : "the helper ended without a word");
  }
  qs_close(&complaints[0]);
  return inside;
}

bool qs_start_exec_stub(const qs_slot_ends *slot, const qs_order *order,
                        const qs_conditions *conditions, int terminal, qs_exec_stub *stub,
                        qs_error *err) {
  qs_arena arena = {0};
  qs_strings argv = {0};
  const char *profile = own_file(&arena, slot, "sb");
  bool ready = order->direct || add_sandbox(&arena, slot, order, conditions, terminal, &argv) ||
               qs_fail_errno(err, "could not write the profile %s", profile);
  add_words(&arena, &argv, slot->helper, "exec-stub");
  qs_strings_add(&arena, &argv,
                 conditions->loopback.closed.data ? conditions->loopback.closed.data : "");
  ready = ready && (arena.failed ? qs_fail_memory(err) : launch(slot, &argv, terminal, stub, err));
  unlink(profile);
  qs_arena_free(&arena);
  return ready;
}

bool qs_start_command(const qs_slot_ends *slot, const qs_order *order, qs_exec_stub *stub,
                      qs_start start, qs_error *err) {
  qs_arena arena = {0};
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = &arena};
  qs_buffer frame = {0};
  start.environment = qs_with_tool_variables(&arena, order, slot->helper, &start.environment);
  const char *program =
      qs_choose_program(&resolver, order->direct ? NULL : &order->policy, &start, err);
  bool started = program != NULL;
  /* Not /dev/fd/N, which on macOS shares its offset with whoever else has opened it. */
  if (started && start.script[0]) {
    const char *path = own_file(&arena, slot, "sh");
    qs_strings words = {0};
    started =
        make_file(path, start.script) || qs_fail_errno(err, "could not write the script %s", path);
    for (size_t i = 0; i < start.argv.count; i++)
      qs_strings_add(&arena, &words, start.argv.items[i]);
    qs_strings_add(&arena, &words, path);
    start.argv = words;
    start.script = "";
  }
  if (started) {
    qs_put_start(&frame, &start);
    qs_put_text(&frame, program);
    qs_frame_end(&frame, 0);
    frame.failed = frame.failed || arena.failed;
    started = qs_send_frame(stub->line, &frame, NULL, 0) ||
              qs_fail_errno(err, "the command's process died before it could start");
  }
  if (started) started = !await_started(stub, err) && err->code == QS_OK;
  qs_close(&stub->line);
  qs_buffer_free(&frame);
  qs_arena_free(&arena);
  return started;
}

void qs_remove_script(const qs_slot_ends *slot) {
  qs_arena arena = {0};
  unlink(own_file(&arena, slot, "sh"));
  qs_arena_free(&arena);
}
