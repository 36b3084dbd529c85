"""A run's quality policy: each check's default rule, with the overrides from the settings files."""

from collections.abc import Mapping
from typing import NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.value import Json
from flowboard.research.quality.checks import DEFAULT_RULES, Rule
from flowboard.research.quality.draft_checks import DRAFT_RULES
from flowboard.research.quality.settings import QUALITY_KEYS, errors_located_in, read_hosts, read_object

RULES = DEFAULT_RULES | DRAFT_RULES
_CONTEXT_RANGE = range(1_000, 1_000_001)


class QualityPolicy(NamedTuple):
    rules: Mapping[str, Rule] = RULES
    primary_hosts: tuple[str, ...] = ()
    context_tokens: int = 16_000  # the limit on a writer's claims and on a reviewer's citations


def policy_of(snapshot: Snapshot) -> QualityPolicy:
    """Apply each settings file's `quality` object to the defaults, in order. Raises InputError."""
    policy = QualityPolicy()
    for file, quality in snapshot.research.get("quality", ()):
        with errors_located_in(file):
            policy = _override_policy(policy, quality)
    return policy


def _override_policy(policy: QualityPolicy, quality: Json) -> QualityPolicy:
    given = read_object(quality, "quality", QUALITY_KEYS)
    checks = read_object(given.get("checks"), "quality.checks", tuple(RULES))
    hosts = read_hosts(given.get("primaryHosts", policy.primary_hosts))
    tokens = given.get("contextTokens", policy.context_tokens)
    if type(tokens) is not int or tokens not in _CONTEXT_RANGE:
        raise InputError("quality.contextTokens must be a whole number from 1000 to 1000000.")
    rules = {name: _override_rule(name, rule, checks.get(name)) for name, rule in policy.rules.items()}
    return QualityPolicy(rules, hosts, tokens)


def _override_rule(name: str, rule: Rule, value: Json) -> Rule:
    where = f"quality.checks.{name}"
    given = read_object(value, where, (rule.bound, "blocks"))
    threshold = given.get(rule.bound, rule.threshold)
    blocks = given.get("blocks", rule.blocks)
    if not isinstance(blocks, bool):
        raise InputError(f"{where}.blocks must be true or false.")
    if rule.unit == "share" and not (type(threshold) in (int, float) and 0 <= threshold <= 1):
        raise InputError(f"{where}.{rule.bound} must be a share from 0 to 1, such as 0.8 for 80%.")
    if rule.unit == "count" and not (type(threshold) is int and threshold >= 0):
        raise InputError(f"{where}.{rule.bound} must be a whole number, 0 or more.")
    return rule._replace(threshold=threshold, blocks=blocks)
