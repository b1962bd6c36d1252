"""What a user's install has, which is less than the environment of these tests."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
IMPORT = re.compile(
    r"^ *(?:import (\w+)[\w.]*(?: as \w+)?(?: +#.*)?$|from (\w+)[\w.]* import )", re.M
)
# Dask's extra brings one, and torch brings the other wherever it can run.
INDIRECT = {"distributed", "triton"}


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def test_the_dependencies_are_what_the_source_imports():
    source = "\n".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    modules = {plain or other for plain, other in IMPORT.findall(source)}
    modules -= {"napari_nss_caps", *sys.stdlib_module_names, *INDIRECT}
    providers = packages_distributions()
    imported = [names(providers[module]) for module in modules]
    declared = names(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["gui"])
    assert [choices for choices in imported if not choices & declared] == []
    assert declared - set().union(*imported) == set()
