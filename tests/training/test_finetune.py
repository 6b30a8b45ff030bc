import numpy as np
import pytest
import torch
from support import read_rows, write_rows, write_text

from leansieve.dataset.tokens import examples_of
from leansieve.evaluation.metrics import auroc
from leansieve.model import hardware
from leansieve.model.packing import pack
from leansieve.recipes import load_recipe
from leansieve.recipes.schema import Training
from leansieve.training.bases import BaseModel, load_adapter
from leansieve.training.finetune import finetune
from leansieve.training.loss import summed_loss

CPU = torch.device("cpu")
LONGER = {"steps": 150, "save_steps": 150, "selections": 1}


def trained(work, recipe, rows):
    base = BaseModel(recipe)
    member = base.new_member("main", in_bf16=False)
    load_adapter(member, next(work.glob("ck/main-*/adapter")))
    return member, examples_of(rows, base.encoder, member.spec.classes)


@pytest.mark.slow
def test_fine_tuning_learns_and_not_only_in_its_heads(tiny_run, tmp_path):
    """A minute's training cannot generalise, but it must learn a few rows by heart."""
    rows = read_rows(tiny_run / "data" / "splits" / "train.jsonl")
    problems = list(dict.fromkeys(row["problem"] for row in rows if row["valid"]))[:4]
    rows = [row for row in rows if row["problem"] in problems]
    few, recipe = write_rows(tmp_path / "few.jsonl", rows), load_recipe(tiny_run / "tiny.toml")
    recipe = recipe.model_copy(update={"training": Training(**dict(recipe.training) | LONGER)})
    finetune(recipe, "main", few, few, tmp_path / "ck" / "main-0")
    member, examples = trained(tmp_path, recipe, rows)
    labels = np.array([example.valid for example in examples])
    batch = pack([example.encoded for example in examples], CPU)
    with torch.no_grad():
        tuned = auroc(labels, member.log_odds(member(batch)).numpy())
        with member.backbone.disable_adapter():
            member.backbone.apply(lambda layer: vars(layer).pop("forward", None))
            heads_alone = auroc(labels, member.log_odds(member(batch)).numpy())
    assert tuned > 0.9 and tuned > heads_alone + 0.1


def test_ordinary_attention_and_plain_peft_give_the_same_gradients(tiny_run, tmp_path):
    plain = write_text(
        tmp_path / "plain.toml",
        f"extends = '{tiny_run / 'tiny.toml'}'\n"
        "training = { packed_attention = false, fused_lora = false }",
    )
    gradients, rows = [], read_rows(tiny_run / "data" / "splits" / "train.jsonl")[:12]
    for recipe in map(load_recipe, (tiny_run / "tiny.toml", plain)):
        member, examples = trained(tiny_run, recipe, rows)
        logits = member(pack([example.encoded for example in examples], CPU))
        summed_loss(member, logits, examples, recipe.training).backward()
        gradients.append(
            torch.cat([p.grad.ravel() for p in member.parameters() if p.requires_grad])
        )
    assert member.backbone.config._attn_implementation == "sdpa"
    assert not any("forward" in vars(layer) for layer in member.backbone.modules())
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[0].norm()


def test_cudnn_attention_is_off():
    with hardware.steady_attention():
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.flash_sdp_enabled()


@pytest.mark.parametrize(("bf16_seconds", "chosen"), [(0.3, True), (1.2, False)])
def test_bf16_is_used_only_where_it_measures_faster(monkeypatch, bf16_seconds, chosen):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(hardware, "_seconds", {torch.float32: 1, torch.bfloat16: bf16_seconds}.get)
    assert hardware.has_fast_bf16.__wrapped__(CPU) is chosen
