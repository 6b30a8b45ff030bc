"""Estimates how long each stage will take, from a short trial on a few of the recipe's rows."""

import heapq
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from leansieve.dataset.labels import outcome_of
from leansieve.decontam.filtering import filter_rows
from leansieve.decontam.index import BenchmarkIndex
from leansieve.gen.battery import battery_attempts
from leansieve.gen.mutants.mutating import mutants_of
from leansieve.gen.provers.sampling import trial_samples
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.project import prepared_options
from leansieve.lean.verdict import Attempt
from leansieve.pipeline.checking import is_mutated
from leansieve.pipeline.data import battery_statements, benchmark_statements
from leansieve.pipeline.searching import statements_to_search
from leansieve.recipes import Recipe
from leansieve.recipes.schema import Source
from leansieve.records import Row
from leansieve.sources.catalog import CORPORA
from leansieve.sources.reading import source_rows
from leansieve.system import digest

_ROWS = 64
"""From each source."""


class Estimate(NamedTuple):
    stage: str
    seconds: float
    basis: str


def estimates(recipe: Recipe, seconds: float) -> Iterator[Estimate]:
    """Lean and training are tried for about `seconds` each, and a prover for one round of requests."""
    with tempfile.TemporaryDirectory() as folder:
        trial = _Trial(recipe, seconds, Path(folder))
        yield from trial.sources()
        yield from trial.provers()
        if trial.attempts:
            yield from trial.lean()
            yield trial.look_alikes()
            yield from trial.model()


def _total(rows: list[Row]) -> float:
    return float(sum(row["stands_for"] for row in rows))


def _few_rows(name: str, source: Source, seed: int) -> list[Row]:
    """A local file is counted. A corpus on the hub is too far away, and its first rows must do."""
    corpus = CORPORA.get(source.kind) if source.path is None else None
    if sizes := corpus and [size for size in (source.sample, source.limit, corpus.rows) if size]:
        first = source.model_copy(update={"limit": min(*sizes, _ROWS), "sample": None})
        weight = max(1, min(sizes) / _ROWS)
        return [row | {"stands_for": weight} for row in source_rows(name, first, seed, Counter())]
    count = 0

    def counted_key(row: Row) -> str:
        nonlocal count
        count += 1
        return digest(row["id"])

    rows = heapq.nsmallest(_ROWS, source_rows(name, source, seed, Counter()), key=counted_key)
    return [row | {"stands_for": count / len(rows)} for row in rows]


class _Trial:
    def __init__(self, recipe: Recipe, seconds: float, folder: Path) -> None:
        self._recipe, self._seconds, self._folder = recipe, seconds, folder
        self._statements: list[Row] = []
        self.attempts: list[Row] = []

    def sources(self) -> Iterator[Estimate]:
        recipe, given = self._recipe, list[Row]()
        for name, source in recipe.enabled_sources().items():
            if source.kind == "search":
                count = sum(1 for _ in statements_to_search(name, source, recipe.seed, Counter()))
                longest = count * recipe.search.seconds / recipe.lean.worker_count()
                basis = f"at most, for {count:,} searches; what they find is not counted below"
                yield Estimate(f"search {name}", longest, basis)
                continue
            for row in _few_rows(name, source, recipe.seed) if source.role != "reference" else ():
                (given if "lean" in row else self._statements).append(row)
        for row in given:
            self._add(row, is_mutated(row, recipe))
        for row in battery_statements(recipe, self._statements, given):
            scripted = battery_attempts(row, recipe.battery, recipe.seed)
            self.attempts += [attempt | {"stands_for": row["stands_for"]} for attempt in scripted]

    def _add(self, row: Row, is_parent: bool) -> None:
        # An edit stands in for each borrowed proof, as a trial has too few rows to borrow from.
        wanted = self._recipe.mutants
        settings = wanted.model_copy(update={"per_proof": wanted.per_proof + wanted.borrowed})
        mutants = mutants_of(row, settings, self._recipe.seed) if is_parent else ()
        self.attempts += [row, *(mutant | {"stands_for": row["stands_for"]} for mutant in mutants)]

    def provers(self) -> Iterator[Estimate]:
        available, seconds = _total(self._statements), self._recipe.screening.seconds
        if available and seconds and self._recipe.enabled_provers():
            longest = available * seconds / self._recipe.lean.worker_count()
            yield Estimate(
                "screen", longest, f"{available:,.0f} statements, if each takes all its time"
            )
        for name, prover in self._recipe.enabled_provers().items() if available else ():
            wanted = min(available, prover.statements or available) * prover.samples
            if prover.requests_per_day:
                daily = prover.requests_per_day * len(prover.models) * prover.samples_per_request
                basis = f"{wanted:,.0f} samples within the daily quota; not counted below"
                yield Estimate(f"generate {name}", wanted / daily * 86_400, basis)
                continue
            rows, replies, spent = trial_samples(name, prover, self._statements, self._folder)
            for row in rows:
                self._add(row | {"stands_for": wanted / replies}, self._recipe.mutants.of_samples)
            basis = f"{wanted:,.0f} samples, at the pace of {replies}"
            yield Estimate(f"generate {name}", wanted * spent / replies, basis)

    def lean(self) -> Iterator[Estimate]:
        rows = [row for row in self.attempts if outcome_of(row) is None]
        if not rows:
            return
        rng, options = random.Random(self._recipe.seed), prepared_options(self._recipe.lean)
        rows.sort(key=lambda row: rng.expovariate(row["stands_for"]))  # A weighted shuffle.
        times: list[float] = []
        with closing(open_pool(options)) as pool, ThreadPoolExecutor(pool.size) as threads:

            def check(row: Row) -> None:
                if sum(times) < self._seconds * pool.size:
                    times.append(pool.check(Attempt.of(row), options.timeout).seconds)

            list(threads.map(check, rows))
        mean, count = sum(times) / len(times), _total(rows)
        basis = (
            f"up to {count:,.0f} checks on {pool.size} workers; {len(times)} took {mean:.2f} s each"
        )
        yield Estimate("mutate and label", count * mean / pool.size, basis)

    def look_alikes(self) -> Estimate:
        index = BenchmarkIndex(benchmark_statements(self._recipe), self._recipe.decontam.threshold)
        placed = [(str(row["id"]), dict(row)) for row in self.attempts]
        started = time.perf_counter()
        filter_rows(lambda: iter(placed), index, self._folder / "kept", self._folder / "matches")
        each, count = (time.perf_counter() - started) / len(placed), _total(self.attempts)
        return Estimate("decontam", count * each, f"{count:,.0f} rows")

    def model(self) -> Iterator[Estimate]:
        from leansieve.training.pace import measure_pace

        recipe, training, shares = self._recipe, self._recipe.training, self._recipe.dataset
        pace = measure_pace(recipe, self.attempts, self._seconds)
        tested = _total(
            [row for row in self.attempts if recipe.source_of(row["id"]).role == "test"]
        )
        drawn = _total(self.attempts) - tested
        trained = drawn * (1 - shares.selection - shares.calibration - shares.test)
        if training.steps:
            seconds, work = training.steps * pace.per_step, f"{training.steps:,} steps"
        else:
            seconds = training.epochs * trained * pace.per_row_trained
            work = f"{training.epochs:g} epochs of {trained:,.0f} rows"
        seconds = min(seconds, 60 * (training.max_minutes or seconds))
        seconds += training.selections * drawn * shares.selection * pace.per_row_scored
        members = len(recipe.members)
        yield Estimate("train", members * seconds, f"{work} for each of {members}, on one device")
        scored = 2 * (drawn * shares.calibration + (tested or drawn * shares.test))
        seconds = members * scored * pace.per_row_scored
        yield Estimate("evaluate and ship", seconds, f"{scored:,.0f} predictions")
