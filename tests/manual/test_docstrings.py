import doctest
import importlib
from pathlib import Path

import pytest

import napari_nss_caps

PACKAGE = Path(napari_nss_caps.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_give_what_they_show(module, in_example_folder):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed
