"""Questions and approvals. The agent is stopped while one waits, and is told the answer when it resumes.

It then makes its call again under a new id. So an answer is filed under what the call does.
"""

import hashlib

from flowboard.domain.question import Question, is_yes
from flowboard.domain.transcript import Entry, Note, Prompt
from flowboard.worker.agent.conversation import Conversation, note, since
from flowboard.worker.context import Context


class Questions:
    def __init__(self, context: Context, conversation: Conversation) -> None:
        self._answers, self._conversation = context.job.answers, conversation
        self._used = {each.data for each in _notes(conversation.entries, "approved")}

    def id_for(self, identity: str) -> str:
        """A yes is for one call, so the same call has a new id once its yes is used."""
        digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        number = 1
        while f"{digest}.{number}" in self._used:
            number += 1
        return f"{digest}.{number}"

    def answer_to(self, call: str) -> str | None:
        return self._answers.get(call)

    def use_approval(self, call: str) -> Note:
        self._used.add(call)
        return note("approved", "The person allowed this call.", call)

    def answer_prompt(self) -> list[Entry]:
        """For an agent that resumes because its question was answered."""
        asked = _notes(since(self._conversation.entries, "answered"), "asked")
        if not asked:
            return []
        question = Question.model_validate(asked[-1].data, extra="ignore")
        answer = self.answer_to(question.call)
        if answer is None:
            return []
        if question.kind == "question":
            text = f"You asked: {question.text}\n\nThe answer: {answer}\n\nGo on with your task."
        elif is_yes(answer):
            text = f"The person was asked: {question.text}\n\nThey said yes. Make exactly that call again."
        else:
            text = f"The person was asked: {question.text}\n\nThey said: {answer}\n\nGo on without that call."
        return [note("answered", "The agent resumes with the answer."), Prompt(origin="engine", text=text)]


def asked_note(question: Question) -> Note:
    return note("asked", "The agent is stopped until this is answered.", question.model_dump(mode="json"))


def _notes(entries: list[Entry], topic: str) -> list[Note]:
    return [entry for entry in entries if isinstance(entry, Note) and entry.topic == topic]
