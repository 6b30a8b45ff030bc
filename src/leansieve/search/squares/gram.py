"""Searches all sums of squares at once, in floating point.

A sum of squares of combinations of a basis is a positive semidefinite matrix, its Gram matrix.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse
from scipy.linalg import qr

from leansieve.search.squares.blocks import Array, Block

_MOST_ITERATIONS = 40
_NOISE = 1e-7
_LEAST_MOMENT = 1e-3
_ROUNDING = 0.03
_LARGEST_DENOMINATOR = 200


class Grams(NamedTuple):
    margin: float
    """The least eigenvalue. It is 0 if the claim is tight somewhere, as most are."""
    matrices: list[Array]
    moments: list[Array]
    """At a margin of 0, no Gram matrix has a part in the span of these."""


def grams_for(blocks: Sequence[Block], wanted: Array, seconds: float) -> Grams | None:
    """Those with the greatest margin. None if there are none, or the time is up."""
    forms = [block.forms() for block in blocks]
    forms = [form / (np.median(abs(form).max(0).diagonal()) + _NOISE) for form in forms]
    places = [np.tril_indices(form.shape[1]) for form in forms]
    roots = [np.where(rows == columns, 1, 2**0.5) for rows, columns in places]
    packed = [form[:, *at] * root for form, at, root in zip(forms, places, roots, strict=True)]
    traces = sum(form.trace(axis1=1, axis2=2) for form in forms)
    matrix = sparse.csc_matrix(np.vstack([traces, *(-form.T for form in packed)]))
    cones = [clarabel.ZeroConeT(1), *(clarabel.PSDTriangleConeT(form.shape[1]) for form in forms)]
    solution = _solved(wanted / abs(wanted).max(), matrix, cones, seconds)
    if solution is None or (margin := -solution.z[0]) < -100 * _NOISE:
        return None

    def unpacked(values: Sequence[float]) -> Iterator[Array]:
        parts = np.split(np.array(values[1:]), np.cumsum([len(root) for root in roots]))
        for form, (rows, columns), root, part in zip(forms, places, roots, parts, strict=False):
            found = np.zeros(form.shape[1:])
            found[rows, columns] = found[columns, rows] = part / root
            yield found

    matrices = [dual + max(margin, _NOISE) * np.eye(len(dual)) for dual in unpacked(solution.z)]
    return Grams(margin if margin > _NOISE else 0.0, matrices, list(unpacked(solution.s)))


def _solved(costs: Array, matrix: Array, cones: list[Any], seconds: float) -> Any:
    """The dual program. It has an unknown for each monomial, where ours has one for each pair."""
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit, settings.max_threads = False, seconds, 1
    settings.chordal_decomposition_enable, settings.max_iter = False, _MOST_ITERATIONS
    no_squares, trace = sparse.csc_matrix((len(costs),) * 2), np.eye(1, matrix.shape[0])[0]
    try:
        solution = clarabel.DefaultSolver(no_squares, costs, matrix, trace, cones, settings).solve()
    except BaseException as error:
        # It panics when its numbers overflow, and that class cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        return None
    return solution if "Solved" in str(solution.status) else None


def narrowed(block: Block, moments: Array) -> Block:
    """Keeps the polynomials that vanish where the claim is tight. Rounding would spoil any other."""
    values, vectors = np.linalg.eigh(moments)
    if not (kernel := vectors[:, values > _LEAST_MOMENT].T).size:
        return block
    pivots = qr(kernel, pivoting=True)[2][: len(kernel)]
    free = np.setdiff1d(np.arange(len(values)), pivots)
    spanning = np.eye(len(values))[:, free]
    spanning[pivots] = -np.linalg.solve(kernel[:, pivots], kernel[:, free])
    columns = [whole for column in spanning.T if (whole := _whole(column)) is not None]
    basis = block.basis @ np.array(columns).reshape(-1, len(values)).T
    return replace(block, basis=basis / np.gcd.reduce(basis.astype(np.int64)))


def _whole(column: Array) -> Array | None:
    for scale in range(1, _LARGEST_DENOMINATOR):
        if abs(np.round(column * scale) / scale - column).max() < _ROUNDING / scale:
            return np.round(column * scale)
    return None
