/* The JSON that goes back to JavaScript. Each function appends to `out`, whose `failed` is set if
 * memory runs out. */
#ifndef QS_RUN_OUTCOME_H
#define QS_RUN_OUTCOME_H

#include "backends/backend.h"
#include "ipc/protocol.h"
#include "run/json_writer.h"

enum { QS_KILLED = 9 };

void qs_write_status(qs_buffer *out, const qs_host *host);
void qs_write_verdict(qs_buffer *out, const qs_verdict *verdict);

/* Writes the Question of lib/addon/binding.ts from a QS_ASK's body, or returns false if that is
 * malformed. `binds` is as in qs_record. A question about a container's own file is not
 * `answerable`: no answer can open the image's files, and one for the session would open the
 * host's. */
bool qs_write_question(qs_buffer *out, qs_reader *in, const cJSON *binds, bool *answerable);

/* Writes the array of the QS_VIOLATION `frames`, each once, under `key` unless that is NULL.
 * Returns whether some were left out. It looks at the disk for a target that was out of the
 * sandbox's sight, but drops a container's, since a container must not have the host look for
 * things. */
bool qs_write_violations(qs_buffer *out, const char *key, const qs_buffer *frames,
                         const cJSON *binds);

/* Wraps `value`, which is JSON or empty, and `err`, which may be QS_OK. The text is in `out`, or
 * static if memory ran out. */
const char *qs_write_outcome(qs_buffer *out, const qs_buffer *value, const qs_error *err);

/* All that is known of a command that started. The supervisor's messages are not trusted. */
typedef struct {
  qs_buffer violations; /* QS_VIOLATION frames */
  qs_buffer end;        /* the QS_END frame; empty if none came */
  qs_buffer changes;    /* as in QS_END, from a comparison; or empty */
  qs_buffer state;      /* what a shell's wrapper left; or empty */
  char checkpoint[16];  /* its id, or "" */
  bool checkpoint_incomplete;
  bool violations_truncated, has_unseen, output_truncated, direct;
  double duration_ms;
  unsigned weak;      /* as qs_check_strength gives it */
  const cJSON *binds; /* An external slot's Bind list, by which paths become the host's; or NULL. */
  qs_limits limits;
  uint64_t timeout_ms;
} qs_record;

void qs_record_free(qs_record *record);

/* Sets `err` if the command was ended for passing a limit, and otherwise leaves it alone. */
void qs_explain_ending(const qs_record *record, const qs_end *end, qs_error *err);

/* Writes the ExecuteResult, and explains the ending in `err` unless that is set already.
 * With `has_unseen` this looks at the disk. */
void qs_write_result(qs_buffer *out, const qs_record *record, qs_error *err);

#endif
