"""Decision procedures and simplifiers."""

from collections.abc import Iterator

from leansieve.search.view import Offer, View, listed


def quick(view: View) -> Iterator[Offer]:
    if view.numbers and not view.calls and view.goal.target.unfolded != "Exists":
        yield 2.0, "omega"
    yield 3.0, view.grind
    if not view.variables:
        yield 3.5, "decide"
        yield 2.0, "decide +kernel"


def offers(view: View) -> Iterator[Offer]:
    yield from quick(view)
    definitions, target = view.definitions, view.goal.target
    lemmas = [declared.name for declared in view.declared("theorem")]
    again = view.damping("simp")
    yield 0.3, "omega"
    yield 1.2 * again, listed("simp_all", definitions)
    yield 0.3 * again, listed("simp", definitions)
    if definitions:
        yield 0.8 * again, listed("simp only", definitions)
        yield 0.4 * again, listed("simp only", definitions) + " at *"
        yield 0.3, "grind"
    for name in dict.fromkeys(call.head for call in view.calls if call.uses):
        yield 0.15 * view.damping("unfold", "rw"), f"rw [{name}]"
    if lemmas:
        yield 1.0, listed("grind", [*definitions, *lemmas])
        yield 0.8, listed("simp_all", [*definitions, *lemmas])
    if target.sort in ("Eq", "Iff"):
        yield 0.15, "rfl"
    rules = [declared.name for declared in view.declared("constructor") if declared.type.is_prop]
    if view.facts or rules:
        yield 0.4, listed("solve_by_elim", rules)
    is_class = target.sort in ("Nonempty", "Inhabited", "Subsingleton") or not target.is_prop
    yield 2.0 if is_class else 0.01, "infer_instance"
    yield 0.02 * view.damping(""), "exact?"
