/* Shows a running command a file or folder of the host's that its mounts leave out. */
#ifndef QS_HELPER_LINUX_SESSION_SHOW_PATH_H
#define QS_HELPER_LINUX_SESSION_SHOW_PATH_H

/* Makes `path`, in the mount namespace `mounts`, what it is on the host: the same file or folder,
 * or else missing. The folders on the way are made. All of them that exist there must be on the
 * sandbox's own root. It blocks for a moment, and a failure leaves the path hidden.
 *
 * The mount is that command's alone. Its mount point is on the root that the launcher's commands
 * share, where the others find an empty entry that they may not open. */
void qs_show_path(int mounts, const char *path);

#endif
