"""Which files must be wholly translated. Add a file when it is done."""

EVERYTHING = ("flowboard/**/*.py", "screens/**/*.py")

# In these, no English is unmarked, and all that is marked has a translation.
FINISHED = (
    "flowboard/cli/headless.py",
    "flowboard/views/all_folders.py",
    "flowboard/views/amounts.py",
    "flowboard/views/best_of/comparison.py",
    "flowboard/views/best_of/page.py",
    "flowboard/views/best_of/text.py",
    "flowboard/views/board/**/*.py",
    "flowboard/views/costs.py",
    "flowboard/views/draft_notes.py",
    "flowboard/views/event_lines.py",
    "flowboard/views/facts.py",
    "flowboard/views/guidance.py",
    "flowboard/views/home_inbox.py",
    "flowboard/views/inbox.py",
    "flowboard/views/model_display.py",
    "flowboard/views/names.py",
    "flowboard/views/open_runs.py",
    "flowboard/views/outcomes.py",
    "flowboard/views/past_runs.py",
    "flowboard/views/remedies.py",
    "flowboard/views/run_diff.py",
    "flowboard/views/run_requests.py",
    "flowboard/views/styles.py",
    "flowboard/views/summary.py",
    "flowboard/views/text/gates.py",
    "flowboard/views/text/open_runs.py",
    "flowboard/views/text/progress.py",
    "flowboard/views/text/runs.py",
    "flowboard/views/turns/summary.py",
    "flowboard/views/waits.py",
    "flowboard/views/words.py",
    "flowboard/views/workers.py",
    "screens/*.py",
    "screens/configuring/*.py",
    "screens/home/language.py",
    "screens/home/screen.py",
    "screens/keyboard/*.py",
    "screens/widgets/*.py",
)

# These also word things for models, files or rare errors. What they mark has a translation.
PARTLY_MARKED = (
    "flowboard/cli/*.py",
    "flowboard/config/**/*.py",
    "flowboard/domain/**/*.py",
    "flowboard/engine/**/*.py",
    "flowboard/llm/*.py",
    "flowboard/research/quality/*.py",
    "flowboard/store/*.py",
    "screens/commands/*.py",
)
