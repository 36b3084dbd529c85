"""Plain data as YAML that reads back the same, whatever its text holds."""

import io

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from flowboard.domain.value import Json

_LONGEST_INLINE_LIST = 80  # characters


def as_yaml(data: Json) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1_000_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_styled(data), text)
    return text.getvalue()


def _styled(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _styled(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        items = CommentedSeq(map(_styled, value))
        is_words = all(isinstance(each, str) and each.replace("-", "_").isidentifier() for each in value)
        if is_words and len(", ".join(value)) <= _LONGEST_INLINE_LIST:
            items.fa.set_flow_style()
        return items
    if not isinstance(value, str):
        return value
    # In double quotes a control code is an escape, which the export does not have to make visible.
    if not value.replace("\n", "").isprintable() or value[:1].isspace() or value.endswith("\n\n"):
        return DoubleQuotedScalarString(value)
    return LiteralScalarString(value) if "\n" in value else value
