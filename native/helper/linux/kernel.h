/* Kernel interfaces that are newer than the oldest headers that this builds with. */
#ifndef QS_HELPER_LINUX_KERNEL_H
#define QS_HELPER_LINUX_KERNEL_H

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP (1UL << 0)
#endif
#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

/* For open_tree and move_mount. The kernel's header and libc's cannot be included together. */
enum { QS_OPEN_TREE_CLONE = 1, QS_AT_RECURSIVE = 0x8000, QS_MOVE_MOUNT_BY_DESCRIPTORS = 0x44 };

/* The kernel restarts a call that ends with this, or turns it into EINTR, as the handler asks. */
enum { QS_ERESTARTSYS = 512 };

#endif
