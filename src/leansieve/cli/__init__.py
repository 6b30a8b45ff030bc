"""The `leansieve` command."""

import io
import signal
import sqlite3
import sys
from collections.abc import Sequence

from leansieve.model.config import ModelError
from leansieve.model.process_settings import keep_freed_memory, share_cores
from leansieve.system import LeansieveError


def main(arguments: Sequence[str] | None = None) -> None:
    share_cores()
    keep_freed_memory()
    from leansieve.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # As Ctrl-C does, so that Lean workers and a started prover end with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        app(args=arguments, prog_name="leansieve")
    except (LeansieveError, ModelError) as error:
        sys.exit(f"error: {error}")
    except sqlite3.OperationalError as error:
        sys.exit(
            f"error: a temporary file cannot be written ({error}); free some disk space, or set TMPDIR"
        )
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )


def run_stage(stage: str) -> None:
    """For the stage scripts: `leansieve run --stage STAGE` with the script's own arguments."""
    main(["run", "--stage", stage, *sys.argv[1:]])
