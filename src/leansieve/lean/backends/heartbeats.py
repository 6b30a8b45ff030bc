"""Whether Lean's limits might have decided a check whose heartbeats nobody counted."""

import re

from leansieve.text.header import header_end
from leansieve.text.lexer import without_comments

_LIMIT = re.compile(r"set_option\s+maxHeartbeats\s+(\S+)")
_LIMIT_MET = re.compile(r"deterministic\)? timeout|maximum recursion|deep recursion|heartbeats")
_DEFAULT_LIMIT = 200_000
_MOST_PER_SECOND = 100_000
"""Several times what Lean spends on a fast machine."""
_UNTIMED_SECONDS = 0.1


def is_about_limit(message: str) -> bool:
    return bool(_LIMIT_MET.search(message))


def is_unlimited(source: str) -> bool:
    code = without_comments(source)
    return set(_LIMIT.findall(code)) == {"0"} and bool(_LIMIT.search(code[: header_end(code)]))


def is_far_from_limit(source: str, seconds: float) -> bool:
    """Whether a check of that length cannot have used up the file's lowest `maxHeartbeats`."""
    if is_unlimited(source):
        return True
    code = without_comments(source)
    values = _LIMIT.findall(code)
    if not all(map(str.isdecimal, values)):
        return False
    outer = [] if _LIMIT.search(code[: header_end(code)]) else [_DEFAULT_LIMIT]
    lowest = min(filter(None, [*outer, *map(int, values)]))
    return (seconds + _UNTIMED_SECONDS) * _MOST_PER_SECOND < lowest
