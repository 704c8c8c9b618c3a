/* Scripts, through all that reads one. */
#include "fuzz.h"
#include "inspect/destructive.h"
#include "inspect/risk.h"
#include "inspect/shell_programs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  qs_arena arena = {0};
  qs_buffer commands = {0};
  qs_error err = {0};
  const char *script = qs_arena_slice(&arena, (const char *)data, size);
  static const qs_command_place places[] = {{"/home/li", "/home/li/app"},
                                            {"/C:/Users/li", "/C:/Users/li/app"}};
  for (qs_shell_kind shell = QS_POSIX_SHELL; shell <= QS_POWERSHELL; shell++) {
    const qs_command_place *place = &places[size % 2];
    assert(qs_refuse_destructive_script(shell, script, place, &err) ||
           err.code == QS_PERMISSION_DENIED);
    qs_script_risk(shell, script, place->cwd);
  }
  qs_shell_list_commands(script, &commands);
  assert(commands.length == 0 || commands.data[commands.length - 1] == '\0');
  qs_buffer_free(&commands);
  qs_arena_free(&arena);
  return 0;
}
