"""Sources, checked evidence and the quality gate.

Calling this package, as in `flowboard.research("QUESTION")`, calls `flowboard.api.research`.
"""

import sys
from importlib import import_module
from types import ModuleType


# Importing this package binds the name `flowboard.research`, and would hide the API's function of that
# name. So the package stands in for the function. The API is a higher layer, and is looked up by name.
class _CallablePackage(ModuleType):
    def __call__(self, /, *arguments: object, **options: object) -> object:
        return import_module("flowboard.api").research(*arguments, **options)


sys.modules[__name__].__class__ = _CallablePackage
