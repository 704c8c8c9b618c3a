#include "helper/linux/command/filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "helper/linux/broker/broker.h"
#include "helper/linux/command/bpf.h"
#include "helper/linux/kernel.h"
#include "policy/programs.h"

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#define LAST_OLD_CALL 336
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#define LAST_OLD_CALL 294
#else
#error "the filter knows the calls of x86-64 and arm64 only"
#endif

/* Every call up to these numbers was looked at. The rest get ENOSYS, as from an older kernel. */
enum { FIRST_NEW_CALL = 424, LAST_NEW_CALL = 462, CALLS = LAST_NEW_CALL + 2 };

#define ALLOW SECCOMP_RET_ALLOW
#define BROKER SECCOMP_RET_USER_NOTIF
#define FAIL(error) (SECCOMP_RET_ERRNO | (error))
/* Not an action: the call has code of its own, in emit_inspection. */
#define INSPECT(call) (SECCOMP_RET_TRACE | (uint32_t)(call))

#define NAMESPACES                                                                                 \
  (CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |       \
   CLONE_NEWCGROUP)

/* The broker resolves paths as the command would only while they share one root and one set of
 * mounts. The rest reach past the file rules, or into the kernel at large. */
static const int forbidden[] = {SYS_mount,
                                SYS_umount2,
                                SYS_pivot_root,
                                SYS_chroot,
                                SYS_open_tree,
                                SYS_move_mount,
                                SYS_fsopen,
                                SYS_fsconfig,
                                SYS_fsmount,
                                SYS_fspick,
                                SYS_mount_setattr,
                                SYS_setns,
                                SYS_bpf,
                                SYS_userfaultfd,
                                SYS_open_by_handle_at,
                                SYS_fanotify_init,
                                SYS_acct,
                                SYS_swapon,
                                SYS_swapoff,
                                SYS_quotactl,
                                SYS_quotactl_fd,
                                SYS_kexec_load,
                                SYS_kexec_file_load,
                                SYS_init_module,
                                SYS_finit_module,
                                SYS_delete_module,
                                SYS_syslog,
                                SYS_reboot,
                                SYS_vhangup,
                                SYS_perf_event_open};

/* Their arguments cannot be seen from here, or they reach the user's keys. Programs fall back. */
static const int absent[] = {SYS_clone3,         SYS_openat2,           SYS_io_uring_setup,
                             SYS_io_uring_enter, SYS_io_uring_register, SYS_keyctl,
                             SYS_add_key,        SYS_request_key,
#ifdef SYS_uselib
                             SYS_uselib
#endif
};

static const int shared_ipc[] = {SYS_shmget, SYS_shmat,      SYS_shmctl,   SYS_semget, SYS_semop,
                                 SYS_semctl, SYS_semtimedop, SYS_msgget,   SYS_msgsnd, SYS_msgrcv,
                                 SYS_msgctl, SYS_mq_open,    SYS_mq_unlink};
static const int tracing[] = {SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev,
                              SYS_pidfd_getfd};
static const int signalling[] = {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo,
                                 SYS_rt_tgsigqueueinfo};
static const int tuning[] = {SYS_prlimit64,      SYS_sched_setaffinity, SYS_sched_setscheduler,
                             SYS_sched_setparam, SYS_sched_setattr,     SYS_setpriority,
                             SYS_ioprio_set};
static const int writing[] = {SYS_write, SYS_ftruncate, SYS_sendfile, SYS_copy_file_range};
static const int lookups[] = {
#ifdef SYS_stat
    SYS_stat,       SYS_lstat, SYS_access,
#endif
    SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2};
static const int inspected[] = {SYS_clone,   SYS_unshare,  SYS_seccomp,    SYS_prctl,
                                SYS_ioctl,   SYS_socket,   SYS_socketpair, SYS_sendto,
                                SYS_sendmsg, SYS_sendmmsg, SYS_fcntl};

static void assign(uint32_t *actions, const int *calls, size_t count, uint32_t action) {
  for (size_t i = 0; i < count; i++) actions[calls[i]] = action ? action : INSPECT(calls[i]);
}

#define ASSIGN(calls, action) assign(actions, calls, QS_COUNT(calls), action)
#define INSPECT_ALL(calls) ASSIGN(calls, 0)

static void inspect_opens(uint32_t *actions) {
  actions[SYS_openat] = INSPECT(SYS_openat);
#ifdef SYS_open
  actions[SYS_open] = INSPECT(SYS_open);
#endif
}

static void choose_brokered(const qs_filter_options *options, uint32_t *actions) {
  const qs_spec *spec = options->spec;
  for (int call = 0; call < CALLS; call++)
    if (qs_broker_always_takes(call)) actions[call] = BROKER;
  inspect_opens(actions);
  if (spec->redirects_lookups) ASSIGN(lookups, BROKER);
  if (spec->policy.guard_git) INSPECT_ALL(writing);
  if (!spec->features.isolated || !spec->features.borrows_sockets) actions[SYS_listen] = BROKER;
  if (spec->watch_reads || qs_has_program_rules(&spec->policy))
    actions[SYS_execve] = actions[SYS_execveat] = BROKER;
}

static bool brokers_signals(const qs_filter_options *options) {
  const qs_features *features = &options->spec->features;
  return !options->own_namespaces && features->landlock_abi < 6 && features->broker;
}

/* Where a command can name processes that are not its own. */
static void choose_for_shared_pids(const qs_filter_options *options, uint32_t *actions) {
  if (options->spec->features.landlock_abi == 0) ASSIGN(tracing, FAIL(EPERM));
  if (!brokers_signals(options)) return;
  ASSIGN(signalling, BROKER);
  actions[SYS_pidfd_send_signal] = FAIL(ENOSYS);
}

static void choose(const qs_filter_options *options, uint32_t *actions) {
  const qs_spec *spec = options->spec;
  for (int call = 0; call < CALLS; call++) {
    bool known = call <= LAST_OLD_CALL || (call >= FIRST_NEW_CALL && call <= LAST_NEW_CALL);
    actions[call] = known ? ALLOW : FAIL(ENOSYS);
  }
  ASSIGN(forbidden, FAIL(EPERM));
  ASSIGN(absent, FAIL(ENOSYS));
  INSPECT_ALL(inspected);
  INSPECT_ALL(tuning);
  if (spec->features.broker) choose_brokered(options, actions);
  /* Before ABI 3, Landlock lets any file be cut short without opening it for writing. */
  if (!spec->features.broker && !spec->features.isolated && spec->features.landlock_abi < 3) {
    actions[SYS_truncate] = FAIL(EACCES);
    inspect_opens(actions);
  }
  if (!spec->features.isolated) ASSIGN(shared_ipc, FAIL(ENOSYS));
  if (!options->own_namespaces) choose_for_shared_pids(options, actions);
  if (options->pinned)
    actions[SYS_sched_setaffinity] = spec->features.broker ? BROKER : FAIL(EPERM);
}

/* File systems have ioctls that change files through a descriptor opened for reading, and a
 * terminal has some that type into it. So only kinds that are known to do neither pass. */
static void emit_ioctl(qs_bpf *bpf, const qs_filter_options *options) {
  static const uint32_t refused[] = {TIOCSTI, TIOCLINUX, TIOCCONS, TIOCSETD};
  static const uint32_t owners[] = {0x8901, 0x8902}; /* FIOSETOWN, SIOCSPGRP */
  static const uint32_t harmless[] = {FICLONE,          FICLONERANGE,    FS_IOC_FIEMAP,
                                      FIGETBSZ,         FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR,
                                      FS_IOC_GETVERSION};
  /* Terminals, sockets, random, pidfs, nsfs, then DRM, NVIDIA's two and KVM, if they are granted.
   */
  static const uint32_t kinds[] = {'T', 0x89, 'R', 0xff, 0xb7, 'd', 'F', 0, 0xae};
  uint32_t attributes = options->spec->features.broker ? BROKER : FAIL(EPERM);
  qs_bpf_load_argument(bpf, 1);
  for (size_t i = 0; i < QS_COUNT(refused); i++) qs_bpf_if_equal(bpf, refused[i], FAIL(EPERM));
  for (size_t i = 0; !options->own_namespaces && i < QS_COUNT(owners); i++)
    qs_bpf_if_equal(bpf, owners[i], FAIL(EPERM));
  for (size_t i = 0; i < QS_COUNT(harmless); i++) qs_bpf_if_equal(bpf, harmless[i], ALLOW);
  qs_bpf_if_equal(bpf, FS_IOC_SETFLAGS, attributes);
  qs_bpf_if_equal(bpf, FS_IOC_FSSETXATTR, attributes);
  qs_bpf_mask(bpf, 0xff00);
  for (size_t i = 0; i < QS_COUNT(kinds); i++) qs_bpf_if_equal(bpf, kinds[i] << 8, ALLOW);
  qs_bpf_return(bpf, FAIL(ENOTTY));
}

static void load_socket_type(qs_bpf *bpf) {
  qs_bpf_load_argument(bpf, 1);
  qs_bpf_mask(bpf, 0xf);
}

/* A kind of socket exists only if the kernel confines it or the broker can check where it sends. */
static void emit_socket(qs_bpf *bpf, const qs_features *features, bool pair) {
  bool checked = features->broker && features->borrows_sockets;
  uint32_t made = features->broker && !checked && !pair ? BROKER : ALLOW;
  qs_bpf_load_argument(bpf, 0);
  size_t local = qs_bpf_begin(bpf, BPF_JEQ, AF_UNIX, true);
  uint32_t stream = features->broker || pair ? made : FAIL(EACCES);
  load_socket_type(bpf);
  qs_bpf_if_equal(bpf, SOCK_STREAM, stream);
  qs_bpf_if_equal(bpf, SOCK_SEQPACKET, stream);
  qs_bpf_return(bpf, checked ? ALLOW : FAIL(EACCES));
  qs_bpf_end(bpf, local);

  size_t netlink = qs_bpf_begin(bpf, BPF_JEQ, AF_NETLINK, true);
  qs_bpf_load_argument(bpf, 2);
  qs_bpf_if_equal(bpf, NETLINK_ROUTE, made);
  qs_bpf_return(bpf, features->isolated ? made : FAIL(EPROTONOSUPPORT));
  qs_bpf_end(bpf, netlink);

  qs_bpf_emit(bpf, BPF_JMP | BPF_JEQ | BPF_K, AF_INET6, 2, 0);
  qs_bpf_unless_equal(bpf, AF_INET, FAIL(EAFNOSUPPORT));
  qs_bpf_load_argument(bpf, 2);
  qs_bpf_emit(bpf, BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_TCP, 3, 0);
  qs_bpf_emit(bpf, BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 2, 0);
  qs_bpf_unless_equal(bpf, 0, FAIL(EPROTONOSUPPORT));
  load_socket_type(bpf);
  qs_bpf_if_equal(bpf, SOCK_STREAM,
                  features->own_network || features->broker ? made : FAIL(EACCES));
  qs_bpf_if_equal(bpf, SOCK_DGRAM, features->own_network || checked ? made : FAIL(EACCES));
  qs_bpf_return(bpf, FAIL(ESOCKTNOSUPPORT));
}

static void emit_send(qs_bpf *bpf, const qs_filter_options *options, int call) {
  const qs_features *features = &options->spec->features;
  qs_bpf_load_argument(bpf, call == SYS_sendmsg ? 2 : 3);
  qs_bpf_if_any(bpf, MSG_FASTOPEN, FAIL(EOPNOTSUPP)); /* a connect in disguise */
  if (!features->broker || !features->borrows_sockets) {
    qs_bpf_return(bpf, ALLOW); /* no socket that could send to an address outside can be made */
    return;
  }
  if (call == SYS_sendto) {
    qs_bpf_load_argument_high(bpf, 4);
    qs_bpf_unless_equal(bpf, 0, BROKER);
    qs_bpf_load_argument(bpf, 4);
    qs_bpf_if_equal(bpf, 0, ALLOW);
  } else if (call == SYS_sendmsg) {
    qs_bpf_load_argument(bpf, 3);
    qs_bpf_unless_equal(bpf, options->password[0], BROKER);
    qs_bpf_load_argument(bpf, 4);
    qs_bpf_if_equal(bpf, options->password[1], ALLOW);
  }
  qs_bpf_return(bpf, BROKER);
}

static void emit_open(qs_bpf *bpf, const qs_spec *spec, unsigned flags_argument) {
  qs_bpf_load_argument(bpf, flags_argument);
  qs_bpf_if_any(bpf, O_PATH, ALLOW);
  if (!spec->features.broker) {
    qs_bpf_mask(bpf, O_ACCMODE | O_TRUNC);
    qs_bpf_if_equal(bpf, O_RDONLY | O_TRUNC, FAIL(EACCES));
    qs_bpf_if_equal(bpf, O_ACCMODE | O_TRUNC, FAIL(EACCES));
    qs_bpf_return(bpf, ALLOW);
    return;
  }
  qs_bpf_if_any(bpf, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC, BROKER);
  /* Without mounts, only the broker can let a command read a path that the user opens to it. */
  bool may_widen = spec->asks && !spec->features.own_network;
  qs_bpf_return(bpf, spec->watch_reads || spec->redirects_lookups || spec->stand_ins.count > 0 ||
                             may_widen
                         ? BROKER
                         : ALLOW);
}

/* Calls on a process: 0 is the caller itself, and any other may be the supervisor or a stranger. */
static void emit_tuning(qs_bpf *bpf, const qs_filter_options *options, int call) {
  const qs_spec *spec = options->spec;
  bool has_kind = call == SYS_setpriority || call == SYS_ioprio_set;
  if (has_kind) {
    qs_bpf_load_argument(bpf, 0);
    qs_bpf_unless_equal(bpf, call == SYS_ioprio_set, FAIL(EPERM)); /* one process, not a group */
  }
  qs_bpf_load_argument(bpf, has_kind);
  qs_bpf_if_equal(bpf, 0, ALLOW);
  /* With no broker the supervisor has one thread, and in its namespaces there is nobody else. */
  if (!spec->features.broker && options->own_namespaces) qs_bpf_unless_equal(bpf, 1, ALLOW);
  qs_bpf_return(bpf, spec->features.broker ? BROKER : FAIL(EPERM));
}

/* Ends in a return on every path. */
static void emit_inspection(qs_bpf *bpf, const qs_filter_options *options, int call) {
  const qs_spec *spec = options->spec;
  switch (call) {
  case SYS_clone:
  case SYS_unshare:
    qs_bpf_load_argument(bpf, 0);
    qs_bpf_if_any(bpf, NAMESPACES, FAIL(EPERM));
    if (call != SYS_clone || !spec->features.broker) break;
    /* The broker must know if a process with one thread may not have its descriptors to itself. */
    qs_bpf_mask(bpf, CLONE_FILES | CLONE_THREAD);
    qs_bpf_if_equal(bpf, CLONE_FILES, BROKER);
    break;
  case SYS_seccomp:
    /* With a listener of its own, a command that outlived the broker could approve its calls. */
    qs_bpf_load_argument(bpf, 1);
    qs_bpf_if_any(bpf, SECCOMP_FILTER_FLAG_NEW_LISTENER, FAIL(EPERM));
    break;
  case SYS_prctl:
    /* It would hide the caller's arguments from the broker, so it succeeds and does nothing. */
    qs_bpf_load_argument(bpf, 0);
    qs_bpf_if_equal(bpf, PR_SET_DUMPABLE, FAIL(0));
    break;
  case SYS_write:
  case SYS_ftruncate:
  case SYS_sendfile:
  case SYS_copy_file_range:
    qs_bpf_load_argument(bpf, call == SYS_copy_file_range ? 2 : 0);
    qs_bpf_if_equal(bpf, QS_CHECKED_FD, BROKER);
    break;
  case SYS_fcntl:
    qs_bpf_load_argument(bpf, 1);
    /* A lease would keep the rules' files from being read, and hold up the host's own opens. */
    qs_bpf_if_equal(bpf, F_SETLEASE, FAIL(EINVAL));
    if (!brokers_signals(options)) break;
    qs_bpf_if_equal(bpf, F_SETOWN, BROKER);
    qs_bpf_if_equal(bpf, F_SETOWN_EX, FAIL(EPERM));
    break;
  case SYS_ioctl:
    emit_ioctl(bpf, options);
    return;
  case SYS_socket:
  case SYS_socketpair:
    emit_socket(bpf, &spec->features, call == SYS_socketpair);
    return;
  case SYS_sendto:
  case SYS_sendmsg:
  case SYS_sendmmsg:
    emit_send(bpf, options, call);
    return;
#ifdef SYS_open
  case SYS_open:
#endif
  case SYS_openat:
    emit_open(bpf, spec, call == SYS_openat ? 2 : 1);
    return;
  default:
    emit_tuning(bpf, options, call);
    return;
  }
  qs_bpf_return(bpf, ALLOW);
}

/* A binary search over `count` runs of calls with one action, which begin at `starts`. */
static void emit_search(qs_bpf *bpf, const qs_filter_options *options, const uint32_t *actions,
                        const int *starts, size_t count) {
  if (count > 1) {
    size_t half = count / 2, mark = qs_bpf_begin(bpf, BPF_JGE, (uint32_t)starts[half], false);
    emit_search(bpf, options, actions, starts, half);
    qs_bpf_end(bpf, mark);
    emit_search(bpf, options, actions, starts + half, count - half);
  } else if (actions[*starts] == INSPECT(*starts)) {
    emit_inspection(bpf, options, *starts);
  } else {
    qs_bpf_return(bpf, actions[*starts]);
  }
}

bool qs_install_filter(const qs_filter_options *options, int *listener, qs_error *err) {
  qs_bpf bpf = {.length = 0};
  uint32_t actions[CALLS];
  int starts[CALLS] = {0};
  size_t runs = 1;
  choose(options, actions);
  for (int call = 1; call < CALLS; call++)
    if (actions[call] != actions[call - 1]) starts[runs++] = call;
  qs_bpf_load(&bpf, offsetof(struct seccomp_data, arch));
  qs_bpf_unless_equal(&bpf, ARCHITECTURE, FAIL(ENOSYS));
  qs_bpf_load(&bpf, offsetof(struct seccomp_data, nr));
  emit_search(&bpf, options, actions, starts, runs);
  if (bpf.overflowed) return qs_fail(err, QS_EXECUTION_FAILED, "the seccomp filter is too long");

  struct sock_fprog program = {bpf.length, bpf.code};
  bool broker = options->spec->features.broker;
  /* SPEC_ALLOW: older kernels would otherwise slow the command with mitigations it lacks outside.
   */
  unsigned long flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  if (broker) flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER;
  long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        flags | (broker ? SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV : 0), &program);
  if (result < 0 && errno == EINVAL)
    result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
  *listener = broker ? (int)result : -1;
  return result >= 0 || qs_fail_errno(err, "could not install the seccomp filter");
}
