import asyncio

import pytest
import torch
from support import BAD, GOOD

from leansieve.serve.batching import Batcher, Unavailable
from leansieve.serve.metrics import Metrics


def with_batcher(scorer, scenario):
    async def main():
        batcher = Batcher(scorer, 1000, Metrics())
        worker = asyncio.create_task(batcher.work())
        try:
            return await scenario(batcher)
        finally:
            worker.cancel()

    cores = torch.get_num_threads()
    try:
        return asyncio.run(main())
    finally:
        torch.set_num_threads(cores)


def test_a_failed_batch_fails_no_innocent_request(scorer, monkeypatch):
    predict, culprit, failed = scorer.predict, scorer.encoder.encode(BAD).ids.tolist(), []

    def runs_out_of_memory(inputs, owners=None):
        if len(inputs) > 2 or any(own.ids.tolist() == culprit for own in inputs):
            failed.append(len(inputs))
            raise MemoryError
        return predict(inputs, owners)

    expected = scorer.score([GOOD])[0].p_valid
    monkeypatch.setattr(scorer, "predict", runs_out_of_memory)
    requests = [[GOOD] * 4, [GOOD], [BAD], [GOOD]]
    many, first, bad, last = with_batcher(
        scorer, lambda own: asyncio.gather(*map(own.predict, requests), return_exceptions=True)
    )
    assert isinstance(bad, Unavailable) and max(failed) > 2
    assert [own.p_valid for own in many + first + last] == pytest.approx([expected] * 6, abs=1e-3)


def test_a_short_request_overtakes_a_long_one(scorer):
    async def scenario(batcher):
        texts = [f"def n := {number}\n{GOOD * 30}" for number in range(60)]
        long = asyncio.create_task(batcher.predict(texts))
        while not batcher._jobs:
            await asyncio.sleep(0.001)
        await batcher.predict([GOOD])
        waiting = len(batcher._jobs)
        await long
        return waiting

    assert with_batcher(scorer, scenario) > 30
