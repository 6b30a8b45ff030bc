"""LoRA fine-tuning of one member, resumable and the same on one process or many."""

import shutil
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from accelerate.utils import broadcast

from leansieve.dataset.tokens import Example, examples_of, stored_examples
from leansieve.model.config import InferenceConfig
from leansieve.model.ensemble import Ensemble
from leansieve.model.hardware import best_device, has_fast_bf16
from leansieve.model.member import Member, quiet_transformers
from leansieve.model.packing import pack
from leansieve.recipes import Recipe
from leansieve.recipes.schema import Training
from leansieve.records import read_records
from leansieve.system import LeansieveError, atomic_folder, bar, note, read_json, write_json
from leansieve.system.progress import stage_log
from leansieve.training.bases import BaseModel, save_adapter
from leansieve.training.checkpoints import Position, resume, save_checkpoint
from leansieve.training.examples import plan_packs, weigh
from leansieve.training.loss import summed_loss
from leansieve.training.optimizer import new_optimizer
from leansieve.training.selection import SelectionFigures, selection_figures

ADAPTER = "adapter"
"""The folder, under a member's, of the weights that did best on the selection split."""
SELECTION_FILE = "selection.json"


def trains_in_bf16(recipe: Recipe) -> bool:
    precision = recipe.training.precision
    return precision == "bf16" or (precision == "auto" and has_fast_bf16(best_device()))


@quiet_transformers()
def finetune(recipe: Recipe, name: str, train: Path, selection: Path, folder: Path) -> None:
    base, training = BaseModel(recipe), recipe.training
    accelerator, classes = _accelerator(recipe, folder), base.member_config(name).classes
    examples = stored_examples(train, base.encoder, classes, folder / "tokens")
    weigh(examples, recipe)
    packs = plan_packs(examples, recipe)
    held_back = examples_of(read_records(selection), base.encoder, classes)
    steps, per_pack = len(packs) // training.packs_per_step, sum(map(len, packs)) / len(packs)
    member = base.new_member(name, trains_in_bf16(recipe)).to(accelerator.device)
    config = InferenceConfig(name=name, encoding=recipe.encoding, members=(member.spec,))
    optimizer = new_optimizer(member, training)
    rates = [group["lr"] for group in optimizer.param_groups]
    position = resume(folder, member, optimizer)
    model, is_writer = accelerator.prepare(member), accelerator.is_main_process

    def learn_from(batch: Sequence[list[Example]]) -> float:
        total = 0.0
        for number, examples in enumerate(batch, 1):
            with nullcontext() if number == len(batch) else accelerator.no_sync(model):
                logits = model.train()(pack([e.encoded for e in examples], accelerator.device))
                loss = summed_loss(member, logits, examples, training) / per_pack / len(batch)
                accelerator.backward(loss)
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(member.parameters(), 1.0)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * _rate_factor(position.progress, training.warmup)
        optimizer.step()
        optimizer.zero_grad()
        return total

    with bar(f"train {name}", steps, "step", initial=position.step, disable=not is_writer) as shown:
        while (before := position.progress) < 1:
            began, first = time.monotonic(), position.step * training.packs_per_step
            batch = packs[first : first + training.packs_per_step]
            loss = learn_from(batch[accelerator.process_index :: accelerator.num_processes])
            # One clock for all processes, so that they stop at the same step.
            seconds = broadcast(torch.tensor(time.monotonic() - began, device=accelerator.device))
            _advance(position, float(seconds), steps, training)
            accelerator.log({"train/loss": loss}, position.step)
            if is_writer:
                stage_log.info(
                    "%s, step %d of %d: loss %.4f", folder.name, position.step, steps, loss
                )
            shown.set_postfix(loss=f"{loss:.3f}", refresh=False)
            shown.update()
            if int(position.progress * training.selections) > int(before * training.selections):
                figures = selection_figures(
                    Ensemble(config, base.encoder, [member.eval()]), held_back
                )
                if is_writer:
                    _keep_if_best(member, figures, position.step, folder / ADAPTER)
            if is_writer and (position.progress >= 1 or position.step % training.save_steps == 0):
                save_checkpoint(folder, member, optimizer, position)
    if position.step < steps and is_writer:
        note(f"training.max_minutes ended it at step {position.step} of {steps}")
    for tracker in accelerator.trackers:
        tracker.finish()
    accelerator.wait_for_everyone()
    shutil.rmtree(folder / "tokens", ignore_errors=True)


def _accelerator(recipe: Recipe, folder: Path) -> Accelerator:
    training = recipe.training
    if missing := set(training.report_to) - set(map(str, get_available_trackers())):
        note(f"Warning: training.report_to: {', '.join(missing)} is unknown or not installed")
    accelerator = Accelerator(
        cpu=best_device().type == "cpu",
        mixed_precision="no",
        log_with=list(set(training.report_to) - missing) or None,
        project_dir=folder,
    )
    if training.packs_per_step % accelerator.num_processes:
        raise LeansieveError(
            f"training.packs_per_step ({training.packs_per_step}) must be a multiple of the "
            f"number of processes ({accelerator.num_processes})"
        )
    accelerator.init_trackers(f"{recipe.name}-{folder.name}")
    return accelerator


def _rate_factor(progress: float, warmup: float) -> float:
    if progress < warmup:
        return max(progress / warmup, 0.05)
    return max(0.0, (1 - progress) / max(1 - warmup, 1e-9))


def _advance(position: Position, seconds: float, steps: int, training: Training) -> None:
    position.step += 1
    position.seconds += seconds
    position.progress = position.step / steps
    if minutes := training.max_minutes:
        # The first steps are slow, and would cut short a run that fits its time.
        grace = min(15.0, minutes * 6)
        by_time = (position.seconds - grace) / (minutes * 60 - grace)
        position.progress = min(1, max(position.progress, by_time))


def _keep_if_best(member: Member, figures: SelectionFigures, step: int, folder: Path) -> None:
    mean, pooled, within = figures
    shown = "none" if within is None else f"{within:.3f}"
    note(f"step {step}: selection AUROC {pooled:.3f} pooled, {shown} within a problem")
    stage_log.info("step %d: selection AUROC %.3f pooled, %s within a problem", step, pooled, shown)
    if (
        not (folder / SELECTION_FILE).exists()
        or mean >= read_json(folder / SELECTION_FILE)["merit"]
    ):
        with atomic_folder(folder) as draft:
            save_adapter(member, draft)
            saved = {"step": step, "merit": mean, "auroc": pooled, "auroc_within": within}
            write_json(draft / SELECTION_FILE, saved)
