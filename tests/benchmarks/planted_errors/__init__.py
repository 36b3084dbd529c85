"""True and false sentences about small sources, and what the checks of a draft make of each."""

import re
from pathlib import Path

import yaml

from flowboard.domain.job import DraftTerms
from flowboard.domain.result import Evidence
from flowboard.research.checking.checker import check_draft

GROUPS = ("right", "column", "subject", "rate")
CLAIM = "c-00000001"


def flags_of(sentence, case):
    name = case.get("name", "source.md")
    quotes = re.findall("«(.*?)»", case["source"], re.DOTALL)
    claims = {CLAIM: tuple(Evidence(source=name, quote=quote, sha256="text") for quote in quotes)}
    text = re.sub("[«»]", "", case["source"])
    return check_draft(f"{sentence} [{CLAIM}]", DraftTerms(claims=claims), {"text": text}).flags


def outcomes(name):
    """The group, the sentence and its flags, for each sentence of a set."""
    for case in yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")):
        for group in GROUPS:
            for sentence in case.get(group, ()):
                yield group, sentence, flags_of(sentence, case)
