# Put before every Python test program: raw calls, and ways to show what they did.
import ctypes, errno, fcntl, os, signal, stat, sys, threading
from os import O_APPEND, O_CREAT, O_EXCL, O_PATH, O_RDONLY, O_RDWR, O_TMPFILE, O_TRUNC, O_WRONLY

libc = ctypes.CDLL(None, use_errno=True)
CWD, NOFOLLOW, FOLLOW, EMPTY_PATH = -100, 0x100, 0x400, 0x1000
NOREPLACE, EXCHANGE = 1, 2
OPENAT2, FCHMODAT2 = 437, 452


def c(name, *args):
    """Calls libc, which neither retries nor checks arguments as Python does."""
    result = getattr(libc, name)(*[os.fsencode(a) if isinstance(a, str) else a for a in args])
    if result < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def attempt(call):
    try:
        call()
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def put(path, text="new", flags=O_WRONLY | O_CREAT | O_TRUNC, mode=0o666):
    fd = c("open", path, flags, mode)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)


def held(path, flags=O_RDONLY):
    return c("open", path, flags, 0o666)


def by_proc(path, flags=O_PATH):
    return "/proc/self/fd/%d" % held(path, flags)


def in_threads(count, work):
    threads = [threading.Thread(target=work, args=(n,)) for n in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def describe(path, times=False):
    """Prints a tree. Without `times`, only the times that were set to a small number."""
    s = os.lstat(path)
    facts = [path, oct(s.st_mode), s.st_nlink, s.st_mtime_ns if times or s.st_mtime < 1e6 else ""]
    if stat.S_ISLNK(s.st_mode):
        facts.append(os.readlink(path))
    elif s.st_mode & 0o500 != 0o500 and not times:
        os.chmod(path, s.st_mode | 0o700)
    if stat.S_ISREG(s.st_mode):
        with open(path, "rb") as file:
            facts += [file.read(), sorted(os.listxattr(path))]
    print(ascii(facts))
    if stat.S_ISDIR(s.st_mode):
        for name in sorted(os.listdir(path)):
            describe(path + "/" + name, times)


def flags_of(path):
    """The inode flags, as FS_IOC_SETFLAGS takes them."""
    flags = bytearray(8)
    attempt(lambda: fcntl.ioctl(held(path), 0x80086601, flags))
    return flags
