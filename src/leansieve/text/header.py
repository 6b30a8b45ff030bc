"""The lines before a file's first declaration: imports, `open` and `set_option`."""

from itertools import takewhile

from .lexer import blank, code_tokens, texts_of, without_comments

MATHLIB_HEADER = (
    "import Mathlib\nimport Aesop\n\nset_option maxHeartbeats 400000\n\n"
    "open BigOperators Real Nat Topology Rat\n\n"
)
"""The provers' usual header, but with a heartbeat limit."""


def imports_end(source: str) -> int:
    """Where the file's imports end, as an offset."""
    end, wants_module = 0, False
    for token in code_tokens(source):
        if wants_module:
            if token.kind != "name":
                break
            if token.text != "all":
                end, wants_module = token.end, False
        elif token.text == "import":
            wants_module = True
        elif token.text in ("module", "prelude"):
            end = token.end
        elif token.text not in ("public", "meta"):
            break
    return end


def header_end(source: str) -> int:
    """Where the imports and the `open` and `set_option` lines after them end."""
    end = imports_end(source)
    position = end
    for line in without_comments(source[end:]).split("\n"):
        words = line.split()
        position += len(line) + 1
        if words and (words[0] not in ("open", "set_option") or {"in", ":="} & set(words)):
            break
        if words:
            end = min(position, len(source))
    return end


def bare_code(source: str) -> str:
    """The file without header and comments, its spacing collapsed."""
    return " ".join(without_comments(source[header_end(source) :]).split())


def without_header(source: str) -> str:
    """The header blanked out, so that the rest keeps its lines."""
    end = header_end(source)
    return blank(source[:end]) + source[end:]


def imports_of(source: str) -> str:
    return " ".join(texts_of(code_tokens(source[: imports_end(source)])))


def imported_modules(source: str) -> list[str]:
    return [part.split()[0] for part in imports_of(source).split("import ")[1:]]


def open_namespaces(source: str) -> list[str]:
    found = []
    for line in source.split("\n"):
        if line.lstrip().startswith(("open ", "namespace ")):
            words = takewhile(lambda word: word.text != "in", code_tokens(line))
            found += [word.text for word in words if word.kind == "name"][1:]
    return found


def with_header(text: str, header: str | None = None) -> str:
    """`header`, else the usual one, before a text that has no imports."""
    if imports_end(text):
        return text
    return (header.rstrip() + "\n\n" if header and header.strip() else MATHLIB_HEADER) + text
