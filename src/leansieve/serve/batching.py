"""Gathers concurrent requests into forward passes, off the event loop."""

import asyncio
import heapq
import itertools
import logging
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import torch

from ..model.encoding import Encoded
from ..model.packing import branches
from ..model.scorer import Prediction, Scorer
from .metrics import Metrics

_MAX_LANES = 2
"""Forward passes at a time, on a CPU."""


def _use_cores(count: int) -> None:
    """For the calling thread."""
    torch.get_num_threads()  # A thread's first use of torch would otherwise undo the next line.
    torch.set_num_threads(count)


class Unavailable(Exception):
    """The request was fine, but cannot be answered now."""


@dataclass(order=True)
class _Job:
    due: float
    tokens: int = field(compare=False)
    """Not counting those that it shares with the job before it in its own request."""
    owner: int = field(compare=False)
    encoded: Encoded = field(compare=False)
    answer: "asyncio.Future[Prediction]" = field(compare=False)


class Batcher:
    """A text is due when its request would reach it with the model to itself. So a short request
    overtakes a long one, and a long one is overtaken only for a bounded time."""

    def __init__(self, scorer: Scorer, depth: int, metrics: Metrics) -> None:
        self._scorer, self._depth, self._metrics = scorer, depth, metrics
        self._jobs: list[_Job] = []
        self._accepted = 0
        self._owners = itertools.count()
        self._wake = asyncio.Event()
        self._seconds_per_token = 1e-3
        self._encoding = ThreadPoolExecutor(1, "encode")
        # Threads that share one pass wait for each other, so under load each lane keeps to its
        # own cores. A lone batch gets them all.
        cores = torch.get_num_threads()
        self._lanes = 1 if torch.cuda.is_available() else min(cores, _MAX_LANES)
        self._busy_lanes = 0
        self._alone = ThreadPoolExecutor(1, "forward", _use_cores, (cores,))
        self._shared = ThreadPoolExecutor(self._lanes, "lane", _use_cores, (cores // self._lanes,))
        metrics.queued.set_function(lambda: self._accepted)

    def require_room(self, texts: int) -> None:
        if self._accepted + texts > self._depth:
            raise Unavailable(f"the queue is full ({self._depth} texts)")

    def retry_after(self) -> int:
        backlog = sum(job.tokens for job in self._jobs) * self._seconds_per_token
        return min(60, max(1, math.ceil(backlog / 4)))

    async def predict(self, texts: Sequence[str]) -> list[Prediction]:
        self.require_room(len(texts))
        self._accepted += len(texts)
        loop, owner = asyncio.get_running_loop(), next(self._owners)
        answers: list[asyncio.Future[Prediction]] = [loop.create_future() for _ in texts]
        try:
            # One text at a time, so that other requests get their turns.
            encode = self._scorer.encoder.encode
            inputs = [await loop.run_in_executor(self._encoding, encode, text) for text in texts]
            due = time.monotonic()
            for index, shared in branches(inputs):
                tokens = len(inputs[index].ids) - shared
                due += tokens * self._seconds_per_token
                heapq.heappush(self._jobs, _Job(due, tokens, owner, inputs[index], answers[index]))
            self._wake.set()
            return list(await asyncio.gather(*answers))
        finally:
            self._accepted -= len(texts)
            if any(answer.cancelled() or not answer.done() for answer in answers):
                self._abandon(owner)

    def _abandon(self, owner: int) -> None:
        wanted = [job for job in self._jobs if job.owner != owner]
        self._metrics.abandoned.inc(len(self._jobs) - len(wanted))
        heapq.heapify(wanted)
        self._jobs = wanted

    async def work(self) -> None:
        """Runs until cancelled. No request waits for company: a batch is whatever has arrived."""
        try:
            await asyncio.gather(*(self._lane() for _ in range(self._lanes)))
        finally:
            for threads in (self._encoding, self._alone, self._shared):
                threads.shutdown(wait=False, cancel_futures=True)

    async def _lane(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._jobs:
                batch = self._next_batch()
                self._busy_lanes += 1
                await self._answer(batch)
                self._busy_lanes -= 1

    def _next_batch(self) -> list[_Job]:
        batch: list[_Job] = []
        tokens, owners = 0, set()
        while self._jobs:
            job = self._jobs[0]
            tokens += job.tokens if job.owner in owners else len(job.encoded.ids)
            if batch and tokens > self._scorer.batch_tokens:
                break
            owners.add(job.owner)
            batch.append(heapq.heappop(self._jobs))
        return batch

    async def _answer(self, batch: list[_Job]) -> None:
        """A failed batch is halved until the text that fails it stands alone."""
        failure = await self._try(batch)
        if failure and len(batch) > 1:
            await self._answer(batch[: len(batch) // 2])
            await self._answer(batch[len(batch) // 2 :])
        elif failure and not batch[0].answer.done():
            batch[0].answer.set_exception(Unavailable(f"the model failed on this text: {failure}"))

    async def _try(self, batch: list[_Job]) -> str | None:
        threads = self._alone if self._busy_lanes == 1 and not self._jobs else self._shared
        inputs, owners = [job.encoded for job in batch], [job.owner for job in batch]
        started = time.monotonic()
        try:
            predictions = await asyncio.get_running_loop().run_in_executor(
                threads, self._scorer.predict, inputs, owners
            )
        except Exception as error:
            # Only the name is kept: the traceback holds the tensors that ran out of memory.
            logging.getLogger("uvicorn.error").warning(
                "a batch of %d failed: %r", len(batch), error
            )
            self._metrics.failed_batches.inc()
            return type(error).__name__
        rate = (time.monotonic() - started) / max(1, sum(job.tokens for job in batch))
        self._seconds_per_token += 0.1 * (min(rate, 0.01) - self._seconds_per_token)
        self._metrics.batches.inc()
        self._metrics.texts.inc(len(batch))
        self._metrics.tokens.inc(sum(len(job.encoded.ids) for job in batch))
        for job, prediction in zip(batch, predictions, strict=True):
            if not job.answer.done():
                job.answer.set_result(prediction)
        return None
