"""How many planted errors are flagged, and how many true sentences.

python -m tests.benchmarks.planted_errors held_out|tuning [--list]
"""

import sys

from tests.benchmarks.planted_errors import GROUPS, outcomes

found = list(outcomes(sys.argv[1]))
for name in GROUPS:
    flagged = [bool(flags) for group, _, flags in found if group == name]
    print(f"{name:8} {sum(flagged):3} of {len(flagged):3} flagged")
if "--list" in sys.argv:
    for group, sentence, flags in found:
        if bool(flags) == (group == "right"):
            print(group, repr(sentence), [(flag.kind, flag.text, flag.elsewhere) for flag in flags])
