import pytest

from flowboard.config.freeze import freeze
from flowboard.domain.errors import InputError
from flowboard.domain.models.routing import skills_of, system_prompt
from tests.support.configs import home_folder, role_file, write


def skill(folder, name, description="Helps.", more=""):
    return write(
        folder / name / "SKILL.md", f"---\nname: {name}\ndescription: {description}\n{more}---\nSTEPS"
    )


def prompt(project, header, skills=None):
    role_file(project / ".pi", "r", header, "OWN")
    return system_prompt(freeze(project, model=None), "r", skills)


def test_replace_and_append(project):
    assert prompt(project, "systemPromptMode: replace") == "OWN"
    assert prompt(project, "") == f"{freeze(project, model=None).base_prompt}\n\nOWN"
    assert "notes.md" in prompt(project, "defaultReads: notes.md")


def test_context_files_come_from_the_user_then_down_to_the_project(project):
    write(home_folder() / "AGENTS.md", "MINE")
    write(project.parent / "CLAUDE.md", "ABOVE")
    write(project / "AGENTS.override.md", "HERE")
    write(project / "AGENTS.md", "HIDDEN")

    def words(header):
        return [line for line in prompt(project, header).splitlines() if line.isupper()]

    assert words("") == ["OWN", "ABOVE", "HERE"]
    assert words("inheritGlobalContext: true") == ["OWN", "MINE", "ABOVE", "HERE"]
    assert words("inheritProjectContext: false") == ["OWN"]
    assert freeze(project, model=None).model_dump_json().count("HERE") == 1


def test_an_unreadable_context_file_stops_only_those_who_inherit_it(project):
    (project / "AGENTS.md").write_bytes("规则".encode("gbk"))
    role_file(project / ".pi", "apart", "inheritProjectContext: false")
    roles = freeze(project, model=None).roles
    assert "UTF-8" in roles["scout"].problems[0]
    assert roles["apart"].problems == ()


def test_skills_are_listed_and_not_pasted_in(project):
    skill(home_folder() / "skills", "lint", "The user's.")
    path = skill(project / ".pi/skills/group", "lint", "When to use: always, see #2")
    skill(project / ".agents/skills", "secret-sauce", more="disable-model-invocation: true\n")
    skill(project / ".pi/skills/node_modules", "vendored")
    text = prompt(project, "")
    assert f"- lint ({path}): When to use: always, see #2" in text
    assert not any(word in text for word in ("STEPS", "secret-sauce", "vendored", "The user's"))
    assert "lint" not in prompt(project, "inheritSkills: false")
    assert "secret-sauce" in prompt(project, "inheritSkills: false\nskills: secret-sauce")


def test_a_node_picks_among_the_skills(project):
    skill(project / ".pi/skills", "lint")
    skill(project / ".pi/agents/private", "own")
    role_file(project / ".pi", "r", "skillPath: private")
    snapshot = freeze(project, model=None)
    assert [each.name for each in skills_of(snapshot, "r", None)] == ["lint", "own"]
    assert [each.name for each in skills_of(snapshot, "r", ["own"])] == ["own"]
    with pytest.raises(InputError, match="no skill 'own'"):
        skills_of(snapshot, "scout", ["own"])


def test_a_loop_of_links_among_skills_ends(project):
    skill(project / ".pi/skills", "lint")
    (project / ".pi/skills/again").symlink_to(".")
    assert list(freeze(project, model=None).skills) == ["lint"]
