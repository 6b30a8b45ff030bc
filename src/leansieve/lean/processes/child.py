"""A confined child process under a time limit and a memory cap, with a scratch folder and no secrets."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from leansieve.lean.processes.confinement import confined
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Verdict
from leansieve.system import LeansieveError

IMPORT_SECONDS = 600
_POLL_SECONDS = 0.02
_LONGEST_GAP_SECONDS = 0.25
_HELD_UP = (
    psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP, psutil.STATUS_STOPPED,
    psutil.STATUS_TRACING_STOP,
)  # fmt: skip
_MAX_LINE_BYTES = 16_000_000
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "SYSTEMROOT", "PATHEXT", "LD_LIBRARY_PATH")


class Stopped(Exception):
    """The process gave no answer, and has been killed."""

    def __init__(self, outcome: str, error: str) -> None:
        super().__init__(error)
        self.verdict = Verdict(outcome, error)


class LeanProcess:
    def __init__(
        self,
        command: Sequence[str | Path],
        variables: Mapping[str, str],
        readable: Iterable[Path],
        memory_mb: int,
        files: Mapping[str, str] | None = None,
    ) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="leansieve-"))
        self._memory_mb = memory_mb
        for name, text in (files or {}).items():
            (self.scratch / name).write_bytes(text.encode("utf-8"))
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        environment |= dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), str(self.scratch))
        arguments, given = confined(
            [str(part) for part in command], environment | dict(variables), readable, self.scratch
        )
        try:
            self._process = psutil.Popen(
                arguments,
                cwd=self.scratch,
                env=given,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=os.name == "posix",
            )
        except OSError as error:
            shutil.rmtree(self.scratch, ignore_errors=True)
            raise LeansieveError(f"cannot run {command[0]}: {error.strerror}") from None
        self.closed = False
        self._last_output = b""
        self.indexed: set[str] = set()
        """The searches of the library that have built their index in this process."""
        self.has_children = True
        """False for a process that runs no file's own code, which saves looking for them."""
        self._children: list[psutil.Process] = []
        self._children_listed = time.monotonic()
        # Bounded, so that a file that prints without end fills the pipe and not our memory.
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=16)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with self._process.stdout as output:
            line = b"start"
            while line and not self.closed:
                line = output.readline(_MAX_LINE_BYTES)
                while not self.closed:
                    with suppress(queue.Full):
                        self._lines.put(line, timeout=0.2)
                        break

    def send(self, text: str) -> None:
        # A dead process shows when its answer is read.
        with suppress(OSError, ValueError):
            self._process.stdin.write(text.encode("utf-8"))
            self._process.stdin.flush()

    def read_until(self, is_last: Callable[[bytes], bool], limit: TimeLimit) -> bytes | None:
        """Feeds each output line, then b"" at the end, to `is_last`. None: time ran out."""
        self._charged_until, self._cpu_seconds = time.monotonic(), self._cpu_used()
        try:
            while limit.left > 0:
                if self.closed:
                    raise Stopped("crash", "Lean was stopped")
                with suppress(queue.Empty):
                    line = self._lines.get(timeout=min(_POLL_SECONDS, limit.left))
                    if is_last(line):
                        return line
                    if not line:
                        raise self._died()
                    self._last_output = (self._last_output + line)[-500:]
                if time.monotonic() - self._charged_until >= min(_POLL_SECONDS, limit.left):
                    self._charge(limit)
                    if self.memory_mb() > self._memory_mb:
                        self.close()
                        raise Stopped("memory", f"used more than {self._memory_mb} MB")
            return None
        finally:
            self._charge(limit)

    def _charge(self, limit: TimeLimit) -> None:
        now, cpu_seconds = time.monotonic(), max(self._cpu_used(), self._cpu_seconds)
        passed, worked = now - self._charged_until, cpu_seconds - self._cpu_seconds
        # After a long gap between two looks, we were paused ourselves and cannot tell.
        slept = worked < passed / 2 and passed < _LONGEST_GAP_SECONDS and self._is_asleep()
        limit.elapsed += passed
        limit.granted += passed if slept else worked
        self._charged_until, self._cpu_seconds = now, cpu_seconds

    def _cpu_used(self) -> float:
        total = 0.0
        for process in (self._process, *self._children):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total

    def _is_asleep(self) -> bool:
        """As opposed to waiting for a core or the disk, or stopped."""
        for process in (self._process, *self._children):
            with suppress(psutil.Error):
                # Only Linux tells each thread's state.
                threads = [psutil.Process(t.id) for t in process.threads()] if psutil.LINUX else []
                if any(thread.status() in _HELD_UP for thread in threads or [process]):
                    return False
        return True

    def timed_out(self, limit: TimeLimit) -> Stopped:
        self.close()
        return Stopped("timeout", f"no answer within {limit.seconds:g} s")

    def exit_status(self) -> int | None:
        with suppress(psutil.TimeoutExpired):
            return self._process.wait(2)
        return None

    def _died(self) -> Stopped:
        status = self.exit_status()
        self.close()
        output = self._last_output.decode("utf-8", "replace").strip()
        outcome = "memory" if "out of memory" in output or "bad_alloc" in output else "crash"
        return Stopped(outcome, f"Lean ended with status {status}. {output}".strip())

    def is_alive(self) -> bool:
        return not self.closed and self._process.poll() is None

    def memory_mb(self) -> float:
        total = 0
        with suppress(psutil.Error):
            # Listing children reads every process of the machine, so it is done less often.
            if self.has_children and time.monotonic() - self._children_listed > 0.5:
                self._children_listed = time.monotonic()
                self._children = self._process.children(recursive=True)
        for process in (self._process, *self._children):
            with suppress(psutil.Error):
                memory = process.memory_info()
                # Mathlib's mapped files are gigabytes that all workers share.
                total += getattr(memory, "private", memory.rss - getattr(memory, "shared", 0))
        return total / 2**20

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        family = [self._process, *self._children]
        with suppress(psutil.Error):
            family += self._process.children(recursive=True)
        if sys.platform != "win32":
            with suppress(OSError):  # Also reaches children whose parent has already ended.
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self.exit_status()
        with suppress(OSError):
            self._process.stdin.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


class Processes:
    """The processes of one checker, so that another thread can end them all."""

    def __init__(
        self, variables: Mapping[str, str], readable: Sequence[Path], memory_mb: int
    ) -> None:
        self._variables, self._readable, self._memory_mb = variables, readable, memory_mb
        self._started: list[LeanProcess] = []
        self._lock = threading.Lock()
        self._closed = False

    def start(
        self,
        command: Sequence[str | Path],
        files: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> LeanProcess:
        with self._lock:
            if self._closed:
                raise Stopped("crash", "Lean was stopped")
            variables = {**self._variables, **(variables or {})}
            process = LeanProcess(command, variables, self._readable, self._memory_mb, files)
            self._started = [other for other in self._started if not other.closed] + [process]
            return process

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._started:
                process.close()
