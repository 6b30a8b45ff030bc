"""Predicts whether Lean 4 will accept a proof. `__init__.pyi` lists the whole public API."""

from typing import Any

import lazy_loader

from leansieve.model.process_settings import share_cores

__version__ = "0.1.0"

# Each name is loaded on first use, so that labelling never waits for torch.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        share_cores()  # This must come before torch is imported.
    return _load(name)
