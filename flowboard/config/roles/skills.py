"""Skills: instructions in a SKILL.md, which an agent is told of and reads when it needs them."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.config.links import link_request
from flowboard.config.parsing import front_matter
from flowboard.config.parsing.yaml_text import read_text
from flowboard.config.paths import ConfigPaths, agent_folder, entries_of, is_plain_file
from flowboard.config.pi_settings import PiSettings
from flowboard.config.roles.context_files import outside_request
from flowboard.config.trust import Trust
from flowboard.domain.errors import InputError
from flowboard.domain.snapshot import Skill

MAX_FOLDERS = 2000  # searched under any one root
_KEYS = ("name", "description", "disablemodelinvocation")


@dataclass
class Skills:
    paths: ConfigPaths
    trust: Trust
    usable: dict[str, Skill] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # why, by name

    def add_from(self, place: Path, *, by_project: bool) -> None:
        """A later skill replaces an earlier one of the same name."""
        for path in _skill_files(place):
            name = path.parent.name if path.name == "SKILL.md" else path.stem
            request = outside_request(self.paths, path) if by_project else link_request(self.paths, path)
            try:
                if request and not self.trust.allows(request):
                    raise InputError(request.refusal)
                skill = _read(path, name)
                self.usable[skill.name] = skill
            except InputError as error:
                self.refused[name] = str(error)


def read_skills(paths: ConfigPaths, settings: PiSettings, trust: Trust) -> Skills:
    skills = Skills(paths, trust)
    in_repository = [folder for folder in paths.upwards if folder.is_relative_to(paths.repository)]
    user_roots = [
        *(paths.named(name, agent_folder()) for name in settings.files["global"].skills),
        Path.home() / ".agents/skills",
        agent_folder() / "skills",
    ]
    project_roots = [
        *(paths.named(name, paths.root / ".pi") for name in settings.files["project"].skills),
        *(folder / ".agents/skills" for folder in reversed(in_repository)),
        paths.root / ".pi/skills",
    ]
    for root in dict.fromkeys([*user_roots, *project_roots]):
        may_be_cloned = root.is_relative_to(paths.repository) or paths.root in in_repository
        skills.add_from(root, by_project=may_be_cloned and root not in user_roots)
    return skills


def _skill_files(place: Path) -> Iterator[Path]:
    if is_plain_file(place):
        yield place
    waiting, seen = deque([place]), set[str]()
    while waiting and len(seen) < MAX_FOLDERS:
        folder = waiting.popleft()
        real = os.path.realpath(folder)
        if real in seen:
            continue
        seen.add(real)
        if is_plain_file(folder / "SKILL.md"):
            yield folder / "SKILL.md"
        else:
            inner = (path for path in entries_of(folder) if os.path.isdir(path))  # noqa: PTH112
            waiting.extend(path for path in inner if not path.name.startswith((".", "node_modules")))


def _read(path: Path, default_name: str) -> Skill:
    text = read_text(path, front_matter.MAX_BYTES)
    markdown = front_matter.split(text, path, lambda key: front_matter.folded(key) in _KEYS)
    fields = {front_matter.folded(key): value for key, (value, _) in markdown.fields().items()}
    if not fields.get("description"):
        raise InputError("a skill needs a description.", file=path, line=markdown.first_line)
    return Skill(
        name=str(fields.get("name") or default_name),
        description=" ".join(str(fields["description"]).split())[:1024],
        path=os.path.realpath(path),
        hidden=fields.get("disablemodelinvocation") is True,
    )
