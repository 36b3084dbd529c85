"""Ask the extractive mode about Python's manual, through the real command, and score its reports.

python tests/benchmarks/extractive.py [--set tuning] [--manual FOLDER]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ruamel.yaml import YAML

from flowboard.research.sources.documents import document_text

FLOWBOARD = Path(sys.executable).with_name("flowboard")
QUESTIONS = Path(__file__).with_name("extractive_questions.yaml")


class Asked(NamedTuple):
    quotes: list[str]  # of the delivered report; none if the run was blocked
    index: dict
    seconds: float
    cpu_seconds: float


def words(text):
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def ask(question, manual, home, run_id):
    def flowboard(*arguments):
        # An empty home and no variables: no model is configured, and the first run finds no cache.
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        return subprocess.run(
            [FLOWBOARD, *arguments], cwd=home, env=environment, capture_output=True, text=True
        )

    began, before = time.monotonic(), os.times()
    done = flowboard("research", question, "--sources", manual, "--headless", "--id", run_id)
    seconds, cpu_seconds = time.monotonic() - began, sum(os.times()[2:4]) - sum(before[2:4])
    nodes = json.loads(flowboard("status", run_id, "--json").stdout or "{}").get("nodes")
    if not nodes or any(node["status"] == "failed" for node in nodes.values()):
        sys.exit(f"The run did not work:\n{done.stderr}")
    quotes = re.findall(r"(?:^>.*\n)+", done.stdout, re.MULTILINE) if done.returncode == 0 else []
    return Asked(quotes, nodes["index"]["output"], seconds, cpu_seconds)


def place_of(answer, quotes):
    return next((number for number, quote in enumerate(quotes, 1) if words(answer) in words(quote)), None)


def check_labels(questions, manual):
    pages = [words(document_text(page)) for page in manual.rglob("*.html")]
    for entry in questions:
        if "answer" in entry and not any(words(entry["answer"]) in page for page in pages):
            sys.exit(f"{manual} does not say '{entry['answer']}'. Is it the manual of Python 3.11?")


def report(questions, runs):
    answerable = [(entry, run) for entry, run in zip(questions, runs, strict=True) if "answer" in entry]
    others = [run for entry, run in zip(questions, runs, strict=True) if "answer" not in entry]
    places = [place_of(entry["answer"], run.quotes) for entry, run in answerable]
    cold, *warm = runs
    print(f"\nHold the answering passage: {sum(map(bool, places))} of {len(places)}")
    print(f"Have it first: {places.count(1)}")
    print(f"Passages in a report, median: {median(len(run.quotes) for _, run in answerable)}")
    print(f"Unanswerable and blocked: {sum(not run.quotes for run in others)} of {len(others)}")
    print(f"Index: {cold.index}")
    print(f"First run: {cold.seconds:.1f} s, CPU {cold.cpu_seconds:.1f} s")
    seconds, cpu_seconds = median(run.seconds for run in warm), median(run.cpu_seconds for run in warm)
    print(f"Later runs, median: {seconds:.1f} s, CPU {cpu_seconds:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=("measured", "tuning"), default="measured")
    parser.add_argument("--manual", type=Path, default=Path("/usr/share/doc/python3.11/html"))
    options = parser.parse_args()
    questions, runs = YAML().load(QUESTIONS)[options.set], []
    check_labels(questions, options.manual)
    with tempfile.TemporaryDirectory() as home:
        for number, entry in enumerate(questions):
            runs.append(
                run := ask(entry["question"], options.manual.resolve(), Path(home), f"question-{number}")
            )
            place = place_of(entry["answer"], run.quotes) if "answer" in entry else None
            print(f"{place or '-'} of {len(run.quotes)}  {entry['question']}")
    report(questions, runs)


if __name__ == "__main__":
    main()
