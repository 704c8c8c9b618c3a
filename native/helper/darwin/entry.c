#include "helper/darwin/entry.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/darwin/apple.h"
#include "helper/posix/program.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"
#include "protocols/handshake.h"

/* In the session's folder, where no command can write. */
static int make_file(const char *path, const char *text) {
  int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd >= 0 && (!qs_write_all(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET) != 0))
    qs_close(&fd);
  return fd;
}

/* The text holds nothing of the user's, so every "@" in it is a placeholder. */
static bool write_profile(qs_arena *arena, const char *path, const char *text, const char *mark,
                          unsigned port) {
  qs_buffer filled = {0};
  while (*text) {
    bool is_mark = qs_starts_with(text, "@MARK@"), is_port = qs_starts_with(text, "@PORT@");
    size_t length = is_mark || is_port ? strlen("@MARK@") : 1 + strcspn(text + 1, "@");
    if (is_mark || is_port)
      qs_buffer_add_text(&filled, is_mark ? mark : qs_arena_format(arena, "%u", port));
    else
      qs_buffer_add(&filled, text, length);
    text += length;
  }
  int fd = filled.data && !filled.failed && !arena->failed ? make_file(path, filled.data) : -1;
  bool wrote = fd >= 0;
  qs_close(&fd);
  qs_buffer_free(&filled);
  return wrote;
}

static void add_words(qs_arena *arena, qs_strings *argv, const char *first, const char *second) {
  qs_strings_add(arena, argv, first);
  qs_strings_add(arena, argv, second);
}

static bool add_sandbox(qs_arena *arena, const qs_slot_ends *slot, const qs_order *order,
                        int terminal, const char *profile, qs_strings *argv) {
  qs_reader plan = order->plan;
  const char *text = qs_get_text(&plan), *device = terminal < 0 ? "/dev/null" : ttyname(terminal);
  qs_strings parameters = qs_get_strings(&plan, arena);
  if (!device || plan.failed) return false;
  qs_strings_add(arena, argv, qs_sandbox_exec);
  add_words(arena, argv, "-f", profile);
  add_words(arena, argv, "-D", qs_arena_format(arena, "TERMINAL=%s", device));
  for (size_t i = 0; i < parameters.count; i++) add_words(arena, argv, "-D", parameters.items[i]);
  return write_profile(arena, profile, text, slot->mark, order->proxy_port);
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

bool qs_start_exec_stub(const qs_slot_ends *slot, const qs_order *order, int terminal,
                        qs_exec_stub *stub, qs_error *err) {
  qs_arena arena = {0};
  qs_strings argv = {0};
  const char *profile = qs_arena_format(&arena, "%s/%s.sb", slot->folder, slot->mark);
  bool ready = order->direct || add_sandbox(&arena, slot, order, terminal, profile, &argv) ||
               qs_fail_errno(err, "could not write the profile %s", profile);
  add_words(&arena, &argv, slot->helper, "exec-stub");
  ready = ready && (arena.failed ? qs_fail_memory(err) : launch(slot, &argv, terminal, stub, err));
  unlink(profile);
  qs_arena_free(&arena);
  return ready;
}

bool qs_start_command(const qs_slot_ends *slot, const qs_order *order, qs_exec_stub *stub,
                      qs_start start, qs_error *err) {
  qs_arena arena = {0};
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = &arena};
  qs_strings given = start.environment, proxies = {0};
  qs_buffer frame = {0};
  int script = -1;
  start.environment = (qs_strings){0};
  for (size_t i = 0; i < given.count; i++)
    qs_strings_add(&arena, &start.environment, given.items[i]);
  if (order->proxy_port)
    qs_add_proxy_variables(&arena, order->proxy_password, order->proxy_port, true, &proxies);
  qs_environment_fill(&arena, &start.environment, &proxies);
  const char *program =
      qs_choose_program(&resolver, order->direct ? NULL : &order->policy, &start, err);
  bool started = program != NULL;
  if (started && start.script[0]) {
    const char *path = qs_arena_format(&arena, "%s/%s.sh", slot->folder, slot->mark);
    script = make_file(path, start.script);
    started = script >= 0 || qs_fail_errno(err, "could not write the script %s", path);
    unlink(path);
    start.script = "";
  }
  if (started) {
    qs_put_start(&frame, &start);
    qs_put_text(&frame, program);
    qs_frame_end(&frame, 0);
    frame.failed = frame.failed || arena.failed;
    started = qs_send_frame(stub->line, &frame, &script, 1) ||
              qs_fail_errno(err, "the command's process died before it could start");
  }
  if (started) started = !await_started(stub, err) && err->code == QS_OK;
  qs_close(&stub->line);
  qs_close(&script);
  qs_buffer_free(&frame);
  qs_arena_free(&arena);
  return started;
}
