"""How often the figure rule flags a true claim, and how many changed figures it catches.

    python tests/benchmarks/wice.py PATH/TO/wice/data/entailment_retrieval/claim/test.jsonl [CLAIMS]

WiCE (github.com/ryokamoi/wice; Kamoi and others, 2023) has sentences of Wikipedia, each with the page that it
cites and the sentences there that support it, as people labelled them. Those sentences stand for the quotes.
A file of its `oracle_chunks/claim/` works too: the source is then only the part of the page that it has.
"""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from flowboard.domain.job import DraftTerms
from flowboard.domain.result import Evidence
from flowboard.research.checking.checker import check_draft

CLAIM = "c-00000001"
DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
NUMBER = re.compile(rf"(?<![\w.,]){DIGITS.pattern}")


class Case(NamedTuple):
    claim: str
    sentences: dict[int, str]  # of the source, by their place in it
    supporting: set[int]

    @property
    def source(self):
        """A sentence that a chunk leaves out still keeps its neighbours apart."""
        return "\n".join(self.sentences.get(index, "." * 100) for index in range(max(self.sentences) + 1))

    @property
    def quotes(self):
        return [self.sentences[index] for index in sorted(self.supporting & set(self.sentences))]


def supported_cases(path):
    cases = {}
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if row["label"] == "supported":
            meta = row["meta"]
            case = cases.setdefault(meta["id"], Case(row["claim"], {}, set()))
            places = meta.get("chunk_idx", range(len(row["evidence"])))
            case.sentences.update(zip(places, row["evidence"], strict=True))
            case.supporting.update(meta.get("oracle_idx", ()), *row.get("supporting_sentences", ()))
    return list(cases.values())


def flags_of(claim, case):
    quotes = tuple(Evidence(source="page", quote=quote, sha256="page") for quote in case.quotes)
    # As a table's row, so that one citation covers a claim of several sentences.
    draft = f"| Claim |\n|---|\n| {claim.replace('|', ' ')} [{CLAIM}] |"
    return check_draft(draft, DraftTerms(claims={CLAIM: quotes}), {"page": case.source}).flags


def verdicts(claim, case):
    kinds = {flag.kind for flag in flags_of(claim, case)}
    digits = set(DIGITS.findall(claim))
    return {
        "figure in no cited source": bool(kinds & {"figure", "calculation"}),
        "that, or only distant": bool(kinds & {"figure", "calculation", "distant"}),
        "misplaced, or another rate": bool(kinds & {"misplaced", "rate"}),
        "any flag": bool(kinds),
        "quotation": "quotation" in kinds,
        "negation": "negation" in kinds,
        "baseline: digits not in the source": any(each not in case.source for each in digits),
        "baseline: digits not in the quotes": any(each not in " ".join(case.quotes) for each in digits),
    }


def changed(case, chance):
    """The claim with one number changed: its last digit, and to another number of the source."""
    numbers = list(NUMBER.finditer(case.claim))
    if not numbers:
        return
    found = chance.choice(numbers)
    before, old, after = case.claim[: found.start()], found[0], case.claim[found.end() :]
    yield "last digit changed", f"{before}{old[:-1]}{(int(old[-1]) + chance.randint(1, 9)) % 10}{after}"
    others = sorted({each for each in NUMBER.findall(case.source) if len(each) == len(old)} - {old})
    if others:
        yield "another number of the source", before + chance.choice(others) + after


def main(path, most=None):
    chance, totals, flagged = random.Random(0), Counter(), {}
    for case in supported_cases(Path(path))[: int(most) if most else None]:
        for group, claim in [("supported claims", case.claim), *changed(case, chance)]:
            if group != "supported claims" and verdicts(case.claim, case)["that, or only distant"]:
                continue  # it would be flagged whatever was changed
            totals[group] += 1
            found = {name: int(is_flagged) for name, is_flagged in verdicts(claim, case).items()}
            flagged.setdefault(group, Counter()).update(found)
    for group, total in totals.items():
        print(f"{group}: {total}")
        for name, count in flagged[group].items():
            print(f"  {name:36} {count:4} {count / total:6.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
