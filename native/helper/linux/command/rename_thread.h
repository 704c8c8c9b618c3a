/* Landlock ABI 1 refuses every rename and link from one folder to another. Landlock applies to each
 * thread separately, so on such a kernel one thread stays outside it and makes these two calls for
 * the broker. */
#ifndef QS_HELPER_LINUX_COMMAND_RENAME_THREAD_H
#define QS_HELPER_LINUX_COMMAND_RENAME_THREAD_H

#include "base/error.h"

/* Starts the thread, which lasts as long as the process. Call it after dropping privileges and
 * before applying Landlock. Returns false with `err` set on failure. */
bool qs_start_rename_thread(qs_error *err);

/* These work as renameat2 and linkat do, and run on that thread if it was started. */
int qs_rename(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);
int qs_link(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);

#endif
