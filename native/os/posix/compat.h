/* What Linux has and macOS spells otherwise or lacks. Include it after the system's headers. */
#ifndef QS_OS_POSIX_COMPAT_H
#define QS_OS_POSIX_COMPAT_H

#ifdef __APPLE__
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

#define TEMP_FAILURE_RETRY(call)                                                                   \
  __extension__({                                                                                  \
    long result_;                                                                                  \
    do result_ = (long)(call);                                                                     \
    while (result_ == -1 && errno == EINTR);                                                       \
    result_;                                                                                       \
  })

#define O_PATH O_RDONLY
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#define CLOCK_REALTIME_COARSE CLOCK_REALTIME
#define TCP_KEEPIDLE TCP_KEEPALIVE

/* The helper starts programs with only the descriptors that it names. */
#define MSG_CMSG_CLOEXEC 0
/* qs_new_socket and its like set SO_NOSIGPIPE instead. */
#undef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

#endif
