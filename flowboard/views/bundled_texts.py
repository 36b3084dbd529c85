"""What the bundled graphs and roles say, in the person's language. A run stores their English."""

from typing import TYPE_CHECKING

from flowboard.i18n import is_english, mark, translated

if TYPE_CHECKING:  # home imports this before its first paint
    from flowboard.domain.state import RunState

TOUR_GOAL = mark("Tour the board by measuring this folder (needs no model)")
_SUMMARIES = (
    TOUR_GOAL,
    mark("A guided run with a verdict, a failure, a retry and a replay. It needs no model."),
    mark("Audit the riskiest files of this project"),
    mark("Pick the files that matter most, review each, and write a report. It changes nothing."),
    mark("Sort a spreadsheet of support tickets by topic and urgency"),
    mark("One agent for each row of a spreadsheet."),
    mark("Review the uncommitted changes"),
    mark("Review a change from several angles, and merge the findings."),
    mark("Fix why the tests fail, with a review. `test` is the command that runs them."),
    mark("Write, test and review a change, on a branch. `test` is the command that runs your tests."),
    mark("Judges, independently of the writer, whether each cited quote supports its sentence."),
    mark("Settles the gaps and conflicts that its node names in `resolves`, and nothing else."),
    mark("Writes the report from the accepted claims alone, citing each by its id. It cannot search."),
    mark(
        "Answers one sub-question from the web or the person's files, with findings that quote their sources."
    ),
    mark(
        "Checks code, a diff or another node's result, and reports real defects with evidence. "
        "Changes nothing."
    ),
    mark("Explores files quickly and reports where things are and how they fit. Changes nothing."),
    mark("Plans a run, judges each result, and replans until the goal is met"),
    mark("Carries out one well-defined task, with edits and commands where the run allows them."),
    mark("Turns the results of other nodes into one clear document. Changes nothing."),
)
_TOUR_NAMES = (
    mark("Look around", context="tour"),
    mark("Measure", context="tour"),
    mark("Report", context="tour"),
    mark("List the files"),
    mark("Read the latest commits"),
    mark("Count files by extension"),
    mark("Count files by folder"),
    mark("Fail once, on purpose"),
    mark("Put it together"),
)
_EXTRACTIVE_NAMES = (
    mark("Prepare", context="extractive"),
    mark("Extract", context="extractive"),
    mark("Compose", context="extractive"),
    mark("Index the sources"),
    mark("Closest passages"),
    mark("From sections on the subject"),
    mark("Exceptions and changes"),
    mark("Extractive report"),
)


def bundled_text(text: str) -> str:
    """A goal or a description. One that no bundled file has comes back as it is."""
    return _among(_SUMMARIES, text)


def tour_name(goal: str, name: str) -> str:
    """Where only a run's goal is known."""
    return _among(_TOUR_NAMES, name) if goal == TOUR_GOAL else translated(name)


def shown_name(state: "RunState", name: str) -> str:
    """A label or a task's name. The words of a person or a model are left as they are."""
    index = state.nodes.get("index")
    if index and index.spec.step == "index-sources":
        return _among(_EXTRACTIVE_NAMES, name)
    return tour_name(state.goal, name)


def _among(known: tuple[str, ...], text: str) -> str:
    if is_english() or text not in known:
        return translated(text)
    return translated(known[known.index(text)])
