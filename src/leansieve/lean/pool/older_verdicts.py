"""Which verdicts that were stored under earlier rules still hold. The rest are checked again."""

import re

from leansieve.lean.backends.heartbeats import is_about_limit, is_far_from_limit, is_unlimited
from leansieve.lean.backends.messages import words_of_own_code
from leansieve.lean.error_kinds import error_kind
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.syntax.files.declarations import theorems
from leansieve.syntax.files.goals import goals_of
from leansieve.text.header import MATHLIB_HEADER, imports_of, open_namespaces
from leansieve.text.lexer import code_tokens, texts_of, without_comments

_OPTION = re.compile(r"set_option\s+(\S+)\s+(\S+)")
_HARMLESS_OPTION = re.compile(r"maxHeartbeats|autoImplicit|(linter|pp)\..*")
_NORM_NUM_WITH_RULES_AT = re.compile(r"norm_num\s*(only\s*)?\[([^\[\]]|\[[^\[\]]*\])*\]\s*at\b")


def still_holds(verdict: Verdict, attempt: Attempt, rules: int) -> bool:
    if verdict.outcome == "wrong_statement" and "answer(" in (attempt.statement or ""):
        return False
    if rules == 3:  # Only the worker trusted the code that a statement brings.
        return verdict.backend == "worker" or verdict.outcome != "unchecked"
    if rules == 1 and not _outlives_first_rules(attempt, verdict):
        return False
    if verdict.outcome == "unchecked" or words_of_own_code(attempt.lean):
        return False
    if attempt.statement and not verdict.valid and not _shows_statement_compiles(attempt, verdict):
        return False
    code = without_comments(attempt.lean)
    if not all(_HARMLESS_OPTION.fullmatch(name) for name, _ in _OPTION.findall(code)):
        return False
    has_library = set(imports_of(code).split()) - {"import", "Init", "Std", "Lean"}
    # `seconds` leaves out the steps shared with a sibling, so it cannot bound what speed-ups saved.
    if has_library and (_may_depend_on_caches(code) or not is_unlimited(code)):
        return False
    return not is_about_limit(verdict.error or "") and is_far_from_limit(code, verdict.seconds)


def _outlives_first_rules(attempt: Attempt, verdict: Verdict) -> bool:
    """They compared only a statement's last theorem, and misread some files for Kimina."""
    if verdict.backend == "kimina" or verdict.outcome in ("wrong_statement", "no_theorem"):
        return False
    if not (verdict.valid and attempt.statement):
        return True
    asks_for_one = goals_of(attempt.statement) == theorems(attempt.statement)[-1:]
    is_plain = not re.search("partial|opaque|implemented_by", attempt.statement + attempt.lean)
    return verdict.backend == "worker" and asks_for_one and is_plain


def _shows_statement_compiles(attempt: Attempt, verdict: Verdict) -> bool:
    """Earlier rules blamed the attempt for a broken statement."""
    statement = attempt.statement or ""
    goals = goals_of(statement)
    if not goals or without_comments(statement[goals[-1].end :]).strip():
        return False
    claim = texts_of(code_tokens(statement[: goals[-1].signature_end]))
    words = list(code_tokens(attempt.lean))[: len(claim) + 1]
    if texts_of(words) != [*claim, ":="] or set(texts_of(goals[-1].proof)) - {":=", "by", "sorry"}:
        return False
    if verdict.outcome != "error":
        return verdict.valid is not None
    line, column = verdict.error_line, verdict.error_column
    kind = error_kind(attempt.lean, verdict.error or "", line, column)
    return kind != "statement" and (line or 0) > attempt.lean.count("\n", 0, words[-1].start)


def _may_depend_on_caches(code: str) -> bool:
    """The worker kept caches that `norm_num` can see, and ignored the order of `open`s."""
    opened = open_namespaces(code)
    has_rivals = len(opened) > 1 and not set(opened) <= set(open_namespaces(MATHLIB_HEADER))
    return has_rivals or bool(_NORM_NUM_WITH_RULES_AT.search(code))
