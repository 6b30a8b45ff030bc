"""Confines its own process, and then becomes Lean. `confinement.py` runs this file as a script.

Landlock bounds the files. What it bounds of the network and of signals depends on the kernel's
version, and it never covers a file's mode or owner, so seccomp leaves only the system calls that
Lean needs.
"""

import errno
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_ALLOWED_CALLS = """
read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 fsync
fdatasync ftruncate fadvise64 stat lstat fstat newfstatat statx statfs fstatfs access faccessat
faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat
rename renameat renameat2 umask brk mmap munmap mremap mprotect madvise mincore msync membarrier
futex rseq set_robust_list set_tid_address arch_prctl sched_yield sched_getaffinity getcpu
rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall poll ppoll select pselect6
epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 clock_gettime clock_getres gettimeofday time
nanosleep clock_nanosleep getrandom getpid getppid gettid getuid geteuid getgid getegid getpgrp
getrlimit getrusage sysinfo uname vfork execve wait4 waitid exit exit_group
""".split()
_NEW_NAMESPACE_OR_PARENT = 0x7E02_8080
_FCNTL_LAST_PLAIN, _FCNTL_DUPLICATE = 4, 1030
"""The other commands lock files or send signals."""
_IOCTL_NON_BLOCKING, _IOCTL_CLOSE_ON_EXEC = 0x5421, 0x5451


def _bound_files(readable: Iterable[str], scratch: str) -> None:
    from landlockpy import AccessFS, Ruleset

    read = AccessFS.READ_FILE | AccessFS.EXECUTE
    write = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    manage = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
    with Ruleset() as rules:
        for path in readable:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                rules.allow_path(path, read | AccessFS.READ_DIR if Path(path).is_dir() else read)
        rules.allow_path(os.devnull, write)
        rules.allow_path(scratch, write | manage | AccessFS.READ_DIR)
        rules.restrict()


def _bound_system_calls() -> None:
    from seccompy import Action, CmpOp, Filter

    # With this error, the C library falls back on an older call.
    calls = Filter(Action.ERRNO | errno.ENOSYS)
    for name in _ALLOWED_CALLS:
        with suppress(ValueError):  # This architecture has no such call.
            calls.allow(name)
    # Before Linux 6.2, Landlock lets a file that is not opened for writing be truncated.
    for mode in (os.O_RDONLY, os.O_RDWR | os.O_WRONLY):
        flags = 2, CmpOp.MASKED_EQ, os.O_TRUNC | mode, os.O_TRUNC | os.O_RDWR | os.O_WRONLY
        calls.errno("openat", errno.EACCES, args=[flags])
    calls.allow("openat")
    calls.allow("clone", args=[(0, CmpOp.MASKED_EQ, 0, _NEW_NAMESPACE_OR_PARENT)])
    calls.allow("fcntl", args=[(1, CmpOp.LE, _FCNTL_LAST_PLAIN)])
    calls.allow("fcntl", args={1: _FCNTL_DUPLICATE})
    calls.allow("ioctl", args={1: _IOCTL_NON_BLOCKING})
    calls.allow("ioctl", args={1: _IOCTL_CLOSE_ON_EXEC})
    calls.allow("prlimit64", args={0: 0})
    calls.allow("tgkill", args={0: os.getpid()})
    calls.load()


if __name__ == "__main__":
    plan, command = json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]
    sys.path += plan["modules"]
    import seccompy

    seccompy.supported()  # Loads the C library while that can still be found.
    _bound_files(plan["readable"], plan["scratch"])
    _bound_system_calls()
    try:
        os.execve(command[0], command, plan["environment"])
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
