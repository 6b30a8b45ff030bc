"""What a statement asks for: the declarations that it leaves open."""

from ...text.brackets import closing_index
from ...text.lexer import texts_of
from .declarations import Declaration, declarations, statement_of, theorems


def goals_of(statement: str) -> list[Declaration]:
    """If it leaves none open, its last theorem is the goal."""
    return [found for found in declarations(statement) if found.is_open] or theorems(statement)[-1:]


def answers_of(statement: str) -> list[Declaration]:
    """The open definitions that a goal rests on. An attempt chooses their values."""
    goals, mentioned, answers = set(goals_of(statement)), set[str](), []
    for found in reversed(declarations(statement)):
        if is_mentioned := not found.is_theorem and found.short_name in mentioned:
            answers += [found] if found in goals else []
        if is_mentioned or found in goals:
            words = found.signature + (found.proof if is_mentioned else ())
            mentioned.update(part for word in words for part in word.text.split("."))
    return answers[::-1]


def answers_in_claims(source: str) -> list[tuple[str, bool]]:
    """The text of each `answer(…)` in the theorems, and whether it only repeats more of its claim."""
    found = []
    for words in (theorem.signature for theorem in theorems(source) if "answer(" in source):
        for index in (
            n for n, word in enumerate(words[:-2]) if source.startswith("answer(", word.start)
        ):
            end = closing_index(words, index + 1)
            inside, rest = words[index + 2 : end], (*words[:index], *words[end + 1 :])
            spelled, others = (f" {' '.join(texts_of(part))} " for part in (inside, rest))
            restates = spelled in others and any(word.kind == "name" for word in inside)
            found.append((source[words[index + 1].end : words[end].start].strip(), restates))
    return found


def claims_in(statement: str) -> list[Declaration]:
    """The goals that are there to be proved, which answers are not."""
    answers = answers_of(statement)
    return [goal for goal in goals_of(statement) if goal not in answers]


def with_sorry(statement: str) -> str:
    """A file that Lean can read, from one that may end where its last proof would begin."""
    found = declarations(statement)
    if not (found and found[-1].is_cut_off):
        return statement
    last = found[-1]
    missing = [":=", "by", "sorry"][len(last.proof) :]
    return f"{statement[: last.end]} {' '.join(missing)}{statement[last.end :]}"


def as_problem(source: str) -> str | None:
    """A published statement or proof as a `statement`; None if it asks for nothing."""
    goals = goals_of(source)
    if goals and goals[-1:] == theorems(source)[-1:]:
        return statement_of(source)
    return with_sorry(source) if goals else None


def provable_in(source: str) -> list[Declaration]:
    """In a file of many problems: every theorem, and the other goals that are there to be proved."""
    claims = set(claims_in(source))
    return [found for found in declarations(source) if found.is_theorem or found in claims]
