#include <stdio.h>

#include "backends/backend.h"

void qs_add_note(qs_host *host, const char *problem, const char *detail, const char *fix) {
  if (host->note_count == QS_COUNT(host->notes)) return;
  qs_note *note = &host->notes[host->note_count++];
  snprintf(note->problem, sizeof note->problem, "%s%.400s", problem, detail);
  snprintf(note->fix, sizeof note->fix, "%s", fix);
}

void qs_set_strength(qs_host *host, qs_aspect aspect, qs_strength strength, const char *gap) {
  host->enforcement.of[aspect] = strength;
  host->enforcement.gap[aspect] = gap;
}

bool qs_fail_exposures(qs_error *err) {
  return qs_fail_field(err, "port",
                       "a session can expose %d ports. End it with cleanup() to free them.",
                       QS_MOST_EXPOSURES);
}
