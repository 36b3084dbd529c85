"""python -m tests.translation [PATTERN...]: unmarked English, then catalog entries to fill in."""

import sys

import polib

from tests.translation.areas import EVERYTHING
from tests.translation.problems import unmarked, untranslated
from tests.translation.sources import source_files

for line in unmarked(source_files(*sys.argv[1:] or ["screens/**/*.py"])):
    print(f"# unmarked: {line}")
for key, where in untranslated(source_files(*sys.argv[1:] or EVERYTHING), "zh").items():
    plural = {"msgid_plural": key.plural, "msgstr_plural": {0: ""}} if key.plural else {}
    print(f"\n# {where}\n{polib.POEntry(msgctxt=key.context or None, msgid=key.text, **plural)}", end="")
