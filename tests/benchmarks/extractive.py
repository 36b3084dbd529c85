"""Ask the extractive mode about five public manuals, and score its reports beside two plain searches.

apt-get install python3.11-doc git-doc debian-policy debian-reference-zh-cn debian-faq-zh-cn
python -m tests.benchmarks.extractive [--set tuning] [--semantic] [--leave-out python ...]

The plain searches get flowboard's own passages, each with its nearest heading, and its own vectors.
"""

import argparse
import gzip
import json
import re
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from os import environ
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from ruamel.yaml import YAML

import flowboard
from flowboard.research.sources.index import SourceIndex
from flowboard.research.sources.terms import indexed_form
from flowboard.worker.tools.source_files import list_sources

QUESTIONS = Path(__file__).with_name("search_questions")
TOP = 8
FUSED, RANK_OFFSET = 200, 60  # reciprocal rank fusion, with its usual constant


class Found(NamedTuple):
    passages: list[str]
    match: str | None = None


def letters(text):
    return "".join(re.findall(r"[^\W_]+", text.lower()))


def holds_answer(question, passages):
    return any(letters(answer) in letters(each) for answer in question["answers"] for each in passages)


def copy_manual(manual, target):
    """One format of it, without the pages that only list the others."""
    installed = Path(manual["path"])
    if not installed.exists():
        sys.exit(f"{installed} is missing. Install {manual['package']}.")
    if target.exists():
        return
    target.mkdir(parents=True)
    if installed.suffix == ".gz":
        (target / installed.stem).write_bytes(gzip.decompress(installed.read_bytes()))
        return
    for path in installed.rglob(manual["files"]):
        if not path.is_symlink() and not any(map(path.match, manual.get("without", ()))):
            copy = target / path.relative_to(installed)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


class Searches:
    """The ways to search one manual."""

    def __init__(self, folder, project):
        self._folder, self._project = folder, project
        self._index = SourceIndex(project)
        self.indexed = self._index.refresh(list_sources([str(folder)]), lambda *progress: None)
        self.texts = self._index.texts()
        self._plain = sqlite3.connect(":memory:")
        self._plain.execute("CREATE VIRTUAL TABLE plain USING fts5(text, tokenize = 'porter unicode61')")
        rows = ((number, indexed_form(text)) for number, text in self.texts.items())
        self._plain.executemany("INSERT INTO plain (rowid, text) VALUES (?, ?)", rows)
        self._meaning = None

    def close(self):
        self._index.close()
        self._plain.close()

    def bm25(self, question):
        return self._top(self._by_bm25(question))

    def fusion(self, question):
        from flowboard.research.semantic.search import MeaningSearch

        self._meaning = self._meaning or MeaningSearch(self._index, [self._folder], "auto", may_download=True)
        scores = Counter()
        for ranking in (self._by_bm25(question), self._meaning.nearest(question).similarity):
            for rank, number in enumerate(ranking, 1):
                scores[number] += 1 / (RANK_OFFSET + rank)
        return self._top([number for number, _ in scores.most_common()])

    def report(self, question, **options):
        run = flowboard.research(
            question, sources=self._folder, extractive=True, project=self._project, **options
        )
        if run.status != "completed":
            sys.exit(f"The run did not complete: {run.reason}")
        claims = json.loads((run.path / "bundles/accepted-claims.json").read_text())["claims"]
        quotes = [claim["evidence"][0]["quote"] for claim in claims]
        assert len(re.findall(r"^\d+\. `", run.output, re.MULTILINE)) == len(quotes), "all are in the report"
        return Found(quotes, run.quality()["match"])

    def _by_bm25(self, question):
        words = dict.fromkeys(re.findall(r"[^\W_]+", indexed_form(question).lower()))
        query = "SELECT rowid FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT ?"
        rows = self._plain.execute(query, (" OR ".join(f'"{word}"' for word in words), FUSED))
        return [number for (number,) in rows]

    def _top(self, numbers):
        return Found([self._index.passage(number)[1].text for number in numbers[:TOP]])


def ask(searches, question, semantic):
    text = question["question"]
    found = {"plain BM25": searches.bm25(text), "flowboard": searches.report(text)}
    if semantic:
        found["plain fusion"] = searches.fusion(text)
        found["flowboard --semantic"] = searches.report(text, semantic=True)
    return found


def print_scores(title, asked):
    """`asked` has each question with what each search found."""
    print(f"\n{title}")
    for search in asked[0][1]:
        groups, marks = defaultdict(list), defaultdict(list)
        for question, found in asked:
            outcome = "unanswerable"
            if "answers" in question:
                held = holds_answer(question, found[search].passages)
                groups[question["group"]].append(held)
                groups["all"].append(held)
                outcome = "answered" if held else "missed"
            marks[outcome].append(found[search].match != "close")
        size = mean(sum(map(len, found[search].passages)) for _, found in asked)
        count = mean(len(found[search].passages) for _, found in asked)
        print(f"{search:21} {tally(groups)}; {count:.1f} passages, {size:,.0f} characters")
        if search.startswith("flowboard"):
            print(f"{'':21} marked weak: {tally(marks)}")


def tally(groups):
    return ", ".join(f"{name} {sum(flags)} of {len(flags)}" for name, flags in sorted(groups.items()))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--set", choices=("measured", "tuning"), default="measured")
    parser.add_argument("--semantic", action="store_true", help="also the extra; downloads two models")
    parser.add_argument(
        "--leave-out",
        nargs="+",
        default=[],
        metavar="MANUAL[:cross]",
        help="of --semantic: a manual, or its cross-language questions, which need a second embedding",
    )
    parser.add_argument("--folder", type=Path, help="keeps the manuals and caches for another run")
    return parser.parse_args()


def measure(options, folder):
    environ["XDG_CACHE_HOME"], environ["XDG_STATE_HOME"] = str(folder / "cache"), str(folder / "state")
    questions, asked = YAML(typ="safe").load(QUESTIONS / f"{options.set}.yaml"), []
    (folder / "project").mkdir(parents=True, exist_ok=True)
    for name, manual in YAML(typ="safe").load(QUESTIONS / "manuals.yaml").items():
        copy_manual(manual, folder / name)
        with closing(Searches(folder / name, folder / "project")) as searches:
            print(f"{name}: {searches.indexed.passages:,} passages", flush=True)
            passages = [letters(text) for text in searches.texts.values()]
            for question in (each for each in questions if each["corpus"] == name):
                question["group"] = "cross" if question.get("cross") else manual["language"]
                labels = [letters(answer) for answer in question.get("answers", ())]
                if labels and not any(label in text for label in labels for text in passages):
                    print(f"  No one passage holds the answer, so all miss: {question['question']}")
                left_out = {name, f"{name}:{question['group']}"}.intersection(options.leave_out)
                asked.append((question, ask(searches, question, options.semantic and not left_out)))
    return asked


def main():
    options = parse_options()
    # The hub's client puts its models under XDG_CACHE_HOME too, and they are worth keeping.
    environ.setdefault(
        "HF_HOME", str(Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface"))
    )
    with tempfile.TemporaryDirectory() as temporary:
        asked = measure(options, (options.folder or Path(temporary)).resolve())
    print_scores(
        "Reports that hold the answer", [(each, dict(list(found.items())[:2])) for each, found in asked]
    )
    if options.semantic:
        print_scores("With the extra", [(each, found) for each, found in asked if "plain fusion" in found])


if __name__ == "__main__":
    main()
