/* Files, folders and symlinks at real paths that a hostile command may have shaped. Undo reads and
 * restores a project through these, and keeps its store with them.
 *
 * A path is in the form that a policy holds, and may be of any length. No function follows a
 * symlink in any part of it. Unless it says otherwise, a function returns 0 or an errno, which is
 * ELOOP or ENOTDIR if a symlink or a file is on the way. */
#ifndef QS_OS_ENTRIES_H
#define QS_OS_ENTRIES_H

#include "base/buffer.h"
#include "policy/resolver.h"

/* What a broker in a user namespace sees in place of any other user or group. */
enum { QS_UNKNOWN_ID = 65534 };

/* An entry at one moment. Zeroed, it is a missing one. */
typedef struct {
  qs_entry_type type;
  uint32_t mode; /* POSIX permissions. On Windows 0777, less 0222 for a read-only file. */
  uint32_t owner, group;
  uint64_t size; /* of a file; else 0 */
  uint64_t inode, links;
  uint64_t modified_ns, changed_ns; /* since 1970: of the content, and of anything about it */
} qs_state;

/* If there is no entry, or a symlink or a file is on the way, it gives QS_MISSING and returns 0. */
int qs_entry_state(const char *path, qs_state *state);

/* Appends a symlink's text. */
int qs_entry_read_link(const char *path, qs_buffer *text);

/* Calls `visit` for each entry of a folder until that returns false, and then returns ECANCELED. */
typedef bool qs_entry_visitor(void *context, const char *name, const qs_state *state);
int qs_entry_list(const char *path, qs_entry_visitor *visit, void *context);

/* These fail with EEXIST if something is there. `mode` is narrowed by the umask. On Windows a
 * folder of mode 0700 gets an ACL for this user alone, and everything else has its folder's. */
int qs_entry_make_folder(const char *path, uint32_t mode);
int qs_entry_make_link(const char *path, const char *text);

/* Gives a file or a folder the mode of `like`, and if it can the owner. */
int qs_entry_set_mode(const char *path, const qs_state *like);

/* Removes a file, even a read-only one, a symlink, or an empty folder. ENOTEMPTY for a full one. */
int qs_entry_remove(const char *path);

/* Renames in one step. With `replace` a file at `to` is replaced; without, that gives EEXIST. */
int qs_entry_move(const char *from, const char *to, bool replace);

/* ---- Open files ---- */

/* On POSIX a descriptor. While it is open, others may still read, write, move and remove the file.
 */
typedef intptr_t qs_file;
enum { QS_NO_FILE = -1 };

typedef enum {
  QS_OPEN_READ,  /* also a file that its owner, this user, has made unreadable */
  QS_OPEN_WRITE, /* to read and write one that exists */
  QS_OPEN_NEW    /* the same for a new one, which only its owner may read; else EEXIST */
} qs_open_mode;

/* Opens a regular file, and never waits. Anything else gives an error. After a failure `*file` is
 * QS_NO_FILE. */
int qs_file_open(const char *path, qs_open_mode mode, qs_file *file);

/* Closes `*file` unless it is QS_NO_FILE, and sets it to that. */
void qs_file_close(qs_file *file);
int qs_file_state(qs_file file, qs_state *state);

/* These transfer exactly `length` bytes. Reading past the end gives EIO, and a full disk or quota
 * ENOSPC. */
int qs_file_read(qs_file file, uint64_t offset, void *bytes, size_t length);
int qs_file_write(qs_file file, uint64_t offset, const void *bytes, size_t length);
int qs_file_truncate(qs_file file, uint64_t size);

/* Takes the file's advisory lock if nobody holds it, not even this process by another opening, and
 * returns whether it did. It lasts until it is released, the file is closed or the process ends. It
 * hinders no reading or writing. */
bool qs_file_try_lock(qs_file file);
void qs_file_unlock(qs_file file);

/* Returns the bytes that this user can still write on the file's disk, or UINT64_MAX if unknown. */
uint64_t qs_file_free_space(qs_file file);

/* ---- File times ---- */

/* Returns the precise time since 1970. */
uint64_t qs_wall_clock_ns(void);

/* File times move in ticks of a few milliseconds, so a second change within a tick would not show.
 * This returns once the tick that has the time `file_time_ns` is over. */
void qs_outwait_tick(uint64_t file_time_ns);

#endif
