"""LoRA fine-tuning of one member, resumable and the same on one process or many."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.optim.lr_scheduler import LambdaLR
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments
from transformers.integrations.integration_utils import get_available_reporting_integrations

from leansieve.model.config import InferenceConfig
from leansieve.model.hardware import best_device, has_fast_bf16
from leansieve.model.member import Member, quiet_transformers
from leansieve.model.packing import pack
from leansieve.model.scorer import Scorer
from leansieve.recipes import Recipe
from leansieve.records import read_records
from leansieve.system.errors import LeansieveError
from leansieve.system.progress import bar, note, tracked
from leansieve.system.storage import atomic_folder, read_json, write_json
from leansieve.training.bases import BaseModel, load_adapter, save_adapter
from leansieve.training.examples import Example, examples_of, plan_packs, weigh
from leansieve.training.loss import summed_loss
from leansieve.training.optimizer import new_optimizer
from leansieve.training.selection import merit_of

ADAPTER = "adapter"
"""The folder, under a member's, of the weights that did best on the selection split."""
SELECTION_FILE = "selection.json"
_COMPLETE = "complete.json"


def trains_in_bf16(recipe: Recipe) -> bool:
    precision = recipe.training.precision
    return precision == "bf16" or (precision == "auto" and has_fast_bf16(best_device()))


@quiet_transformers()
def finetune(recipe: Recipe, name: str, train: Path, selection: Path, folder: Path) -> None:
    base, training = BaseModel(recipe), recipe.training
    classes = base.member_config(name).classes
    examples = examples_of(tracked(read_records(train), "encode"), base.encoder, classes)
    weigh(examples, recipe)
    packs = plan_packs(examples, recipe)
    arguments = _arguments(recipe, folder, len(packs) // training.packs_per_step)
    member = base.new_member(name, trains_in_bf16(recipe))
    config = InferenceConfig(name=name, encoding=recipe.encoding, members=(member.spec,))
    held_back = examples_of(read_records(selection), base.encoder, classes)
    checkpoint = _last_checkpoint(folder)
    run = _Run(recipe, member, folder, checkpoint, held_back, (config, base))
    trainer = _PackTrainer(member, arguments, packs, recipe, run)
    if not run.finished:
        if checkpoint and arguments.process_index == 0:
            note(f"{name}: resuming from {checkpoint.name}")
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    trainer.accelerator.wait_for_everyone()


def _arguments(recipe: Recipe, folder: Path, steps: int) -> TrainingArguments:
    training = recipe.training
    if missing := set(training.report_to) - set(get_available_reporting_integrations()):
        raise LeansieveError(f"training.report_to: {min(missing)} is unknown or not installed")
    arguments = TrainingArguments(
        output_dir=str(folder),
        run_name=f"{recipe.name}-{folder.name}",
        max_steps=steps,
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        save_steps=training.save_steps,
        logging_steps=10,
        report_to=list(training.report_to) or "none",
        seed=recipe.seed,
        use_cpu=best_device().type == "cpu",
        disable_tqdm=True,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
    )
    if training.packs_per_step % arguments.world_size:
        raise LeansieveError(
            f"training.packs_per_step ({training.packs_per_step}) must be a multiple of the "
            f"number of processes ({arguments.world_size})"
        )
    arguments.gradient_accumulation_steps = training.packs_per_step // arguments.world_size
    arguments._n_gpu = min(arguments.n_gpu, 1)  # Several GPUs are for `accelerate launch`.
    return arguments


def _last_checkpoint(folder: Path) -> Path | None:
    """A kill can leave a checkpoint half written; such a one lacks its last file."""
    complete = [marker.parent for marker in folder.glob(f"checkpoint-*/{_COMPLETE}")]
    return max(complete, key=lambda path: int(path.name.partition("-")[2]), default=None)


class _Run(TrainerCallback):
    """Keeps the time, picks the best weights and seals checkpoints."""

    def __init__(
        self,
        recipe: Recipe,
        member: Member,
        folder: Path,
        checkpoint: Path | None,
        selection: Sequence[Example],
        scoring: tuple[InferenceConfig, BaseModel],
    ) -> None:
        self._training, self._member, self._folder = recipe.training, member, folder
        self._selection, self._scoring = selection, scoring
        saved = read_json(checkpoint / _COMPLETE) if checkpoint else {}
        self._seconds: float = saved.get("seconds", 0.0)
        self.progress: float = saved.get("progress", 0.0)

    @property
    def finished(self) -> bool:
        return self.progress >= 1

    def rate_factor(self, _: int) -> float:
        """Up, then down to zero where the steps or the minutes run out, whichever is first."""
        warmup = self._training.warmup
        if self.progress < warmup:
            return max(self.progress / warmup, 0.05)
        return max(0.0, (1 - self.progress) / max(1 - warmup, 1e-9))

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar = bar(
            f"train {self._folder.name}", state.max_steps, "step",
            initial=state.global_step, disable=not state.is_world_process_zero,
        )  # fmt: skip

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._step_began = time.monotonic()

    def on_optimizer_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        seconds = torch.tensor(time.monotonic() - self._step_began, device=args.device)
        if args.world_size > 1:
            torch.distributed.broadcast(seconds, 0)
        self._seconds += float(seconds)
        self._previous, self.progress = self.progress, (state.global_step + 1) / state.max_steps
        if minutes := self._training.max_minutes:
            # The first steps are slow, and would cut short a run that fits its time.
            grace = min(15.0, minutes * 6)
            self.progress = min(
                1, max(self.progress, (self._seconds - grace) / (minutes * 60 - grace))
            )

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.update()
        selections = self._training.selections
        due = int(self.progress * selections) > int(self._previous * selections)
        if due:
            self._select(state.global_step, state.is_world_process_zero)
        if self.finished:
            control.should_training_stop = control.should_save = True

    def _select(self, step: int, is_writer: bool) -> None:
        config, base = self._scoring
        scorer = Scorer(config, base.encoder, [self._member.eval()])
        merit, pooled, within = merit_of(scorer, self._selection)
        if not is_writer:
            return
        shown = "none" if within is None else f"{within:.3f}"
        note(f"step {step}: selection AUROC {pooled:.3f} pooled, {shown} within a problem")
        best = self._folder / ADAPTER / SELECTION_FILE
        if not best.exists() or merit >= read_json(best)["merit"]:
            with atomic_folder(best.parent) as draft:
                save_adapter(self._member, draft)
                figures = {"step": step, "merit": merit, "auroc": pooled, "auroc_within": within}
                write_json(draft / SELECTION_FILE, figures)

    def on_log(self, args: Any, state: Any, control: Any, **details: Any) -> None:
        if "loss" in details["logs"]:
            self._bar.set_postfix(loss=f"{details['logs']['loss']:.3f}", refresh=False)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.world_size > 1:
            torch.distributed.barrier()
        if state.is_world_process_zero:
            newest = self._folder / f"checkpoint-{state.global_step}"
            write_json(newest / _COMPLETE, {"seconds": self._seconds, "progress": self.progress})
            for older in set(self._folder.glob("checkpoint-*")) - {newest}:
                shutil.rmtree(older)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.close()
        if state.global_step < state.max_steps and state.is_world_process_zero:
            note(f"training.max_minutes ended it at step {state.global_step} of {state.max_steps}")


class _PackTrainer(Trainer):
    """A batch is the number of one planned pack."""

    def __init__(
        self,
        member: Member,
        arguments: TrainingArguments,
        packs: list[list[Example]],
        recipe: Recipe,
        run: _Run,
    ) -> None:
        self._member, self._packs, self._training, self._run = member, packs, recipe.training, run
        self._examples_per_pack = sum(map(len, packs)) / len(packs)
        numbers: Any = range(len(packs))
        super().__init__(
            member,
            arguments,
            data_collator=lambda batch: {"number": torch.tensor(batch)},
            train_dataset=numbers,
            callbacks=[run],
        )
        self.remove_callback(PrinterCallback)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        self.optimizer = new_optimizer(self._member, self._training)
        return self.optimizer

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        optimizer = optimizer or self.optimizer
        # A closure, which the scheduler leaves out of its saved state.
        self.lr_scheduler = LambdaLR(optimizer, lambda s: self._run.rate_factor(s))
        return self.lr_scheduler

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
        examples = self._packs[int(inputs["number"])]
        logits = model(pack([example.encoded for example in examples], self.args.device))
        return summed_loss(self._member, logits, examples, self._training) / self._examples_per_pack

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        folder = Path(output_dir or str(self.args.output_dir))
        folder.mkdir(parents=True, exist_ok=True)
        save_adapter(self._member, folder)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        load_adapter(self._member, Path(resume_from_checkpoint))
