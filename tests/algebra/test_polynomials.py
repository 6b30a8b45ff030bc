from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from leansieve.algebra.factoring import comparison, completed_squares, factors, root_of
from leansieve.algebra.formulas import formula_of, printed_formula
from leansieve.algebra.polynomials import Ring, printed
from leansieve.text.brackets import depths
from leansieve.text.lexer import code_tokens


def expanded(text):
    return Ring([formula := printed_formula(text)]).expanded(formula)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x ^ 2 ^ 3", "(x ^ (2 ^ 3))"),
        ("(x ^ 2) ^ 3", "x ^ 6"),
        ("x / 0", "(x / 0)"),
        ("x / (3 - 3)", "(x / (3 - 3))"),
        ("x / 2 / 3", "1 / 6 * x"),
        ("-x ^ 2 - -1", "1 - x ^ 2"),
        ("f (a + 1) * |a - b| * 2", "2 * (abs (a - b)) * (f (a + 1))"),
        ("(if a < b then 1 else 2) + 1", "((if a < b then 1 else 2)) + 1"),
    ],
)
def test_a_printed_term_is_read_as_lean_reads_it(text, expected):
    assert printed(expanded(text)) == expected


def operation(inner):
    pairs = st.tuples(inner, st.sampled_from("+-*"), inner).map(" ".join)
    return pairs | inner.map("(-({}))".format) | inner.map("(({}) ^ 2 / 3)".format)


@given(st.recursive(st.sampled_from("xy17"), operation, max_leaves=8))
def test_a_term_keeps_its_value_whether_it_was_written_or_printed(text):
    assume(max(depths(text)) < 10)  # The parser gives up on far deeper terms.
    claim = f"{text} = 0"
    assert printed_formula(claim) == formula_of(list(code_tokens(claim)), "xy", "ℝ")
    values = {"x": Fraction(2, 7), "y": Fraction(-5), "one": Fraction(1), "seven": Fraction(7)}
    wanted = eval(text.replace("^", "**").replace("1", "one").replace("7", "seven"), values)
    found = expanded(text).as_expr().subs({name: values[name] for name in "xy"})
    assert Fraction(str(found)) == wanted


@given(st.lists(st.sampled_from([*"xn0129()|+-*/^%=<", " ", " ", "↑", "√", " ^ ", " = "])))
def test_no_text_raises_an_error(pieces):
    text = "".join(pieces)
    assert all(isinstance(hint, str) for hint in (*factors(text), *completed_squares(text, "xn")))
    assert isinstance(root_of(text, "x", [text]) or "", str)


@given(st.lists(st.integers(0, 9), min_size=3, max_size=3))
def test_a_root_satisfies_its_equation(numbers):
    a, b, c = numbers
    left = f"(x + {a}) * ({b} * f y - x ^ 2 + {c})"
    root = root_of(f"{left} = (x + {a}) * k", "k", [])
    assert expanded(f"{left} - (x + {a}) * ({root})") == 0


def test_guesses():
    assert set(factors("2 * x ^ 2 = 8")) == {"x + 2", "x - 2"}
    assert completed_squares("2 * x * y ≤ x ^ 2 + 4 * y ^ 2", "xy") == ["x - y", "y"]
    assert comparison("a / b ≤ 1") is None
    assert root_of("4 * n + 2 = 2 * w", "w", []) == "2 * n + 1"
    hypothesis = "a ^ n - 1 = (a - 1) * j"
    assert root_of("a ^ (n + 1) - 1 = (a - 1) * k", "k", [hypothesis]) == "(a ^ n) + j"
    assert root_of("a * c = a * w", "w", []) == "c" and root_of("w * w = 4", "w", []) is None
