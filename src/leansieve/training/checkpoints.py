"""Where a member's training stands, so that a killed run goes on to the same weights."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import torch

from leansieve.model.member import Member
from leansieve.system import note, read_json, write_json
from leansieve.training.bases import load_adapter, save_adapter

_COMPLETE = "complete.json"
"""Written last. A kill can leave a checkpoint without it."""
_OPTIMIZER = "optimizer.pt"


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    """From 0 to 1, by the steps or by the minutes, whichever run out first."""


def save_checkpoint(
    folder: Path, member: Member, optimizer: torch.optim.Optimizer, position: Position
) -> None:
    newest = folder / f"checkpoint-{position.step}"
    save_adapter(member, newest)
    torch.save(optimizer.state_dict(), newest / _OPTIMIZER)
    write_json(newest / _COMPLETE, {"seconds": position.seconds, "progress": position.progress})
    for older in set(folder.glob("checkpoint-*")) - {newest}:
        shutil.rmtree(older)


def resume(folder: Path, member: Member, optimizer: torch.optim.Optimizer) -> Position:
    markers = folder.glob(f"checkpoint-*/{_COMPLETE}")
    if not (steps := [int(marker.parent.name.partition("-")[2]) for marker in markers]):
        return Position()
    newest = folder / f"checkpoint-{max(steps)}"
    note(f"{folder.name}: resuming from {newest.name}")
    load_adapter(member, newest)
    optimizer.load_state_dict(torch.load(newest / _OPTIMIZER, "cpu", weights_only=True))
    return Position(max(steps), **read_json(newest / _COMPLETE))
