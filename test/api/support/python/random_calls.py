# Makes random file calls in a new folder for each seed, and prints each result and the tree.
import random

NAMES = ["a", "b", "c", "d"] * 6 + ["config", "hooks", "\udcff"]
MODES = [0o777, 0o755, 0o700, 0o666, 0o644, 0o600, 0o555, 0o1777, 0o2755, 0o4755, 0o300, 0]
OPEN_FLAGS = [O_CREAT, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, os.O_NOFOLLOW, os.O_CLOEXEC]


def path():
    if chance(0.02):
        return pick(["", "."])
    if chance(0.06):
        return "/proc/self/fd/%d%s" % (descriptor(), pick(["/.", "/a", "/a/"]))
    parts = [pick(NAMES) for _ in range(pick([1, 1, 1, 1, 2, 2, 3]))]
    if chance(0.1):
        # Symlinks lead only downwards from their folder, so this stays in the tree.
        parts.insert(dice.randrange(1, len(parts) + 1), pick([".", "..", ""]))
    return "/".join(parts) + ("/" if chance(0.1) else "")


def descriptor():
    return dice.randrange(100, 106)


def folder():
    return descriptor() if chance(0.2) else CWD


def flags(*choices):
    return pick(choices) if chance(0.98) else 1 << 20


def open_flags():
    value = pick([O_RDONLY, O_WRONLY, O_RDWR]) | os.O_NONBLOCK
    if chance(0.25):
        return value | pick([O_TMPFILE, O_TMPFILE | O_EXCL, O_PATH, os.O_DIRECTORY])
    for flag in OPEN_FLAGS:
        value |= flag if chance(0.3) else 0
    return value


def times():
    return (dice.randrange(1000), 0, dice.randrange(1000), pick([0, 5, 5, 5, (1 << 30) - 2, -1]))


def next_call():
    return pick([
        lambda: ("openat", folder(), path(), open_flags(), pick(MODES)),
        lambda: ("openat", folder(), path(), open_flags(), pick(MODES)),
        lambda: ("openat", CWD, "/proc/self/fd/%d" % descriptor(), open_flags() & ~os.O_NOFOLLOW, 0o644),
        lambda: ("mkdirat", folder(), path(), pick(MODES[:3] * 4 + MODES) | 0o100),
        lambda: ("mknodat", folder(), path(), pick([0, stat.S_IFIFO]) | pick(MODES), 0),
        lambda: ("symlinkat", pick(NAMES) + pick(["", "", "/", "/b", "/."]), folder(), path()),
        lambda: ("unlinkat", folder(), path(), flags(0, 0x200)),
        lambda: ("unlinkat", folder(), path(), flags(0, 0x200)),
        lambda: ("renameat2", folder(), path(), folder(), path(), flags(0, 0, NOREPLACE, EXCHANGE)),
        lambda: ("linkat", folder(), path(), folder(), path(), flags(0, FOLLOW)),
        lambda: ("truncate", path(), ctypes.c_long(pick([0, 3, 9, -1]))),
        lambda: ("fchmodat", folder(), path(), pick(MODES[:3] * 4 + MODES), 0),
        lambda: ("fchmod", descriptor(), pick(MODES[:3] * 4 + MODES)),
        lambda: ("fchown", descriptor(), -1, -1),
        lambda: ("fchownat", folder(), path(), -1, os.getgid(), flags(0, NOFOLLOW, EMPTY_PATH)),
        lambda: ("utimensat", folder(), path(), times(), flags(0, NOFOLLOW)),
        lambda: ("futimens", descriptor(), times()),
        lambda: (pick(["setxattr", "lsetxattr"]), path(), "user.a", "v", 1, flags(0, 1, 2)),
        lambda: ("fsetxattr", descriptor(), pick(["user.b", "user.b", ""]), "v", 1, 0),
        lambda: (pick(["removexattr", "lremovexattr"]), path(), "user.a"),
        lambda: ("umask", pick([0, 0o22, 0o22, 0o27, 0o77])),
    ])()


def make(name, *args):
    result = c(name, *[(ctypes.c_long * 4)(*a) if isinstance(a, tuple) else a for a in args])
    if name != "openat":
        return
    status = fcntl.fcntl(result, fcntl.F_GETFL) & (3 | O_APPEND | os.O_NONBLOCK)
    print(status, os.get_inheritable(result), attempt(lambda: os.pwrite(result, b"data", 0)))
    os.dup2(result, 100 + result_count % 6)
    os.close(result)


def is_folder(call):
    try:
        found = os.fstat(call[1]) if call[0] == "fchmod" else os.stat(call[2] or "", dir_fd=call[1])
        return stat.S_ISDIR(found.st_mode)
    except OSError:
        return False


def stays_below(call):
    """Leaves out a call that could change the folder above the tree or the top's own mode, and one
    that would make a folder unsearchable, since the sandbox refuses what it cannot check."""
    changes_mode = call[0] in ("fchmodat", "openat")
    if call[0].startswith("fchmod") and not call[-2 if call[0] == "fchmodat" else -1] & 0o100:
        if is_folder(call):
            return False
    return not (changes_mode and any(str(a).rstrip("/").endswith("..") or a == "." for a in call))


# A command has no capabilities, even if root started it.
c("capset", (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
top = held(".")
for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    dice = random.Random(seed)
    pick, chance = dice.choice, lambda p: dice.random() < p
    os.umask(0o22)
    os.closerange(100, 106)
    os.makedirs("%d/tree/a/b" % seed)
    os.chdir("%d/tree" % seed)
    for result_count in range(250):
        call = next_call()
        if stays_below(call):
            print(seed, ascii(call), attempt(lambda: make(*call)))
    os.fchdir(top)
    describe(str(seed))
