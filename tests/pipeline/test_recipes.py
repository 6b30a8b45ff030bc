import codecs
from types import SimpleNamespace

import pytest
from support import ROOT, write_text

from leansieve import LeansieveError
from leansieve.recipes import load_recipe
from leansieve.system import hub


def test_extending_merges_tables_and_anchors_paths(tmp_path):
    text = 'extends = "default"\r\nbase.model = "./m"\r\nsources.x = {kind = "records", path = "a"}'
    (tmp_path / "mine.toml").write_bytes(codecs.BOM_UTF8 + text.encode())
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.base.model, recipe.base.revision) == (str(tmp_path / "m"), None)
    assert recipe.sources["x"].path == tmp_path / "a" and "builtin" in recipe.sources


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "default"\ntraining.epocs = 1', "training.epocs: unknown setting"),
        ('extends = "default"\ntraining.epochs = 0', "greater than 0"),
        ('extends = "default"\nsources.x.kind = "records"', "needs a `path`"),
        ('extends = "mine.toml"', "extends itself"),
        ("format = 2", "newer leansieve"),
        ("\n[base", "not valid TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    with pytest.raises(LeansieveError, match=f"mine.toml: .*{cause}"):
        load_recipe(write_text(tmp_path / "mine.toml", text))


def test_a_named_project_replaces_the_recipes_and_its_pins(tmp_path):
    lean = load_recipe(ROOT / "training" / "recipes" / "cpu-mathlib.toml", tmp_path).lean
    assert (lean.project, lean.toolchain, lean.mathlib_url) == (tmp_path.resolve(), None, None)


def test_the_default_trains_by_steps_unless_a_recipe_asks_for_epochs(tmp_path):
    assert load_recipe().training.steps and not load_recipe().training.max_minutes
    mine = write_text(tmp_path / "mine.toml", 'extends = "default"\ntraining.epochs = 2')
    assert load_recipe(mine).training.steps is None


def test_every_recipe_loads_and_pins_its_base():
    paths = set((ROOT / "training" / "recipes").glob("*.toml"))
    recipes = [load_recipe(path) for path in paths if "common" not in path.name]
    assert len(recipes) == 6 and all(len(recipe.base.revision) == 40 for recipe in recipes)


def test_a_push_makes_a_private_repository(tmp_path, monkeypatch):
    from unittest.mock import create_autospec

    api = create_autospec(hub.HfApi)
    api.return_value.create_repo.return_value = SimpleNamespace(repo_id="me/model")
    monkeypatch.setattr(hub, "HfApi", api)
    hub.push_folder(tmp_path, "model")
    assert api.return_value.create_repo.call_args.kwargs["private"]
    upload = api.return_value.upload_folder.call_args.kwargs
    assert (upload["repo_id"], upload["folder_path"]) == ("me/model", tmp_path)


def test_a_recipe_that_does_without_the_library_does_without_the_simulation(tmp_path):
    original = ROOT / "training" / "recipes" / "cpu-mathlib.toml"
    own = f'extends = "{original.as_posix()}"\nlexicon.library_names = false\n'
    assert load_recipe(original).lexicon.simulates
    assert not load_recipe(write_text(tmp_path / "own.toml", own)).lexicon.simulates
