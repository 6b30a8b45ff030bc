"""Finds the exact wording that a prover was trained on, in a file or in its model card."""

import ast
import re
import warnings
from contextlib import suppress
from pathlib import Path

from leansieve.recipes.schema import Prover
from leansieve.syntax.replies.fences import FENCE
from leansieve.system import LeansieveError, note
from leansieve.system.hub import model_card

OUR_TEMPLATES = {
    "completion": "Complete this Lean 4 code, with a comment before each step:\n\n```lean4\n{code}",
    "chat": (
        "Complete this Lean 4 code:\n\n```lean4\n{code}```\n\n"
        "First give a detailed proof plan, with its main steps and lemmas. Then give the whole "
        "Lean 4 proof."
    ),
    "kimina": (
        "Solve this problem in Lean 4, thinking step by step.\n# Problem:{informal}\n"
        "# Formal statement:\n```lean4\n{code}\n```\n"
    ),
}
_LITERAL = r'''[fF]?("""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*")'''
# A Python string, with any that the next lines add to it by `+=`.
_STRINGS = re.compile(rf"{_LITERAL}(?:(?:\"\")?\s*\n\s*\w+ \+= {_LITERAL})*")
_CODE_SLOT = re.compile(rf"(?<={FENCE}lean4\n)(?:\{{\w*\}})+")
_PROBLEM_SLOT = re.compile(r"\{(?:problem|informal\w*)\}")


def with_template(name: str, prover: Prover) -> Prover:
    """The prover with its `template` filled in."""
    if prover.template:
        return prover
    template: str | None
    if prover.template_file:
        template = _from_file(prover.template_file, prover.prompt)
    else:
        template = template_in(model_card(prover.models[0], prover.revision), prover.prompt)
    if template is None:
        note(
            f"Warning: {name} is prompted in our own words, and a prover does best on the exact "
            "wording of its training. Name a file with it in --template-file, or a recipe's template_file."
        )
    return prover.model_copy(update={"template": template or OUR_TEMPLATES[prover.prompt]})


def _from_file(path: Path, style: str) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise LeansieveError(f"{path}: cannot be read ({error})") from None
    if template := template_in(text, style):
        return template
    if "{code}" not in text:
        raise LeansieveError(
            f"{path}: holds neither `{{code}}` nor a Python string that is a {style} prompt"
        )
    # An editor's last line break would come between `:= by` and the prover's own.
    return text.rstrip() if style == "completion" else text


def template_in(text: str, style: str) -> str | None:
    """The first prompt of that style in a model card's example or in a prover's own script."""
    code = re.sub(r"(?m)^\s*#.*[\"'].*$", "", text)  # Commented-out prompts are not in use.
    for strings in _STRINGS.finditer(code):
        template, slots = _CODE_SLOT.subn("{code}", _value(strings[0]))
        template = _PROBLEM_SLOT.sub("{informal}", template)
        if slots == 1 and _style_of(template) == style:
            is_stripped = code.startswith(".strip()", strings.end())
            return template.strip() if is_stripped else template
    return None


def _value(strings: str) -> str:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return "".join(ast.literal_eval(literal) for literal in re.findall(_LITERAL, strings))
    return ""


def _style_of(template: str) -> str:
    if template.endswith("{code}"):
        return "completion"
    return "kimina" if "{informal}" in template else "chat"
