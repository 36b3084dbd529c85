"""The source's use of other packages: each is declared, and their private parts are left alone."""

import ast
import importlib
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import re
import sys
import tomllib
from functools import cache
from pathlib import Path

import flowboard

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = sorted(
    {path.resolve() for name in ("flowboard", "screens") for path in (ROOT / name).rglob("*.py")}
)
# The only modules that may import an extra's packages.
EXTRAS = {
    "bedrock": ("llm/apis/bedrock.py",),
    "semantic": ("research/semantic/*.py",),
    "temporal": ("remote/temporal/*.py",),
}
# Too large for the development install, so they are not pinned with it.
LARGE_EXTRAS = {"ocr": ("readers/ocr.py",)}
NAMESPACES = {"google.auth": "google-auth", "google.genai": "google-genai", "ruamel.yaml": "ruamel.yaml"}
# Each needs a version cap in pyproject.toml, and a test of its own.
PRIVATE_USES = {"FlowboardApp._fatal_error"}


def normalised(requirement):
    name = re.match(r"[\w.-]+", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_third_party(name):
    return name.partition(".")[0] not in {"flowboard", *sys.stdlib_module_names}


@cache
def third_party_imports():
    return [(path, name) for path in SOURCES for name in imported_names(path) if is_third_party(name)]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_every_imported_package_is_declared():
    installed = importlib.metadata.packages_distributions()
    imports = third_party_imports()
    undeclared = set()
    for path, name in imports:
        declared = list(PROJECT["dependencies"])
        for extra, patterns in (EXTRAS | LARGE_EXTRAS).items():
            if any(path.match(pattern) for pattern in patterns):
                declared += PROJECT["optional-dependencies"][extra]
        top = name.partition(".")[0]
        providers = [package for prefix, package in NAMESPACES.items() if name.startswith(prefix)]
        providers = providers or installed.get(top, [top])
        if not set(map(normalised, providers)) & set(map(normalised, declared)):
            undeclared.add(f"{top} in {path.name}")
    assert len(imports) > 100 and not undeclared


def test_every_declared_package_is_pinned():
    extras = PROJECT["optional-dependencies"]
    declared = [*PROJECT["dependencies"], *(each for name in (*EXTRAS, "dev") for each in extras[name])]
    pinned = (ROOT / "constraints.txt").read_text().split()
    assert set(map(normalised, declared)) - set(map(normalised, pinned)) == {"flowboard"}


def test_no_private_module_or_name_is_imported():
    assert [name for _, name in third_party_imports() if any(map(is_private, name.split(".")))] == []


def own_classes():
    for found in pkgutil.walk_packages(flowboard.__path__, "flowboard."):
        lacks_extra = ".remote.temporal" in found.name and not importlib.util.find_spec("temporalio")
        if not (lacks_extra or found.name.endswith(("__main__", ".bedrock"))):
            module = importlib.import_module(found.name)
            tree = ast.parse(Path(module.__file__).read_bytes())
            for node in tree.body:
                if isinstance(node, ast.ClassDef):
                    yield getattr(module, node.name), node


def test_no_subclass_overrides_or_calls_a_private_method_of_another_package():
    uses = set()
    for cls, definition in own_classes():
        bases = [base for base in inspect.getmro(cls) if is_third_party(base.__module__)]
        nodes = list(ast.walk(definition))
        names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
        for name in filter(is_private, names):
            if any(name in vars(base) for base in bases):
                uses.add(f"{cls.__name__}.{name}")
    assert uses == PRIVATE_USES
