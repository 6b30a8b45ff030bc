"""Samples attempts from a prover, concurrently, keeping each reply as it arrives."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Protocol, cast

from leansieve.gen.attempts import attempt_row
from leansieve.gen.provers.prompts import Completion, Prompt, Refused, attempt_from, prompt_for
from leansieve.gen.provers.server import replicas, running
from leansieve.gen.provers.templates import with_template
from leansieve.model.config import file_digest
from leansieve.recipes.schema import Prover
from leansieve.records import Journal, Json, Row
from leansieve.system import LeansieveError, bar, digest
from leansieve.system.on_disk import DiskList
from leansieve.system.parallel import chunks, in_threads

_REFUSALS_IN_A_ROW = 20

Review = Callable[[list[Row]], list[Prompt | None]]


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


def key_of(statement: Row) -> str:
    return digest(statement)[:20]


class Sampling:
    """One prover's replies. Each goes into a journal in `folder` as it arrives, and is drawn once."""

    def __init__(self, name: str, prover: Prover, folder: Path, seed: int) -> None:
        self._name, self._prover, self._folder, self._seed = name, prover, folder, seed
        job = digest(sampling_settings(prover), seed)
        self._journal = Journal(folder / f"{name}-{job[:10]}.journal", job)
        self._entries = DiskList(self._journal)
        self._places: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
        """For each statement, where the entry of each of its samples and rounds is."""
        for place, entry in enumerate(self._entries):
            self._places[entry["statement"]][entry["number"], entry.get("round", 0)] = place
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._answered = bool(self._places)
        self._refused: list[Json] = []

    def rows(self, statement: Row, corrections: int = 0) -> Iterator[Row]:
        """An attempt for every reply so far. One that holds no proof has an empty `lean`."""
        for number, round_ in sorted(self._places.get(key_of(statement), ())):
            if number < self._prover.samples and round_ <= corrections:
                yield self._row(statement, number, round_)

    def _row(self, statement: Row, number: int, round_: int) -> Row:
        with self._lock:
            entry = self._entries[self._places[key_of(statement)][number, round_]]
        first = f"@{self._name}-{number}"
        suffix = f"{first}.{round_}" if round_ else first
        blank = attempt_row(statement, suffix, "", Path(self._prover.models[0]).name)
        reason = {"no_proof": entry["dropped"]} if "dropped" in entry else {}
        kept = entry.get("row", {}) | entry.get("more", {}) | reason
        return cast(Row, {**blank, **kept, "sample": number, "round": round_})

    def run(self, statements: Iterable[Row], review: Review | None = None) -> None:
        """Draws what is missing, going through `statements` twice.

        `review` gets each attempt, and may give a prompt that asks for its correction.
        """
        samples = self._prover.samples
        taken = (self._places.get(key_of(row), {}) for row in statements)
        missing = sum((number, 0) not in places for places in taken for number in range(samples))
        if not (missing or review):
            return
        self._prover = with_template(self._name, self._prover)
        self._room = threading.Semaphore(at_a_time := _at_a_time(self._prover))
        batches = list(chunks(range(samples), self._prover.samples_per_request))
        work = ((statement, batch) for statement in statements for batch in batches)
        # A thread that waits for Lean leaves its place at the prover to another.
        workers = [partial(self._draw, review)] * at_a_time * (2 if review else 1)
        with (
            _started(self._name, self._prover, self._folder) as self._sampler,
            bar(self._name, missing, "sample") as self._bar,
        ):
            # After an error, the replies on their way are still paid for, and kept.
            list(in_threads(workers, work, self._stopped))
        if self._refused and not self._answered:
            raise LeansieveError(f"every request was refused: {self._refused[-1]['message']}")
        self._keep(self._refused)

    def _draw(self, review: Review | None, work: tuple[Row, list[int]]) -> None:
        statement, numbers = work
        self._ask(statement, prompt_for(statement, self._prover), numbers, 0)
        round_, places = 0, self._places[key_of(statement)]
        while review and (numbers := [n for n in numbers if (n, round_) in places]):
            prompts = review([self._row(statement, number, round_) for number in numbers])
            asked = {n: prompt for n, prompt in zip(numbers, prompts, strict=True) if prompt}
            numbers, round_ = list(asked), round_ + 1
            for number, prompt in asked.items():
                self._ask(statement, prompt, [number], round_)

    def _ask(self, statement: Row, prompt: Prompt, numbers: list[int], round_: int) -> None:
        key = key_of(statement)
        numbers = [number for number in numbers if (number, round_) not in self._places[key]]
        while numbers and not self._stopped.is_set():
            seed = int(digest(self._seed, key, numbers[0], *[round_] * bool(round_))[:8], 16)
            entries: list[Json] = [
                {"statement": key, "number": n, "round": round_} for n in numbers
            ]
            try:
                with self._room:
                    replies = self._sampler.complete(prompt, len(numbers), seed)
            except Refused as refusal:
                more = {"dropped": "refused", "more": {"prompt": prompt, "reply": ""}}
                self._refuse([entry | more for entry in entries], str(refusal))
                return
            for entry, reply in zip(entries, replies, strict=False):
                lean, reason = attempt_from(statement, self._prover, reply)
                entry["more"] = {
                    "lean": lean,
                    "prover": reply.model,
                    "prompt": prompt,
                    "reply": reply.text,
                }
                entry.update({"dropped": reason} if reason else {})
            with self._lock:
                self._answered, refused, self._refused = True, self._refused, []
            self._keep([*refused, *entries[: len(replies)]])
            numbers = numbers[len(replies) :]

    def _keep(self, entries: list[Json]) -> None:
        with self._lock:
            self._journal.append(*entries)
            for entry in entries:
                self._places[entry["statement"]][entry["number"], entry["round"]] = len(
                    self._entries
                )
                self._entries.append(entry)
                self._bar.update(entry["round"] == 0)

    def _refuse(self, entries: list[Json], message: str) -> None:
        """Held back until a request succeeds: a wrong setting is no fault of the statements."""
        if entries[0]["round"]:  # The chat has outgrown the prover's context, and ends here.
            return
        with self._lock:
            self._refused += [entry | {"message": message} for entry in entries]
            if len({entry["statement"] for entry in self._refused}) >= _REFUSALS_IN_A_ROW:
                raise LeansieveError(
                    f"{_REFUSALS_IN_A_ROW} statements in a row were refused: {message}"
                )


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
