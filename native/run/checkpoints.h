/* Gives each command and file call that changes something its checkpoint. The functions are called
 * in a session's jobs. */
#ifndef QS_RUN_CHECKPOINTS_H
#define QS_RUN_CHECKPOINTS_H

#include "run/outcome.h"
#include "run/request.h"
#include "undo/comparison.h"

/* One checkpoint in the making. Start it zeroed. */
typedef struct {
  enum { QS_NOT_RECORDED, QS_BY_BROKER, QS_BY_COMPARISON } method;
  qs_journal_name name;
  qs_buffer scope; /* encoded, since the request does not last */
  qs_comparison *comparison;
  bool written; /* a journal was begun, or at least tried */
} qs_recording;

/* Starts the recording of a request's command, in place of any earlier one. With a broker it fills
 * in the part of `start` that tells the supervisor of it. Returns false if memory ran out. */
bool qs_recording_begin(qs_recording *recording, qs_request *request, qs_start *start);

/* Ends and frees a recording. It removes a checkpoint that has no change, prunes the store, and
 * fills in what `record` says of the checkpoint and, after a comparison, of the changes. Unless
 * `written` is set, it does not block and may be called on the loop. */
void qs_recording_end(qs_recording *recording, qs_core *core, qs_record *record);

/* Fills in the same of a recording that goes on, and whose end then lists only later changes. */
void qs_recording_report(const qs_recording *recording, qs_record *record);

typedef struct {
  qs_journal_name name; /* empty if the call is not recorded */
  qs_tracker tracker;
} qs_file_recording;

/* Call these before and after writing or removing `path`. If the first leaves the request's arena
 * failed, the change must not be made. The second returns whether there is a checkpoint. */
void qs_file_recording_begin(qs_file_recording *recording, qs_request *request, const char *path,
                             bool removes);
bool qs_file_recording_end(qs_file_recording *recording, const qs_request *request);

/* Returns the request's `origin` with this `kind`, as JSON in its arena. */
const char *qs_origin_text(qs_request *request, const char *kind);

/* Returns a new name for a journal of the request's. */
qs_journal_name qs_name_journal(const qs_request *request, qs_journal_kind kind,
                                const char *workspace);

/* Call this once the journal `name` is closed. It removes the journal if nothing changed, prunes
 * the store unless `core` is NULL, and returns whether the checkpoint exists. */
bool qs_conclude_journal(qs_core *core, const qs_undo_scope *scope, const char *name,
                         bool *incomplete);

#endif
