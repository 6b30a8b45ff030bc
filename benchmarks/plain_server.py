"""The server that ours is measured against: transformers, with length-sorted padded batches.

It has our encoder and weights, and the precision that training uses on this machine.
"""

import asyncio
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import torch
import uvicorn
from fastapi import FastAPI
from transformers import AutoModelForSequenceClassification

from leansieve.model.encoding import Encoder
from leansieve.model.hardware import best_device, has_fast_bf16
from leansieve.serve.loading import read_config

BATCH = int(os.environ.get("BATCH", "8"))
folder, device = Path(sys.argv[1]), best_device()
config = read_config(folder)
member = folder / config.members[0].path
encoder = Encoder(member / "tokenizer.json", config.encoding)
dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
model = AutoModelForSequenceClassification.from_pretrained(member, dtype=dtype).to(device)
waiting = asyncio.Queue()


@torch.inference_mode()
def forward(inputs):
    rows = [torch.tensor(ids).long() for ids in inputs]
    padded = torch.nn.utils.rnn.pad_sequence(rows, True, model.config.pad_token_id).to(device)
    mask = (padded != model.config.pad_token_id).long()
    return model(padded, attention_mask=mask).logits.float().softmax(1)[:, 1].tolist()


async def work():
    while True:
        jobs = [await waiting.get()]
        jobs += [waiting.get_nowait() for _ in range(waiting.qsize())]
        jobs.sort(key=lambda job: len(job[0]))
        for start in range(0, len(jobs), BATCH):
            inputs, answers = zip(*jobs[start : start + BATCH], strict=True)
            for answer, chance in zip(
                answers, await asyncio.to_thread(forward, inputs), strict=True
            ):
                answer.set_result(chance)


@asynccontextmanager
async def lifespan(_):
    worker = asyncio.create_task(work())
    yield
    worker.cancel()


app = FastAPI(lifespan=lifespan)


@app.get("/health")
async def health():
    return {}


@app.post("/predict")
async def predict(body: dict):
    answer = asyncio.get_running_loop().create_future()
    waiting.put_nowait((encoder.encode(body["lean"]).ids, answer))
    return {"p_valid": await answer}


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning")
