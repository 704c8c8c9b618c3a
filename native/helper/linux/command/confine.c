#include "helper/linux/command/confine.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "helper/linux/command/unconfined.h"
#include "os/posix/io.h"
#include "policy/path.h"

/* Landlock's interface, stated here because the installed header may predate most of it. */
enum {
  EXECUTE = 1 << 0,
  WRITE_FILE = 1 << 1,
  READ_FILE = 1 << 2,
  READ_DIR = 1 << 3,
  ALL_OF_ABI_1 = (1 << 13) - 1,
  REFER = 1 << 13,    /* ABI 2 */
  TRUNCATE = 1 << 14, /* ABI 3 */
  READING = EXECUTE | READ_FILE | READ_DIR,
  ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE,
  SCOPE_SIGNAL = 1 << 1, /* ABI 6 */
  RULE_PATH_BENEATH = 1
};

typedef struct {
  int fd;
  uint64_t handled;
} ruleset;

bool qs_mount_private(const qs_spec *spec, bool *own_shm, qs_error *err) {
  const unsigned long plain = MS_NOSUID | MS_NODEV;
  uint64_t limit = spec->policy.limits.memory_bytes;
  char options[64] = "mode=1777";
  /* Read-only: to the kernel, a command that root started still owns /proc/sys. */
  if (mount("proc", "/proc", "proc", plain | MS_NOEXEC | MS_RDONLY, NULL) != 0)
    return qs_fail_errno(err, "could not mount /proc");
  *own_shm = true;
  for (size_t i = 0; i < spec->grant_count; i++)
    if (spec->grants[i].inode && qs_path_within(spec->grants[i].path, "/dev/shm")) *own_shm = false;
  /* Larger than the limit, so that filling it is a breach and not a full disk. */
  if (limit) snprintf(options, sizeof options, "mode=1777,size=%" PRIu64, 2 * limit);
  return !*own_shm || mount("shm", "/dev/shm", "tmpfs", plain, options) == 0 ||
         qs_fail_errno(err, "could not mount /dev/shm");
}

static ruleset new_ruleset(const qs_features *features, bool scope_signals) {
  unsigned abi = features->landlock_abi;
  struct {
    uint64_t files, network, scoped;
  } handled = {ALL_OF_ABI_1 | (abi >= 2 ? REFER : 0) | (abi >= 3 ? TRUNCATE : 0), 0,
               abi >= 6 && scope_signals ? SCOPE_SIGNAL : 0};
  /* There the mounts decide what can be read, and the broker what is cut short. Either right would
   * have Landlock climb to the root at every open. */
  if (features->isolated && features->broker) handled.files &= ~(uint64_t)(READING | TRUNCATE);
  int fd = abi ? (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0) : -1;
  return (ruleset){fd, handled.files};
}

static bool allow(const ruleset *rules, int fd, const struct stat *status, uint64_t rights) {
  struct __attribute__((packed)) {
    uint64_t rights;
    int32_t fd;
  } rule = {rights & rules->handled & (S_ISDIR(status->st_mode) ? ~UINT64_C(0) : ON_FILES), fd};
  return rules->fd < 0 || !rule.rights ||
         syscall(SYS_landlock_add_rule, rules->fd, RULE_PATH_BENEATH, &rule, 0) == 0;
}

/* With a broker the command itself may write nothing, so a call that slips past the filter fails.
 */
static uint64_t command_rights(const qs_spec *spec, const qs_grant *grant) {
  if (!spec->features.broker) return grant->write ? ~UINT64_C(0) : READING;
  bool shared = grant->inode == 0 && (qs_path_within(grant->path, "/dev/pts") ||
                                      qs_path_within(grant->path, "/dev/shm"));
  if (shared && !spec->features.isolated) return 0; /* the host's: the broker picks out our own */
  /* Only the caller's own open can give it a controlling terminal. */
  return READING | (shared && qs_path_within(grant->path, "/dev/pts") ? WRITE_FILE : 0);
}

static bool add_grant(const qs_spec *spec, const qs_grant *grant, const ruleset *own,
                      const ruleset *command, bool *stale, qs_error *err) {
  struct stat status;
  int fd = open(grant->path, O_PATH | O_CLOEXEC);
  bool found = fd >= 0 && fstat(fd, &status) == 0, added = true;
  if (grant->inode && (!found || status.st_dev != grant->device || status.st_ino != grant->inode)) {
    *stale = true;
    added =
        qs_fail(err, QS_EXECUTION_FAILED, "%s changed while the sandbox was starting", grant->path);
  } else if (found && !(allow(own, fd, &status, grant->write ? ~UINT64_C(0) : READING) &&
                        allow(command, fd, &status, command_rights(spec, grant)))) {
    added = qs_fail_errno(err, "Landlock refused a rule for %s", grant->path);
  }
  qs_close(&fd);
  return added;
}

bool qs_apply_landlock(int rules, qs_error *err) {
  return rules < 0 || syscall(SYS_landlock_restrict_self, rules, 0) == 0 ||
         qs_fail_errno(err, "could not apply Landlock");
}

/* With no_new_privs, exec gives none of them back, not even to root. */
static bool drop_privileges(qs_error *err) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
  return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none) == 0 &&
          prctl(PR_SET_DUMPABLE, 0) == 0) ||
         qs_fail_errno(err, "could not drop privileges");
}

bool qs_confine_supervisor(const qs_spec *spec, int *command_rules, bool *stale, qs_error *err) {
  unsigned abi = spec->features.landlock_abi;
  bool for_moves = abi == 1 && spec->features.broker;
  /* In its own namespace a command can name no stranger, and `kill -0 1` should work as usual. */
  ruleset own = new_ruleset(&spec->features, false),
          command = new_ruleset(&spec->features, getpid() != 1);
  bool done = !abi || (own.fd >= 0 && command.fd >= 0) ||
              qs_fail_errno(err, "could not make Landlock rules");
  for (size_t i = 0; done && i < spec->grant_count; i++)
    done = add_grant(spec, &spec->grants[i], &own, &command, stale, err);
  done = done && drop_privileges(err) &&
         (!(for_moves || spec->asks) || qs_allow_unconfined(for_moves, err)) &&
         qs_apply_landlock(own.fd, err);
  qs_close(&own.fd);
  *command_rules = command.fd;
  return done;
}
