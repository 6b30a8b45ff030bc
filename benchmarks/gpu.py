"""Tries a Goedel recipe's training, merging and serving on this machine's GPU.

python benchmarks/gpu.py [RECIPE] [--layers N] [--width N]

It needs no download and no Lean, and prints each result as it comes. The weights are random, in the
shape of the recipe's base, and so are the labels. That shows faults and costs, but not what is learned.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import tokenizers
import torch
import transformers

import leansieve
from leansieve.dataset.tokens import examples_of
from leansieve.model.hardware import best_device
from leansieve.model.packing import pack
from leansieve.recipes import load_recipe
from leansieve.records import write_records
from leansieve.training.bases import BaseModel
from leansieve.training.examples import plan_packs
from leansieve.training.finetune import trains_in_bf16
from leansieve.training.loss import summed_loss

RECIPES = Path(__file__).parents[1] / "training" / "recipes"
SHAPES = {
    "goedel-v2-8b": (transformers.Qwen3Config, 3, 4),
    "goedel-sft-7b": (transformers.LlamaConfig, 11_008 / 4096, 1),
}
"""Each base's family, its MLP's width over its own, and how many heads share their keys."""
CLIENTS, PACKS, PROBLEMS = 64, 3, 80


def attempts():
    """Four on each problem, of up to about 1,500 tokens."""
    rng = random.Random(0)
    for number in range(4 * PROBLEMS):
        claim = f"theorem t (x : ℝ) (h : x = {number // 4}) : x < {number // 4 + 1} := by\n"
        steps = (
            f"  have : x < {rng.randrange(999)} := by linarith\n"
            for _ in range(int(rng.triangular(1, 120, 1)))
        )
        yield {
            "id": number,
            "problem": number // 4,
            "lean": claim + "".join(steps),
            "valid": number % 2 == 0,
        }


def write_base(name, folder, layers, width):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    texts = [" yes no"] * 9 + [row["lean"] for row in attempts()][:8]
    tokenizer.train_from_iterator(texts, 400, special_tokens=["<eos>"], show_progress=False)
    family, widening, sharing = SHAPES[name]
    config = family(
        vocab_size=512, hidden_size=width, intermediate_size=int(width * widening),
        num_hidden_layers=layers, num_attention_heads=32, num_key_value_heads=32 // sharing,
        head_dim=width // 32, max_position_embeddings=4096,
    )  # fmt: skip
    with best_device():
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"eos_token": "<eos>"}', encoding="utf-8")


def local_recipe(name, folder, layers, width):
    """The recipe, with a random base and local rows in place of all that it downloads."""
    path = RECIPES / f"{name}.toml"
    original = load_recipe(path)
    write_base(name, folder / "base", layers, width)
    write_records(folder / "rows.jsonl", attempts())
    tables = {"sources": original.sources, "provers": original.provers}
    tables["decontam.against"] = original.decontam.against
    lines = [
        f"extends = {json.dumps(str(path.resolve()))}",
        'base.model = "./base"',
        *(f"{table}.{entry}.enabled = false" for table in tables for entry in tables[table]),
        "decontam.require_minif2f = false",
        "battery.per_statement = 0",
        "mutants = { per_proof = 0, fragments = 0 }",
        'sources.rows = { kind = "records", path = "rows.jsonl" }',
        "dataset = { selection = 0.1, calibration = 0.1, test = 0.1 }",
        "training = { steps = 4, packs_per_step = 2, selections = 1 }",
    ]
    (folder / "recipe.toml").write_text("\n".join(lines), encoding="utf-8")
    return folder / "recipe.toml"


def backward_passes(recipe):
    """Seconds for each row, and the gradient of the last pack."""
    base, name, device = BaseModel(recipe), next(iter(recipe.members)), best_device()
    examples = examples_of(attempts(), base.encoder, base.member_config(name).classes)
    packs = plan_packs(examples, recipe)[: PACKS + 1]
    member = base.new_member(name, trains_in_bf16(recipe)).to(device).train()
    trained = [weight for weight in member.parameters() if weight.requires_grad]
    torch.manual_seed(0)
    for weight in trained:  # Some start at zero, which would leave most gradients at zero.
        torch.nn.init.normal_(weight, std=0.01)
    ends = []
    for batch in packs:
        member.zero_grad()
        logits = member(pack([example.encoded for example in batch], device))
        summed_loss(member, logits, batch, recipe.training).backward()
        trained[0].grad.sum().item()  # Waits for the GPU.
        ends.append(time.perf_counter())
    gradient = torch.cat([weight.grad.flatten().cpu() for weight in trained]).double()
    return (ends[-1] - ends[0]) / sum(map(len, packs[1:])), gradient


def training(recipe):
    """Packed attention and the fused LoRA, against plain transformers and peft."""
    plain = None
    for packed, fused in ((False, False), (True, False), (True, True)):
        switches = {"packed_attention": packed, "fused_lora": fused}
        settings = recipe.training.model_copy(update=switches)
        seconds, gradient = backward_passes(recipe.model_copy(update={"training": settings}))
        plain = plain or (seconds, gradient)
        cosine = torch.cosine_similarity(gradient, plain[1], 0)
        yield (
            f"{switches}: {1 / seconds:.1f} rows/s, {plain[0] / seconds:.2f}x plain, "
            f"gradient's cosine with plain {cosine:.4f}{peak_memory()}"
        )


def peak_memory():
    if not torch.cuda.is_available():
        return ""
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return f", peak {peak / 2**30:.1f} GB"


def serving(folder):
    texts, started = [row["lean"] for row in attempts()], time.perf_counter()
    command = [sys.executable, folder / "server.py", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            said = ""
            while not (address := re.search(r"on (http://\S+)", said)):
                said += server.stderr.readline() or sys.exit(said)
            yield f"the server answers after {time.perf_counter() - started:.0f} s"
            with httpx.Client(base_url=address[1], timeout=300, trust_env=False) as http:

                def score(text):
                    return (
                        http.post("/predict", json={"lean": text})
                        .raise_for_status()
                        .json()["p_valid"]
                    )

                alone, started = list(map(score, texts[:16])), time.perf_counter()
                with ThreadPoolExecutor(CLIENTS) as clients:
                    together = list(clients.map(score, texts))
            gap = max(abs(a - b) for a, b in zip(alone, together, strict=False))
            yield (
                f"{len(texts) / (time.perf_counter() - started):.1f} files/s at {CLIENTS} clients; "
                f"p_valid differs from that of a lone request by {gap:.4f} at most"
            )
        finally:
            server.kill()


def results(arguments, folder):
    path = local_recipe(arguments.recipe, folder, arguments.layers, arguments.width)
    yield f"made {arguments.layers} layers of width {arguments.width} on {best_device()}"
    yield from training(load_recipe(path))
    shipped = leansieve.run(path, folder)
    card = json.loads((shipped / "model_card.json").read_bytes())
    yield f"trained and merged; parity {card['parity']}{peak_memory()}"
    yield from serving(shipped)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", choices=SHAPES, default="goedel-v2-8b")
    parser.add_argument("--layers", type=int, default=6, help="the bases have 36 and 30")
    parser.add_argument("--width", type=int, default=4096)
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        for result in results(parser.parse_args(), Path(scratch)):
            print(f"[{time.perf_counter() - began:4.0f} s] {result}", flush=True)
