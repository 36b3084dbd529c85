"""Configuration files report a bad field as graph files do: by its path, with a suggestion that fits."""

import pytest

from flowboard.config.loaded import load
from flowboard.domain.validation import FieldError
from tests.support.configs import write

MODELS = {"version": 1, "roles": {}, "profiles": {}}


@pytest.mark.parametrize(
    ("name", "data", "path", "ending"),
    [
        (
            "graph-models.json",
            MODELS | {"roles": {"a": {"thinking": "hgih"}}},
            "roles.a.thinking",
            "Did you mean 'high'?",
        ),
        (
            "graph-models.json",
            MODELS | {"roles": {"a": {"modle": "p/m"}}},
            "roles.a.modle",
            "Did you mean 'model'?",
        ),
        (
            "graph-models.json",
            MODELS | {"thinking": "low"},
            "thinking",
            "Known: models, profiles, roles, version.",
        ),
        ("graph-models.json", MODELS | {"roles": {"A": {}}}, "roles.A", "digits and . _ -."),
        ("settings.json", {"skills": [7]}, "skills.0", "should be a valid string."),
        (
            "settings.json",
            {"subagents": {"defaultThinking": "lwo"}},
            "subagents.defaultThinking",
            "Did you mean 'low'?",
        ),
    ],
)
def test_an_error_has_the_path_as_written_and_suggests_only_what_is_valid_there(
    project, name, data, path, ending
):
    file = write(project / ".pi" / name, data)
    with pytest.raises(FieldError) as caught:
        load(project)
    error = caught.value
    assert (error.file, ".".join(map(str, error.key_path))) == (file, path)
    assert error.message.startswith(f"{path}: ")
    assert error.message.endswith(ending)
    assert error.line > 1
