/* The folders that hold the journals of all a user's apps. A journal's name tells what pruning
 * needs to know, and no lock is shared, so no app waits for another. */
#ifndef QS_UNDO_STORE_H
#define QS_UNDO_STORE_H

#include "policy/undo_scope.h"
#include "undo/reader.h"

typedef enum { QS_CHECKPOINT = 'c', QS_MARK = 'm', QS_SNAPSHOT = 's' } qs_journal_kind;

enum { QS_ID_LENGTH = 14 };

/* "ID.KIND.WORKSPACE". Ids sort by time, and the last part is a hash. */
typedef struct {
  char text[32];
} qs_journal_name;

/* Returns a new name. `salt` tells it from those that others make in the same microsecond. */
qs_journal_name qs_new_journal_name(qs_journal_kind kind, const char *workspace, uint64_t salt);

/* These read a valid name, such as qs_list_store gives. */
qs_journal_kind qs_kind_of(const char *name);
uint64_t qs_time_of(const char *name); /* in nanoseconds */
bool qs_is_of_workspace(const char *name, const char *workspace);

/* Creates and locks a journal in the first of `stores` that takes it, and makes that folder if need
 * be. Returns QS_NO_FILE if none does. */
qs_file qs_create_journal(const qs_strings *stores, const char *name);

/* Opens one in whichever store has it, and gives its path. Returns 0 or an errno. */
int qs_open_journal(qs_arena *arena, const qs_strings *stores, const char *name, qs_open_mode mode,
                    qs_journal_file *journal);

typedef struct {
  const char *path, *name;
  uint64_t size, written_ns;
} qs_stored;

typedef struct {
  qs_stored *items;
  size_t count;
} qs_stored_list;

/* Lists the journals in `arena`, newest first. It fails the arena if a folder cannot be read. */
qs_stored_list qs_list_store(qs_arena *arena, const qs_strings *stores);

/* Reads the first `length` bytes' worth of a journal, as qs_read_journal does. */
int qs_load_journal(qs_arena *arena, const char *path, uint64_t length, qs_log *log);

/* Removes a journal unless it is being written. Returns whether it is gone. */
bool qs_remove_journal(const char *path);

/* Removes what is too old, and then the oldest until the store fits. Each workspace's newest
 * checkpoint goes only by its own age limit. Returns the bytes that are left. */
uint64_t qs_prune_store(const qs_undo_scope *scope);

#endif
