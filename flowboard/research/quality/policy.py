"""The named quality checks, and the policy that says how strict each is."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.value import Json


class Rule(NamedTuple):
    title: str
    unit: Literal["count", "share"]
    bound: Literal["min", "max"]
    threshold: float
    blocks: bool


DEFAULT_RULES = {
    "evidence": Rule("Checked claims", "count", "min", 1, True),
    "claim-support": Rule("Claims with a quote", "share", "min", 0.5, True),
    "unsupported-claims": Rule("Unsupported claims", "count", "max", 0, False),
    "quote-verification": Rule("Quotes matched", "share", "min", 0.8, False),
    "source-diversity": Rule("Distinct sources", "count", "min", 2, False),
    "primary-sources": Rule("Primary sources", "share", "min", 0.3, False),
    "fetch-coverage": Rule("Fetch coverage", "share", "min", 0.7, False),
    "lane-duplicates": Rule("Cross-lane duplicates", "share", "max", 0.5, False),
    "open-gaps": Rule("Open gaps", "count", "max", 0, True),
    "open-conflicts": Rule("Open conflicts", "count", "max", 0, True),
    "draft": Rule("Accepted draft", "count", "min", 1, True),
    "late-claims": Rule("Claims after the draft", "count", "max", 0, False),
    "stray-citations": Rule("Unrecorded citations", "count", "max", 0, True),
    "citation-coverage": Rule("Citation coverage", "share", "min", 0.6, True),
    "review": Rule("Approving review", "count", "min", 1, True),
    "sentence-support": Rule("Sentences supported", "share", "min", 1.0, True),
}
_CONTEXT_RANGE = range(1_000, 1_000_001)


class QualityPolicy(NamedTuple):
    rules: Mapping[str, Rule] = DEFAULT_RULES
    primary_hosts: tuple[str, ...] = ()
    context_tokens: int = 16_000  # of claims for a writer, and of citations for a reviewer


def policy_of(snapshot: Snapshot) -> QualityPolicy:
    """The run's policy: the defaults, as each settings file's `quality` object changes them in turn."""
    policy = QualityPolicy()
    for file, quality in snapshot.research.get("quality", ()):
        try:
            policy = _changed(policy, quality)
        except InputError as error:
            raise InputError(f"flowboard.{error.message}", file=file) from None
    return policy


def _changed(policy: QualityPolicy, quality: Json) -> QualityPolicy:
    given = _object(quality, "quality", ("checks", "primaryHosts", "contextTokens"))
    checks = _object(given.get("checks"), "quality.checks", tuple(DEFAULT_RULES))
    hosts = given.get("primaryHosts", policy.primary_hosts)
    if not isinstance(hosts, list | tuple) or not all(_is_host(host) for host in hosts):
        raise InputError('quality.primaryHosts must be a list of host names, such as ["example.org"].')
    tokens = given.get("contextTokens", policy.context_tokens)
    if type(tokens) is not int or tokens not in _CONTEXT_RANGE:
        raise InputError("quality.contextTokens must be a whole number from 1000 to 1000000.")
    rules = {name: _rule(name, rule, checks.get(name)) for name, rule in policy.rules.items()}
    return QualityPolicy(rules, tuple(host.strip().lower() for host in hosts), tokens)


def _is_host(host: Json) -> bool:
    return isinstance(host, str) and bool(host.strip()) and not set(host.strip()) & set("/* ")


def _object(value: Json, where: str, keys: tuple[str, ...]) -> Mapping[str, Json]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be an object.{suggest('', keys)}")
    for key in value:
        if key not in keys:
            raise InputError(f"{where} has no '{key}'.{suggest(str(key), keys)}")
    return value


def _rule(name: str, rule: Rule, value: Json) -> Rule:
    where = f"quality.checks.{name}"
    given = _object(value, where, (rule.bound, "blocks"))
    threshold, blocks = given.get(rule.bound, rule.threshold), given.get("blocks", rule.blocks)
    if not isinstance(blocks, bool):
        raise InputError(f"{where}.blocks must be true or false.")
    if rule.unit == "share" and not (type(threshold) in (int, float) and 0 <= threshold <= 1):
        raise InputError(f"{where}.{rule.bound} must be a share from 0 to 1, such as 0.8 for 80%.")
    if rule.unit == "count" and not (type(threshold) is int and threshold >= 0):
        raise InputError(f"{where}.{rule.bound} must be a whole number, 0 or more.")
    return rule._replace(threshold=threshold, blocks=blocks)
