"""The form that starts a review of the project's changes."""

from flowboard.domain.errors import InputError
from flowboard.domain.settings import Budget
from flowboard.i18n import mark, tr
from flowboard.screens.board.limits import budget_fields, budget_over
from flowboard.screens.widgets.form import Answers, Field, FormDialog
from flowboard.store.folder import RunFolder
from flowboard.views.ports import Launcher


def review_form(launcher: Launcher) -> FormDialog[RunFolder]:
    async def submit(typed: Answers) -> RunFolder:
        if typed["test"] and not typed["fix"]:
            raise InputError(mark("Only a fix is tested. Tick Fix, or empty the test command."))
        budget = budget_over(Budget(), typed)
        request = await launcher.review_request(
            base=typed["base"] or None,
            staged=bool(typed["staged"]),
            focus=typed["focus"] or None,
            fix=bool(typed["fix"]),
            test=typed["test"] or None,
        )
        settings = request.settings.model_copy(update={"budget": budget})
        return await launcher.start(request.model_copy(update={"settings": settings}))

    fields = [
        Field("focus", tr("Focus"), "", tr("what to look hardest at (optional)")),
        Field("base", tr("Base"), "", tr("such as main: also the commits since then (optional)")),
        Field("staged", tr("Staged"), False, tr("only what is staged")),
        Field("fix", tr("Fix"), False, tr("let me tick findings, and have an agent fix them")),
        Field("test", tr("Test command"), "", tr("what a fix must pass; without one it is not tested")),
        *budget_fields(Budget()),
    ]
    detail = tr("Three reviewers read your uncommitted changes, for correctness, security and tests.")
    return FormDialog(tr("Review your changes"), fields, submit, tr("Start"), detail)
