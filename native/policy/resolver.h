/* The policy compiler's only view of the disk, and symlink resolution on top of it. */
#ifndef QS_POLICY_RESOLVER_H
#define QS_POLICY_RESOLVER_H

#include "base/table.h"

typedef enum { QS_MISSING, QS_FILE, QS_FOLDER, QS_LINK, QS_SPECIAL } qs_entry_type;

typedef struct {
  qs_entry_type type;
  bool executable;
  uint64_t device, inode;
  const char *target;  /* of a link */
  uint64_t stamp;      /* changes with the entry; 0 if its next change might go unnoticed */
  const char *real;    /* its path as the disk spells it, where that differs; else NULL */
  uint64_t changed_ns; /* when it was last made, moved or changed; 0 if that is unknown */
} qs_entry;

enum { QS_MOST_LISTED = 20000 };

/* Which names to list. QS_MARKED_NAMES is all of them, with "/" after a folder's name and "/@"
 * after a symlink's. */
typedef enum { QS_ALL_NAMES, QS_LINKS, QS_FOLDERS, QS_MARKED_NAMES } qs_listing;

/* For a path that is absent or forbidden, these return QS_MISSING, NULL or an empty list. Any other
 * failure sets the arena's `failed`, since a rule that was not resolved cannot be trusted. */
typedef struct qs_disk {
  /* Does not follow a symlink at `path`. */
  qs_entry (*look)(const struct qs_disk *disk, qs_arena *arena, const char *path);
  /* The start of a regular file, as text. */
  const char *(*read)(const struct qs_disk *disk, qs_arena *arena, const char *path);
  qs_strings (*list)(const struct qs_disk *disk, qs_arena *arena, const char *path,
                     qs_listing wanted);
  bool (*ignores_case)(const struct qs_disk *disk, const char *folder);
  bool windows; /* people and programs write its paths as on Windows: see policy/windows_path.h */
} qs_disk;

/* Helps a disk's `list`: adds a copy of a name of this type to `names`, if it is wanted. */
void qs_add_listed(qs_arena *arena, qs_strings *names, qs_listing wanted, const char *name,
                   qs_entry_type type);

/* A cache over a disk. It looks at each path once, so one compilation sees one state of the disk.
 * All results live in `arena`, whose `failed` must be checked before they are trusted. */
typedef struct {
  const qs_disk *disk;
  qs_arena *arena;
  qs_table seen;
} qs_resolver;

typedef struct {
  const char *path;     /* real; the part that does not exist is kept as it was written */
  const char *existing; /* the longest part of `path` that exists */
  qs_entry entry;       /* never a link */
  qs_strings links;     /* the real paths of the symlinks passed on the way */
  const char *missing;  /* the first entry on the way that does not exist, or NULL */
} qs_resolved;

/* These convert a path from the system's spelling to the form that a policy holds, and back. Only
 * Windows paths change, and NULL stays NULL. */
const char *qs_inner_path(const qs_resolver *resolver, const char *path);
const char *qs_outer_path(const qs_resolver *resolver, const char *path);

/* Describes the entry at `path`, without following a symlink there. */
qs_entry qs_look(qs_resolver *resolver, const char *path);

/* Follows every symlink in the path, which need not exist. After 40 symlinks the rest counts as
 * missing. */
qs_resolved qs_resolve(qs_resolver *resolver, const char *absolute_path);

/* Returns the real path of an entry as the disk spells it. A symlink in the last part is not
 * followed. */
const char *qs_as_spelt(qs_resolver *resolver, const char *path);

/* Returns the start of the regular file at `path`, following symlinks, or NULL. It fails the arena
 * once that holds 32 MiB. */
const char *qs_read_text(qs_resolver *resolver, const char *path);

#endif
