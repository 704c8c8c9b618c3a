#include "policy/strength.h"

#include "policy/programs.h"

const char *qs_aspect_name(qs_aspect aspect) {
  static const char *const names[] = {"files", "patterns",  "network",      "memory",
                                      "cpu",   "processes", "commandPolicy"};
  return names[aspect];
}

const char *qs_strength_name(qs_strength strength) {
  static const char *const names[] = {"none", "partial", "monitored", "enforced"};
  return names[strength];
}

static bool has_patterns(const qs_policy *policy) {
  for (size_t i = 0; i < policy->rule_count; i++)
    if (policy->rules[i].pattern[0]) return true;
  return false;
}

bool qs_check_strength(const qs_policy *policy, const qs_enforcement *host, qs_unenforced tolerance,
                       unsigned *weak, qs_error *err) {
  const bool needed[QS_ASPECT_COUNT] = {
      [QS_FILES] = true,
      [QS_PATTERNS] = has_patterns(policy),
      [QS_NETWORK] = true,
      [QS_MEMORY] = policy->limits.memory_bytes > 0,
      [QS_CPU] = policy->limits.cpu_thousandths > 0,
      [QS_PROCESSES] = policy->limits.processes > 0,
      [QS_COMMAND_POLICY] = qs_has_program_rules(policy),
  };
  *weak = 0;
  for (qs_aspect aspect = 0; aspect < QS_ASPECT_COUNT; aspect++) {
    qs_strength strength = host->of[aspect];
    if (!needed[aspect] || strength >= QS_MONITORED) continue;
    *weak |= 1U << aspect;
    if (tolerance == QS_UNENFORCED_REPORT) continue;
    if (strength == QS_NONE || tolerance == QS_UNENFORCED_STRICT)
      return qs_fail(err, QS_SANDBOX_UNAVAILABLE,
                     "%s: enforcement here is '%s', so nothing was run. %s To run all the same, "
                     "set unenforced: '%s'.",
                     qs_aspect_name(aspect), qs_strength_name(strength),
                     host->gap[aspect] ? host->gap[aspect] : "",
                     strength == QS_NONE ? "report" : "refuse");
  }
  return true;
}
