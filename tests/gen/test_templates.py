import codecs

import pytest
from support import write_text

from leansieve import LeansieveError
from leansieve.gen.provers.templates import OUR_TEMPLATES, with_template
from leansieve.recipes.schema import Prover

CARD = '''# A prover

```python
# prompt = "An older wording:\\n```lean4\\n{}```"
statement = """theorem t : True := by sorry""".strip()
prompt = """
Prove this:

```lean4
{}```

Plan first.
""".strip()
start = "Go on:\\n```lean4\\n{header}{statement}".format(**row)
```
'''


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("chat", "Prove this:\n\n```lean4\n{code}```\n\nPlan first."),
        ("completion", "Go on:\n```lean4\n{code}"),
    ],
)
def test_the_wording_comes_from_the_models_card(tmp_path, capsys, style, expected):
    write_text(tmp_path / "README.md", CARD)
    assert with_template("p", Prover(models=[str(tmp_path)], prompt=style)).template == expected
    assert not capsys.readouterr().err


def test_a_named_file_wins_however_it_was_saved(tmp_path):
    write_text(tmp_path / "README.md", CARD)
    file = tmp_path / "prompt.txt"
    prover = Prover(models=[str(tmp_path)], prompt="completion", template_file=file)
    with pytest.raises(LeansieveError, match=r"prompt\.txt: cannot be read"):
        with_template("p", prover)
    file.write_bytes(codecs.BOM_UTF8 + b"Mine:\r\n{code}\r\n")
    assert with_template("p", prover).template == "Mine:\n{code}"
    write_text(file, "No place for the theorem")
    with pytest.raises(LeansieveError, match="holds neither"):
        with_template("p", prover)


def test_our_own_wording_comes_with_a_warning(tmp_path, capsys):
    assert with_template("p", Prover(models=[str(tmp_path)])).template == OUR_TEMPLATES["chat"]
    assert "--template-file" in capsys.readouterr().err
