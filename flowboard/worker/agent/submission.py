"""The schema of `submit_result`, and the result that a call of it, or a plain answer, stands for."""

from contextlib import suppress

from pydantic import ValidationError

from flowboard.domain.job import Contract
from flowboard.domain.result import SEVERITIES, Result, as_text, read_severity, read_verdict
from flowboard.domain.value import Json
from flowboard.llm.replies import arguments as reading
from flowboard.llm.replies.json_text import UnreadableJson, decoded, json_answer, read_json
from flowboard.llm.request import ToolSpec
from flowboard.research.quality.reviews import VERDICTS
from flowboard.worker.agent.conversation import SUBMIT
from flowboard.worker.output_schema import Schema, embedded, schema_fault, schema_problems

_SUMMARY_LENGTH = 300
_FIELDS = ("summary", "output", "findings", "gaps", "conflicts", "verdict")
_TEXT: Schema = {"type": "string"}
_ANYTHING: Schema = {"anyOf": [_TEXT, {"type": "object"}, {"type": "array", "items": {}}]}


class InvalidSubmission(Exception):
    """The agent's submission is not a valid result. The message tells it what to change."""

    def __init__(self, message: str = "", fault: str | None = None) -> None:
        super().__init__(message)
        self.fault = fault  # the same for results that miss their schema in the same way


def _object(required: list[str], **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": required}


def _list(items: Schema, description: str) -> Schema:
    return {"type": "array", "items": items, "description": description}


_EVIDENCE = _object(["source", "quote"], source=_TEXT, quote=_TEXT)
_FINDING = _object(
    ["claim"],
    claim=_TEXT,
    confidence={"type": "string", "enum": ["low", "medium", "high"]},
    evidence=_list(
        _EVIDENCE, "Each source is a path or URL that was opened. Copy each quote exactly: it is checked."
    ),
)
_SEVERITY: Schema = {
    "type": "string",
    "enum": list(SEVERITIES),
    "description": "The harm if it is real. high: wrong results, lost data, a security hole or a crash in "
    "ordinary use. medium: a defect in rarer cases, or new behaviour with no test. low: the rest.",
}
_DEFECT = _object(["claim", "severity", "evidence"], **_FINDING["properties"], severity=_SEVERITY)
_SUMMARY: Schema = {**_TEXT, "description": "The outcome, in one to three sentences."}
_DRAFT = _object(
    ["summary", "output"],
    summary=_SUMMARY,
    output={**_TEXT, "description": "The whole report, as Markdown."},
    gaps=_list(
        _TEXT, "Evidence that the answer needs and that you were not given. The supervisor is asked for it."
    ),
)
_DRAFT_REVIEW = _object(
    ["summary", "verdict", "output"],
    summary=_SUMMARY,
    verdict={**_TEXT, "enum": list(VERDICTS)},
    output=_object(
        ["supported", "unsupported"],
        supported=_list(_TEXT, "Labels of citations."),
        unsupported=_list(_object(["citation", "reason"], citation=_TEXT, reason=_TEXT), "The other labels."),
        cleared=_list(
            _object(["item", "reason", "quote"], item=_TEXT, reason=_TEXT, quote=_TEXT),
            "Flagged items that are right.",
        ),
        notes={**_TEXT, "description": "Anything else that the writer must fix."},
    ),
)


def submit_tool(contract: Contract) -> ToolSpec:
    return ToolSpec(
        SUBMIT, "Submit your result. This ends your work, so call it last.", _parameters(contract)
    )


def _parameters(contract: Contract) -> Schema:
    if contract.citable is not None and not contract.verdicts:
        return _DRAFT_REVIEW if contract.kind == "reviewer" else _DRAFT
    output = _TEXT if contract.kind == "writer" else _ANYTHING
    definitions: Schema = {}
    if contract.output_schema is not None:
        output, definitions = embedded(contract.output_schema)
    needs_output = contract.output_schema is not None or contract.kind == "writer"
    parameters = _object(
        ["summary", "output"] if needs_output else ["summary"],
        summary=_SUMMARY,
        output={"description": "The whole of what the task asks for.", **output},
        findings=_list(_FINDING, "Separate claims, if the task is to find things out or to review."),
        gaps=_list(_TEXT, "What you could not do or find out."),
        conflicts=_list(_TEXT, "Where your sources disagree."),
        verdict={**_TEXT, "description": "One word, if you were asked to judge."},
    )
    if contract.verdicts:
        parameters["properties"] |= {
            "findings": _list(_DEFECT, "One for each defect. A defect that is not listed here is lost."),
            "verdict": {**_TEXT, "enum": list(contract.verdicts)},
        }
        parameters["required"] += ["findings", "verdict"]
    return parameters | definitions


def takes_plain_answer(contract: Contract) -> bool:
    return contract.kind in ("work", "writer") and contract.output_schema is None and not contract.verdicts


def read_arguments(text: str) -> dict[str, Json]:
    try:
        return reading.read_arguments(text)
    except UnreadableJson as error:
        raise InvalidSubmission(str(error)) from error


def plain_result(text: str, contract: Contract) -> Result:
    if not text.strip():
        raise InvalidSubmission(
            f"your reply was empty. Continue with the task, and call {SUBMIT} when it is done."
        )
    if takes_plain_answer(contract):
        return Result(summary=_summary_of(text), output=text.strip())
    with suppress(UnreadableJson):
        if result := _json_result(*json_answer(text), contract):
            return result
    if contract.verdicts:
        raise InvalidSubmission(
            f"a plain message is not passed on. Call {SUBMIT} with each defect in `findings`. "
            + _verdict_rule(contract)
        )
    raise InvalidSubmission(
        f"a plain message is not passed on. Call {SUBMIT} with your result.",
        None if contract.output_schema is None else "not JSON",
    )


def _json_result(value: Json, words: str, contract: Contract) -> Result | None:
    """An answer in JSON is the output that the schema asks for, or else the arguments of `submit_result`."""
    schema = contract.output_schema
    required = set(submit_tool(contract).parameters["required"])
    is_submission = isinstance(value, dict) and required <= value.keys() <= set(_FIELDS)
    if schema is None or contract.kind not in ("work", "writer") or contract.verdicts:
        return _result(value, contract) if is_submission and not words else None
    if is_submission and "output" not in schema.get("properties", ()):
        return _result(value, contract)
    return _result({"summary": words, "output": value}, contract)


def _summary_of(output: Json) -> str:
    paragraph = as_text(output).strip().partition("\n\n")[0]
    return paragraph if len(paragraph) <= _SUMMARY_LENGTH else paragraph[:_SUMMARY_LENGTH] + "…"


def submitted_result(arguments: str, contract: Contract) -> Result:
    """May import jsonschema: call it in a thread."""
    return _result(read_arguments(arguments), contract)


def _result(given: dict[str, Json], contract: Contract) -> Result:
    if unknown := [name for name in given if name not in _FIELDS]:
        raise InvalidSubmission(
            f"{SUBMIT} has no '{unknown[0]}'. It takes {', '.join(_FIELDS)}; your data goes in output.",
            None if contract.output_schema is None else "not in output",
        )
    output = _output(given.get("output"), contract)
    given = reading.repaired({**given, "output": None}, submit_tool(contract).parameters)
    summary = as_text(given.get("summary") or "").strip()
    if not summary and output is not None:
        summary = _summary_of(output)
    if not summary:
        raise InvalidSubmission("the result is empty. Give a summary of the outcome.")
    lists = {name: [as_text(each) for each in _as_list(given.get(name))] for name in ("gaps", "conflicts")}
    findings = [_finding(each, contract) for each in _as_list(given.get("findings"))]
    verdict = _verdict(given.get("verdict"), contract, has_findings=bool(findings))
    try:
        return Result.model_validate(
            {"summary": summary, "output": output, "verdict": verdict, "findings": findings, **lists}
        )
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
        raise InvalidSubmission("; ".join(problems) + ".") from error


def _verdict(given: Json, contract: Contract, *, has_findings: bool) -> str | None:
    text = None if given in (None, "") else as_text(given)
    if not contract.verdicts:
        return text
    if text is None and not contract.reviews:
        # Its findings say enough. With none, `review_problems` asks for the verdict.
        return "fail" if has_findings else None
    verdict = read_verdict(text) or (text or "").strip().casefold()
    if verdict not in contract.verdicts:
        raise InvalidSubmission(_verdict_rule(contract))
    return verdict


def _verdict_rule(contract: Contract) -> str:
    return f"`verdict` must be {' or '.join(contract.verdicts)}."


def review_problems(result: Result, contract: Contract) -> list[str]:
    """What would make a merged review incomplete. The agent gets one chance to fix it."""
    if not contract.verdicts or contract.reviews or result.findings:
        return []
    if result.verdict is None:
        return [f"{_verdict_rule(contract)} Put each defect, if there is any, in `findings`."]
    if result.verdict == "fail":
        return ["The verdict is fail, but `findings` is empty. Put each defect there, with its evidence."]
    return []


def _output(given: Json, contract: Contract) -> Json:
    schema = contract.output_schema
    if schema is None:
        if contract.kind == "writer":
            return given
        return None if given == "" else decoded(given)
    if not schema_problems(given, schema):
        return given
    output = reading.repaired(given, schema)
    if isinstance(output, str):  # the schema refuses this string, but it may take what the string holds
        with suppress(UnreadableJson):
            inner = read_json(output)
            if not schema_problems(inner, schema):
                return inner
    problems = schema_problems(output, schema)
    if not problems:
        return output
    raise InvalidSubmission(
        "output does not fit its schema.\n" + "\n".join(f"- {problem}" for problem in problems),
        schema_fault(output, schema),
    )


def _as_list(value: Json) -> list[Json]:
    return [each for each in (value if isinstance(value, list) else [value]) if each]


def _finding(given: Json, contract: Contract) -> Json:
    """A locator or a hash from the model is left out: only the engine sets those."""
    if not isinstance(given, dict):
        given = {"claim": given}
    evidence = [
        {name: each[name] for name in ("source", "quote") if name in each} if isinstance(each, dict) else each
        for each in _as_list(given.get("evidence"))
    ]
    confidence = str(given.get("confidence") or "medium").strip().lower()
    severity = read_severity(given.get("severity"))
    if contract.verdicts and severity is None:
        severity = "high"  # a defect that was not rated is not taken for a harmless one
    return {"claim": given.get("claim"), "confidence": confidence, "evidence": evidence, "severity": severity}
