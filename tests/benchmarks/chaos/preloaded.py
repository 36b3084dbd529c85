"""What the fork server imports. It takes seconds, which would be most of each engine's short life."""

import gc
import pkgutil
from importlib import import_module

import flowboard

_PACKAGES = ("api", "cli", "config", "engine", "research", "store", "views", "worker")
_MODULES = (
    *(f"flowboard.llm.apis.{name}" for name in ("openai", "anthropic", "google")),
    *("openai.resources.chat", "openai.resources.responses", "anthropic.resources", "genai_prices.data"),
    *("jsonschema", "ruamel.yaml", "trafilatura"),
    "tests.benchmarks.chaos.processes",
)

for package in _PACKAGES:
    for found in pkgutil.walk_packages([f"{flowboard.__path__[0]}/{package}"], f"flowboard.{package}."):
        import_module(found.name)
for name in _MODULES:
    import_module(name)
gc.freeze()  # or each engine's first collection copies all of this memory
