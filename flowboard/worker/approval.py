"""Asks a person to approve a tool call or a command."""

from flowboard.config.secrets import redact
from flowboard.domain.question import is_yes
from flowboard.worker.context import Context, ToolError


def require_approval(context: Context, question: str) -> None:
    """Raises NeedsAnswer until the person has answered, and ToolError unless the answer is yes."""
    answer = context.ask(redact(question, context.resources.snapshot), ("yes", "no"), approval=True)
    if not is_yes(answer):
        raise ToolError(f"The person did not allow this. Their answer: {answer}")
