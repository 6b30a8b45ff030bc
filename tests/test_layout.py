from collections import Counter

from support import ROOT


def test_no_folder_has_more_than_fifteen_modules():
    modules = (file for file in (ROOT / "src").rglob("*.py") if file.name != "__init__.py")
    [(folder, count)] = Counter(file.parent for file in modules).most_common(1)
    assert count <= 15, folder
