"""Samples attempts from a prover, concurrently, keeping each reply as it arrives."""

import heapq
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Protocol

from leansieve.gen.attempts import attempt_row
from leansieve.gen.provers.prompts import Completion, Prompt, Refused, attempt_from, prompt_for
from leansieve.gen.provers.server import replicas, running
from leansieve.gen.provers.templates import with_template
from leansieve.model.config import file_digest
from leansieve.recipes.schema import Prover
from leansieve.records import Journal, Row, rows_in
from leansieve.system import LeansieveError, bar, digest
from leansieve.system.parallel import in_threads

_REFUSALS_IN_A_ROW = 20


class Sampler(Protocol):
    def complete(self, prompt: Prompt, count: int, seed: int) -> list[Completion]: ...

    def close(self) -> None: ...


def sampling_settings(prover: Prover) -> Any:
    """What decides the replies. More samples or statements only add to those already taken."""
    kept = {"revision", "prompt", "template", "temperature", "top_p", "max_tokens"}
    settings = prover.model_dump(include=kept)
    if prover.template_file and prover.template_file.is_file():
        settings["template"] = file_digest(prover.template_file)
    return settings, sorted(Path(model).name for model in prover.models)


def _at_a_time(prover: Prover) -> int:
    return prover.concurrency * replicas(prover) if prover.url else 1


def _key(statement: Row) -> str:
    return digest(statement)[:20]


def sample(
    name: str, prover: Prover, statements: Path, folder: Path, seed: int, dropped: Counter[str]
) -> Iterator[Row]:
    keys = (_key(row) for row in rows_in(statements))
    # By hash, so that a limit draws on every source.
    wanted = set(heapq.nsmallest(prover.statements, keys) if prover.statements else keys)
    job = digest(sampling_settings(prover), seed)
    journal = Journal(folder / f"{name}-{job[:10]}.journal", job)
    taken = Counter(entry["statement"] for entry in journal)
    if missing := sum(max(0, prover.samples - taken[key]) for key in wanted):
        prover = with_template(name, prover)
        rows = (row for row in rows_in(statements) if _key(row) in wanted)
        with _started(name, prover, folder) as sampler:
            _Sampling(name, prover, sampler, journal, taken, seed).run(rows, missing)
    for entry in journal:
        if entry["statement"] in wanted and entry["number"] < prover.samples:
            if "row" in entry:
                yield entry["row"]
            else:
                dropped[entry["dropped"]] += 1


def trial_samples(
    name: str, prover: Prover, statements: Sequence[Row], folder: Path
) -> tuple[list[Row], int, float]:
    """One round of requests: its attempts, its number of replies, and its seconds after start-up."""
    prover, count = with_template(name, prover), min(prover.samples, prover.samples_per_request)
    asked = list(islice(cycle(statements), _at_a_time(prover)))

    def replies_to(statement: Row) -> list[tuple[Row, Completion]]:
        try:
            replies = sampler.complete(prompt_for(statement, prover), count, 0)
        except Refused:
            return []
        return [(statement, reply) for reply in replies]

    with _started(name, prover, folder) as sampler, ThreadPoolExecutor(len(asked)) as threads:
        started = time.perf_counter()
        pairs = [pair for found in threads.map(replies_to, asked) for pair in found]
        seconds = time.perf_counter() - started
    if not pairs:
        raise LeansieveError(f"{name} refused every request of the trial")
    rows = [
        attempt_row(statement, f"@{name}-{number}", lean, reply.model)
        for number, (statement, reply) in enumerate(pairs)
        if (lean := attempt_from(statement, prover, reply)[0])
    ]
    return rows, len(pairs), seconds


@contextmanager
def _started(name: str, prover: Prover, folder: Path) -> Iterator[Sampler]:
    log, ledger = folder / f"{name}.log", folder / f"{name}-quota.json"
    with running(prover, log), closing(new_sampler(prover, ledger)) as sampler:
        yield sampler


def new_sampler(prover: Prover, ledger: Path) -> Sampler:
    if prover.url:
        from leansieve.gen.provers.endpoint import Endpoint

        return Endpoint(prover, ledger)
    from leansieve.gen.provers.local_model import LocalModel

    return LocalModel(prover)


@dataclass
class _Sampling:
    _name: str
    _prover: Prover
    _sampler: Sampler
    _journal: Journal
    _taken: Counter[str]
    _seed: int

    def run(self, statements: Iterator[Row], missing: int) -> None:
        self._lock, self._stopped, self._answered = threading.Lock(), threading.Event(), False
        self._refused: list[tuple[str, int, str]] = []
        workers = [self._sample] * _at_a_time(self._prover)
        with bar(self._name, missing, "sample") as self._bar:
            # After an error, the replies on their way are still paid for, and kept.
            list(in_threads(workers, statements, self._stopped))
        if self._refused and not (self._answered or self._taken):
            raise LeansieveError(f"every request was refused: {self._refused[-1][2]}")
        self._record_refusals()

    def _sample(self, statement: Row) -> None:
        prover, key = self._prover, _key(statement)
        number = self._taken[key]
        while number < prover.samples and not self._stopped.is_set():
            count = min(prover.samples_per_request, prover.samples - number)
            seed = int(digest(self._seed, key, number)[:8], 16)
            try:
                replies = self._sampler.complete(prompt_for(statement, prover), count, seed)
            except Refused as refusal:
                self._refuse(key, number, str(refusal))
                return
            self._answered = True
            self._record_refusals()
            for reply in replies:
                lean, reason = attempt_from(statement, prover, reply)
                result = {"dropped": reason} if lean is None else {
                    "row": attempt_row(statement, f"@{self._name}-{number}", lean, reply.model)
                }  # fmt: skip
                self._journal.append({"statement": key, "number": number, **result})
                self._bar.update()
                number += 1

    def _refuse(self, key: str, number: int, message: str) -> None:
        """Held back until a request succeeds: a wrong setting is no fault of the statements."""
        with self._lock:
            self._refused.append((key, number, message))
            if len(self._refused) >= _REFUSALS_IN_A_ROW:
                raise LeansieveError(
                    f"{_REFUSALS_IN_A_ROW} requests in a row were refused: {message}"
                )

    def _record_refusals(self) -> None:
        with self._lock:
            refused, self._refused = self._refused, []
        for key, first, _ in refused:
            for number in range(first, self._prover.samples):
                self._journal.append({"statement": key, "number": number, "dropped": "refused"})
                self._bar.update()
