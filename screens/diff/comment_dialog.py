"""The dialog in which a comment is written. What was typed is dropped only after a yes."""

from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from flowboard.i18n import tr
from flowboard.screens.widgets.dialogs import ConfirmDialog
from flowboard.screens.widgets.message_dialog import MessageDialog
from flowboard.screens.widgets.text_box import TextBox
from flowboard.store.comments import Comment
from flowboard.views.diff.layout import comment_title
from flowboard.views.words import clip

_QUOTED_LINES = 4


class CommentDialog(MessageDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "Cancel")]

    def __init__(self, comment: Comment, text: str, problem: str) -> None:
        quote = [clip(line.expandtabs(4), 130) for line in comment.quote[:_QUOTED_LINES]]
        if len(comment.quote) > _QUOTED_LINES:
            quote.append("…")
        hint, detail = tr("What should be different"), problem or "\n".join(quote)
        super().__init__(comment_title(comment), tr("save"), hint, detail, decides=False)
        self._saved, self._text = comment.text, text

    def on_mount(self) -> None:
        self.query_one(TextBox).write(self._text)

    @work
    async def action_cancel(self) -> None:
        if self.query_one(TextBox).text.strip() not in ("", self._saved):
            question = ConfirmDialog(tr("Discard what you have typed?"), "", tr("Discard"), tr("Keep typing"))
            if not await self.app.push_screen_wait(question):
                return
        self.dismiss(None)
