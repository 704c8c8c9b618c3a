#include "toolconfig/compile.h"

#include "toolconfig/steps.h"

bool qs_compile(qs_resolver *resolver, const qs_config *config, const qs_host_facts *facts,
                qs_compiled *out, qs_error *err) {
  qs_compiler c = qs_compile_begin(resolver, config, facts, out);
  qs_compile_environment(&c);
  if (!qs_compile_rules(&c, config, err)) return false;
  /* Toolchains and caches come last, since they depend on what is denied and what is writable. */
  if (!facts->shown_at) qs_compile_toolchains(&c);
  if (!facts->shown_at && !qs_compile_program(&c, config, err)) return false;
  if (facts->ssh_folder) qs_compile_ssh(&c);
  if (facts->layer) qs_compile_layer(&c, (qs_cache_sharing)config->values[QS_CACHES].number);
  return qs_compile_finish(&c, err);
}
