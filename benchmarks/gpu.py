"""A Goedel recipe on a GPU, with random weights in the shape of its base model.

python benchmarks/gpu.py steps|ship RECIPE LABELLED TOKENIZER_FOLDER WORKDIR [--layers N]

`steps` compares packed attention and the fused LoRA with plain transformers and peft: their time,
memory and gradients. `ship` trains for a few steps, ships, and compares scores alone and batched.
Random weights cost what real ones do, but say nothing about what the model can learn.
"""

import argparse
import json
import time
from pathlib import Path

import torch
import transformers

import leansieve
from leansieve.dataset.tokens import examples_of
from leansieve.model.packing import pack
from leansieve.recipes import load_recipe
from leansieve.training.bases import BaseModel
from leansieve.training.examples import plan_packs
from leansieve.training.loss import summed_loss

_SHAPES = {
    "goedel-v2-8b": transformers.Qwen3Config(
        vocab_size=151_936, hidden_size=4096, intermediate_size=12_288, num_hidden_layers=36,
        num_attention_heads=32, num_key_value_heads=8, head_dim=128,
    ),
    "goedel-sft-7b": transformers.LlamaConfig(
        vocab_size=102_400, hidden_size=4096, intermediate_size=11_008, num_hidden_layers=30,
        num_attention_heads=32, max_position_embeddings=4096,
    ),
}  # fmt: skip
_PACKS = 6


def local_recipe(arguments):
    """The recipe, with a random base and the labelled rows in place of all that it downloads."""
    original, base = load_recipe(arguments.recipe), arguments.workdir.resolve() / "base"
    if not (base / "tokenizer.json").exists():
        with torch.device("cuda"):
            shape = _SHAPES[arguments.recipe.stem]
            model = transformers.AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16)
        model.save_pretrained(base)
        transformers.AutoTokenizer.from_pretrained(arguments.tokenizer).save_pretrained(base)
    tables = ("sources", original.sources), ("provers", original.provers)
    lines = [
        f"extends = {json.dumps(str(arguments.recipe.resolve()))}",
        f"base = {{ model = {json.dumps(str(base))}, layers = {arguments.layers} }}",
        *(f"{table}.{name}.enabled = false" for table, names in tables for name in names),
        *(f"decontam.against.{name}.enabled = false" for name in original.decontam.against),
        "decontam.require_minif2f = false",
        "battery.per_statement = 0",
        "mutants.per_proof = 0",
        "lexicon = { library_names = false, simulation = false }",  # They are read from Lean.
        'sources.rows.kind = "records"',
        f"sources.rows.path = {json.dumps(str(arguments.labelled.resolve()))}",
        "dataset = { selection = 0.1, calibration = 0.1, test = 0.1 }",
        "training = { steps = 6, selections = 2 }",
    ]
    (arguments.workdir / "recipe.toml").write_text("\n".join(lines), encoding="utf-8")
    return arguments.workdir / "recipe.toml"


def backward_passes(recipe, rows):
    """Seconds for each row, peak memory, and the gradient of the last pack."""
    base, name = BaseModel(recipe), next(iter(recipe.members))
    examples = examples_of(rows, base.encoder, base.member_config(name).classes)
    packs = plan_packs(examples, recipe)[: _PACKS + 1]
    member = base.new_member(name, in_bf16=True).cuda().train()
    trained = [weight for weight in member.parameters() if weight.requires_grad]
    torch.manual_seed(0)
    for weight in trained:  # Some start at zero, which would leave most gradients at zero.
        torch.nn.init.normal_(weight, std=0.01)
    torch.cuda.reset_peak_memory_stats()
    ends = []
    for batch in packs:
        member.zero_grad()
        logits = member(pack([example.encoded for example in batch], torch.device("cuda")))
        summed_loss(member, logits, batch, recipe.training).backward()
        torch.cuda.synchronize()
        ends.append(time.perf_counter())
    gradient = torch.cat([weight.grad.flatten().cpu() for weight in trained]).double()
    seconds = (ends[-1] - ends[0]) / sum(map(len, packs[1:]))
    return seconds, torch.cuda.max_memory_allocated(), gradient


def steps(path, rows):
    recipe, plain = load_recipe(path), None
    for packed, fused in ((False, False), (True, False), (True, True)):
        switches = {"packed_attention": packed, "fused_lora": fused}
        training = recipe.training.model_copy(update=switches)
        seconds, peak, gradient = backward_passes(
            recipe.model_copy(update={"training": training}), rows
        )
        plain = plain or (seconds, gradient)
        cosine = torch.cosine_similarity(gradient, plain[1], 0)
        print(
            f"{switches}: {1 / seconds:.1f} rows/s, {plain[0] / seconds:.2f}x plain, "
            f"peak {peak / 2**30:.1f} GB, gradient's cosine with plain {cosine:.4f}",
            flush=True,
        )


def ship(path, rows):
    scorer = leansieve.load_scorer(leansieve.run(path, path.parent))
    texts = [row["lean"] for row in rows]
    started = time.perf_counter()
    batched = scorer.score(texts)
    middle = time.perf_counter()
    alone = [scorer.score([text])[0] for text in texts[:100]]
    gap = max(abs(a.p_valid - b.p_valid) for a, b in zip(alone, batched, strict=False))
    print(
        f"{scorer.precision}: {len(texts) / (middle - started):.0f} rows/s batched, "
        f"{len(alone) / (time.perf_counter() - middle):.0f} alone; p_valid differs by {gap:.4f} "
        f"at most; peak {torch.cuda.max_memory_allocated() / 2**30:.1f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["steps", "ship"])
    for argument in ("recipe", "labelled", "tokenizer", "workdir"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--layers", type=int, default=99)
    given = parser.parse_args()
    job = steps if given.job == "steps" else ship
    job(local_recipe(given), list(leansieve.read_records(given.labelled)))
