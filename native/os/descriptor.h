/* Descriptors that belong to the app's JavaScript. */
#ifndef QS_OS_DESCRIPTOR_H
#define QS_OS_DESCRIPTOR_H

/* Returns a close-on-exec copy of `fd`, which the caller closes, or -1. It is always -1 on Windows,
 * where the addon and Node each have their own table of descriptors. */
int qs_os_duplicate(int fd);

#endif
