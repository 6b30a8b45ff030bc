"""A search's tree as one self-contained page."""

import re
from pathlib import Path

from leansieve.search.tree import Edge, Node, Tree, script
from leansieve.system import digest, write_text
from leansieve.system.pages import render_page


def page_in(folder: Path, name: str, goal: int = 0) -> Path:
    """The page of a statement's first goal, or of a later one."""
    plain = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:80]
    return folder / f"{plain}-{digest(name)[:6]}{f'.{goal + 1}' if goal else ''}.html"


def write_page(tree: Tree, title: str, path: Path, error: str | None = None) -> None:
    """`error` is why the statement does not count as proved, if the search alone does not show that."""
    numbers = {node: number for number, node in enumerate(tree.nodes.values())}
    drawn: set[Node] = set()

    def is_new(node: Node) -> bool:
        """A merged goal is drawn once, and linked to from its other places."""
        new = node not in drawn
        drawn.add(node)
        return new

    def in_order(node: Node) -> list[Edge]:
        return sorted(node.edges, key=lambda edge: (edge is not node.proof, -edge.visits))

    template = Path(__file__).with_name("tree.html")
    helpers = {"is_new": is_new, "in_order": in_order, "numbers": numbers}
    proof = "\n".join(line for line, _ in script(tree.root))
    write_text(
        path, render_page(template, title=title, tree=tree, proof=proof, error=error, **helpers)
    )
