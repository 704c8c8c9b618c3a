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
  assert(
      qs_refuse_destructive_script(script, &(qs_command_place){"/home/li", "/home/li/app"}, &err) ||
      err.code == QS_PERMISSION_DENIED);
  qs_script_risk(script, "/home/li/app");
  qs_shell_list_commands(script, &commands);
  assert(commands.length == 0 || commands.data[commands.length - 1] == '\0');
  qs_buffer_free(&commands);
  qs_arena_free(&arena);
  return 0;
}
