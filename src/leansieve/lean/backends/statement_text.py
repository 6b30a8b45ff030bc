"""Holds an attempt to its statement by their text, for the back ends that see only messages.

The attempt must repeat the statement's commands in their order, and add nothing that could give
their words another meaning. Anything else that may be right is `unchecked`.
"""

from collections.abc import Iterable, Sequence

from leansieve.lean.verdict import Verdict
from leansieve.syntax.claims.notation import SYMBOLS
from leansieve.syntax.files.clauses import clauses_of, in_any_order
from leansieve.syntax.files.commands import Command, commands
from leansieve.syntax.files.declarations import Declaration, declarations
from leansieve.syntax.files.goals import answers_of, goals_of
from leansieve.text.header import imports_of
from leansieve.text.lexer import Token, texts_of

_CHANGES_MEANING = {
    *("notation", "infix", "infixl", "infixr", "prefix", "postfix", "notation3", "syntax"),
    *("instance", "variable", "include", "omit", "attribute", "export", "unif_hint", "deriving"),
    *("default_instance", "alias", "class", "irreducible_def", "coe", "open"),
}
_WHOLLY_OPEN = ("", ":=", ":= by", ":= sorry", ":= by sorry")


def compared_as_text(source: str, statement: str) -> Verdict:
    if not (goals := goals_of(statement)):
        return Verdict("environment", "the statement holds no theorem and no `sorry`")
    if _repeats(source, statement, goals):
        return Verdict("valid")
    claims = {in_any_order(clauses_of(found)) for found in declarations(source)}
    for goal in goals:
        is_complete = "sorry" not in texts_of(goal.signature)
        if goal.is_theorem and is_complete and in_any_order(clauses_of(goal)) not in claims:
            return Verdict("wrong_statement", f"the text of `{goal.name or 'example'}` is not kept")
    return Verdict("unchecked", "only the worker back end can compare these two statements")


def _repeats(source: str, statement: str, goals: list[Declaration]) -> bool:
    # What an answer already gives must be kept, and the text does not show whether it was.
    if any(
        " ".join(texts_of(answer.proof)) not in _WHOLLY_OPEN for answer in answers_of(statement)
    ):
        return False
    if not set(imports_of(statement).split()) <= set(imports_of(source).split()):
        return False
    wanted = [
        (command, found, found in goals)
        for command, found in _with_declarations(statement)
        if command.words[0].start <= goals[-1].start and command.keyword != "set_option"
        if found in goals or not (found and found.is_theorem)
    ][::-1]
    used = {
        part
        for command, found, is_goal in wanted
        for word in (found.signature if found and is_goal else command.words)
        for part in word.text.split(".")
    }
    for command, found in _with_declarations(source):
        expected, goal, is_goal = wanted[-1]
        if goal and is_goal and found and _key(found) == _key(goal):
            wanted.pop()
            added: Sequence[Token] = found.proof
        elif not is_goal and _spelled(command.words) == _spelled(expected.words):
            wanted.pop()
            added = ()
        elif command.keyword == "set_option" or (found and found.short_name not in used):
            added = command.words
        else:
            return False
        if not wanted:
            return True
        # An indented command reads as part of the proof above it.
        if set(texts_of(added)) & _CHANGES_MEANING:
            return False
    return False


def _with_declarations(source: str) -> Iterable[tuple[Command, Declaration | None]]:
    by_start = {found.start: found for found in declarations(source)}
    return ((c, by_start.get(c.words[c.keyword_index].start)) for c in commands(source))


def _key(found: Declaration) -> tuple[str | None, list[str]]:
    """A theorem may have any name. Other goals are mentioned by theirs."""
    return None if found.is_theorem else found.name or "", _spelled(found.signature)


def _spelled(words: Iterable[Token]) -> list[str]:
    return [SYMBOLS.get(word.text, word.text) for word in words]
