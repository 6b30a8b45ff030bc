"""Sends the worker one request, and reads its reply."""

import json
import secrets
from contextlib import suppress
from typing import Any

from leansieve.lean.processes.child import LeanProcess, Stopped
from leansieve.lean.time_limit import TimeLimit

Reply = dict[str, Any]

_TRAP_STATUS = 86
"""A worker ends with this where it would have run a file's own code. See `Trap.lean`."""
_MAX_REPLY_BYTES = 256_000_000
_GRACE_SECONDS = 0.25


def _read_reply(
    process: LeanProcess, mark: bytes, limit: TimeLimit, text: bytearray
) -> Reply | None:
    """None if the time runs out first. `text` gathers the reply, which may come in parts."""

    def ends_reply(part: bytes) -> bool:
        if text or part.startswith(mark):
            text.extend(part)
        return text.endswith(b"\n") or len(text) > _MAX_REPLY_BYTES

    try:
        if not process.read_until(ends_reply, limit):
            return None
    except Stopped:
        if process.exit_status() == _TRAP_STATUS:
            return {"outcome": "own_code", "error": "it runs code of its own"}
        raise
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(text[len(mark) :]), dict) and "outcome" in reply:
            return reply
    process.close()
    raise Stopped("crash", "the worker's reply cannot be read")


def ask(process: LeanProcess, limit: TimeLimit, **request: Any) -> Reply:
    """One request and its reply. Past the limit the worker is asked to stop, then killed."""
    mark, text = secrets.token_hex(8), bytearray()
    process.send(json.dumps(request | {"mark": mark}, ensure_ascii=False) + "\n")
    if reply := _read_reply(process, mark.encode(), limit, text):
        return reply
    # Most tactics heed a cancellation, which saves importing again.
    process.send('{"op": "cancel"}\n')
    if late := _read_reply(process, mark.encode(), TimeLimit(_GRACE_SECONDS), text):
        # A check that goes on may have met its first error long ago.
        if request.get("goesOn") and late["outcome"] == "error":
            return late
        return {"outcome": "timeout", "error": f"no answer within {limit.seconds:g} s"}
    raise process.timed_out(limit)
