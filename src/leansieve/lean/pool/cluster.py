"""A pool whose checkers are Ray actors. A lost node's attempts go to the other nodes."""

import logging
import queue
import threading
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from leansieve.lean.backends.choosing import (
    new_checker,
    prove_set_up,
    toolchain_for,
)
from leansieve.lean.backends.identity import Identity
from leansieve.lean.backends.tiers import with_working_backend
from leansieve.lean.options import LeanOptions
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.system import LeansieveError

_WAIT_SECONDS = 900
_LOSSES_FOR_ONE_ATTEMPT = 5


class _RemoteChecker:
    def start(self, options: LeanOptions) -> Identity:
        toolchain = toolchain_for(options)
        options = with_working_backend(options, toolchain)
        self._checker = new_checker(options, toolchain)
        return prove_set_up(self._checker, options, toolchain)

    def check(self, attempt: Attempt, timeout: float) -> Verdict:
        return self._checker.check(attempt, timeout)


class RayPool:
    def __init__(self, options: LeanOptions) -> None:
        self._connected_here = not ray.is_initialized()
        try:
            if self._connected_here:
                ray.init(options.ray, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise LeansieveError(f"{options.ray}: no Ray cluster answers ({error})") from None
        paths = {name: getattr(options, name) for name in ("project", "repl")}
        self._options = options.model_copy(
            update={name: path.resolve() for name, path in paths.items() if path}
        )
        self.size = options.workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.identity = Identity("")
        self._idle: queue.Queue[Any] = queue.Queue()
        self._actors: list[Any] = []
        self._failure: LeansieveError | None = None
        self._closed = False
        self._lock = threading.Lock()
        for _ in range(self.size):
            self._recruit()
        try:
            self._idle.put(self._take())
        except BaseException:
            self.close()
            raise

    def _recruit(self) -> None:
        """An actor gets work only once it runs, so none waits on a node that never comes."""
        if not self._closed:
            actor = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_RemoteChecker).remote()
            self._actors.append(actor)
            threading.Thread(target=self._admit, args=(actor,), daemon=True).start()

    def _admit(self, actor: Any) -> None:
        try:
            identity = ray.get(actor.start.remote(self._options))
        except RayTaskError as error:
            self._failure = LeansieveError(f"on a Ray node: {error.cause}")
        except RayError:
            self._recruit()
        else:
            with self._lock:
                self.identity = self.identity if self.identity.key else identity
            if identity.key != self.identity.key:
                self._failure = LeansieveError(
                    "the Ray nodes differ in their Lean or its libraries"
                )
            self._idle.put(actor)

    def _take(self) -> Any:
        for _ in range(_WAIT_SECONDS * 5):
            if self._failure or self._closed:
                raise self._failure or LeansieveError("the checks were stopped")
            try:
                return self._idle.get(timeout=0.2)
            except queue.Empty:
                continue
        raise LeansieveError(f"the Ray cluster had no free CPU for {_WAIT_SECONDS} s")

    def check(
        self, attempt: Attempt, timeout: float, abandoned: threading.Event | None = None
    ) -> Verdict:
        """A check that has begun on a node runs to its end, abandoned or not."""
        for _ in range(_LOSSES_FOR_ONE_ATTEMPT + self.size):
            actor = self._take()
            try:
                verdict: Verdict = ray.get(actor.check.remote(attempt, timeout))
            except RayTaskError as error:
                raise LeansieveError(f"on a Ray node: {error.cause}") from None
            except RayError:
                self._recruit()
            else:
                self._idle.put(actor)
                return verdict
        return Verdict("crash", "every Ray worker that took this attempt was lost")

    def close(self) -> None:
        self._closed = True
        for actor in self._actors:
            ray.kill(actor)
        if self._connected_here:
            ray.shutdown()
