"""Both Goedel recipes on torch's `meta` device, which takes the code paths that CUDA takes."""

import runpy
from contextlib import nullcontext

import pytest
import torch
from fastapi.testclient import TestClient
from support import BAD, GOOD, ROOT
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from leansieve.dataset.tokens import examples_of
from leansieve.model.ensemble import Ensemble
from leansieve.model.packing import pack
from leansieve.recipes import load_recipe
from leansieve.serve.app import create_app
from leansieve.training.assessment import inference_config
from leansieve.training.bases import BaseModel, round_to_bf16
from leansieve.training.loss import summed_loss
from leansieve.training.optimizer import new_optimizer

META, CPU = torch.device("meta"), torch.device("cpu")
LONG = GOOD + "  skip\n" * 300
ROWS = [
    {"id": n, "problem": "p", "lean": lean, "valid": lean == GOOD}
    for n, lean in enumerate([GOOD, BAD, LONG])
]


class LikeCuda(TorchDispatchMode):
    """Refuses to mix devices. `meta` holds no values, so what is copied back from it is zero."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, aten = kwargs or {}, torch.ops.aten
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        is_copy = operation in (aten._to_copy.default, aten.to.dtype_layout)
        if is_copy and kwargs.get("device") == CPU and args[0].is_meta:
            return torch.zeros(args[0].shape, dtype=kwargs.get("dtype") or args[0].dtype)
        is_read = operation in (
            aten._local_scalar_dense.default,
            aten.item.default,
            aten.is_nonzero.default,
        )
        if is_read and args[0].is_meta:
            return torch.zeros((), dtype=args[0].dtype).item()
        assert len({tensor.device for tensor in tensors if tensor.dim()}) < 2, operation
        return operation(*args, **kwargs)


def tiny(name, folder, **training):
    gpu = runpy.run_path(ROOT / "benchmarks" / "gpu.py")
    recipe = load_recipe(gpu["local_recipe"](name, folder, layers=1, width=64))
    return recipe.model_copy(update={"training": recipe.training.model_copy(update=training)})


def backward(recipe, name, device):
    base = BaseModel(recipe)
    member = base.new_member(name, in_bf16=False).to(device).train()
    examples = examples_of(ROWS, base.encoder, member.spec.classes)
    packed = pack([example.encoded for example in examples], device)
    return member, packed, summed_loss(member, member(packed), examples, recipe.training)


@pytest.mark.parametrize("packed_attention", [True, False])
@pytest.mark.parametrize("name", ["goedel-v2-8b", "goedel-sft-7b"])
def test_a_training_step_and_a_request(name, packed_attention, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # It refuses `meta`.
    recipe, members = tiny(name, tmp_path, packed_attention=packed_attention), []
    for member_name in recipe.members:
        with LikeCuda():
            member, _, loss = backward(recipe, member_name, META)
            loss.backward()
            optimizer = new_optimizer(member, recipe.training)
            for group in optimizer.param_groups:
                group["fused"] = False  # That kernel does not exist for `meta`.
            optimizer.step()
        assert all(w.grad.is_meta for w in member.parameters() if w.requires_grad)
        members.append(member.eval())
    base = BaseModel(recipe)
    assert any(block.hidden is None for block in pack([base.encoder.encode(LONG)], META).blocks)
    scorer = Ensemble(inference_config(recipe, base), base.encoder, members)
    monkeypatch.setattr(scorer, "estimates", like_cuda(scorer.estimates))
    with TestClient(create_app(scorer, {})) as client:
        for row in ROWS:
            assert client.post("/check", json={"lean": row["lean"]}).status_code == 200


def like_cuda(function):
    def run(*arguments):
        with LikeCuda():
            return function(*arguments)

    return run


def test_a_tensor_left_on_the_cpu_is_noticed():
    with LikeCuda(), pytest.raises(AssertionError):
        torch.ones(2, 2, device=META).index_select(0, torch.tensor([0]))


def test_checkpointing_recomputes_with_the_forward_passs_kernel(tmp_path):
    recipe = tiny("goedel-v2-8b", tmp_path, packed_attention=False)
    member, _, loss = backward(recipe, "binary", CPU)
    with sdpa_kernel(SDPBackend.MATH):
        loss.backward()
    assert member.head.weight.grad.any()


def test_rounding_to_bf16_keeps_a_small_update_and_exact_weights():
    layer = torch.nn.Linear(300, 300)
    torch.nn.init.constant_(layer.weight, 1.001)
    torch.nn.init.constant_(layer.bias, -1.5)
    round_to_bf16(layer)
    assert layer.weight.double().mean().item() == pytest.approx(1.001, abs=5e-5)
    assert (layer.bias == -1.5).all()
