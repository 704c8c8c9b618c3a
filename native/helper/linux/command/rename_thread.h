/* Landlock ABI 1 refuses every rename and link from one folder to another. Landlock holds a thread
 * at a time, so there one thread stays outside it and makes these two calls for the broker. */
#ifndef QS_HELPER_LINUX_COMMAND_RENAME_THREAD_H
#define QS_HELPER_LINUX_COMMAND_RENAME_THREAD_H

#include "base/error.h"

/* Call it with privileges dropped, before Landlock is applied. */
bool qs_start_rename_thread(qs_error *err);

/* As renameat2 and linkat, on that thread if it was started. */
int qs_rename(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);
int qs_link(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);

#endif
