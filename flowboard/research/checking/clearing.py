"""Which flags a reviewer clears: with a reason for that flag alone, and words that bear it out."""

import re
from collections.abc import Mapping, Sequence

from flowboard.domain.draft_check import Flag
from flowboard.domain.job import DraftTerms
from flowboard.domain.result import Result
from flowboard.domain.words import one_line
from flowboard.research.checking.rechecking import Recheck
from flowboard.research.language import UNSPACED
from flowboard.research.quality.reviews import Plea

# Words with which one can approve of anything. A reason must say more than these.
_STOCK = re.compile(
    r"\b(?:f\d+|ok(?:ay)?|fine|good|correct(?:ly)?|accurate|right|true|valid|approved?|accept(?:ed|able)?"
    r"|clear(?:ed)?|check(?:ed|s)?|verified|confirmed|reviewed|support(?:ed|s)?|match(?:ed|es)?|consistent"
    r"|looks?|seems?|no|not|none|problems?|issues?|concerns?|errors?|false|positive|alarm|flag(?:ged)?|lgtm"
    r"|all|every|items?|figures?|numbers?|quot\w+|sources?|cit\w+|claims?|evidence|sentence|draft|text|original"
    r"|i|it|its|is|are|was|has|have|be|been|the|this|that|these|an?|and|as|by|to|of|in|with|me|out|against"
    r"|fully|well|found|carefully|above|same|see)\b"
    r"|没有?问题|无误|无问题|无异议|正确|准确|属实|通过|同意|批准|确认|核[对实查验]|检查|审[核查阅]|一致|相符|符合|支持"
    r"|可以|接受|合理|误报|原文|来源|引[文用语]|证据|数[字据值]|内容|表述|资料|材料|全部|所有|仔细|同上|完全|保留"
    r"|[已经与和该此这项处条的了均都是有我并且为]",
    re.IGNORECASE | re.ASCII,
)
_MIN_LETTERS = 10  # a Chinese character counts for two
_MAX_REASON = 400


def with_cleared(
    review: Result, pleas: Mapping[str, Plea], terms: DraftTerms, texts: Mapping[str, str]
) -> tuple[Result, list[str]]:
    """The review with the flags that it clears, and why each of its other pleas fails."""
    reasons = cleared_flags(terms.flags, {name: plea.reason for name, plea in pleas.items()})
    recheck = Recheck(terms, texts)
    quotes, refusals = {}, []
    for flag in terms.flags:
        if flag.id not in pleas or flag.kind == "quotation":  # which keeps its mark beside the reason
            continue
        fault: str | None = "its reason says nothing of this item alone"
        if flag.id in reasons:
            fault = recheck.fault_of(flag, pleas[flag.id].quote)
        if fault:
            reasons.pop(flag.id, None)
            refusals.append(f"{flag.id} is not cleared: {fault}.")
        else:
            quotes[flag.id] = one_line(pleas[flag.id].quote, _MAX_REASON)
    if refusals:
        refusals.append("Leave such an item out of `cleared`: it stays marked. If it is wrong, say so.")
    return review.model_copy(update={"cleared": reasons or None, "cleared_by": quotes or None}), refusals


def cleared_flags(flags: Sequence[Flag], reasons: Mapping[str, str]) -> dict[str, str]:
    """By flag id. A reason that is also given for other words is a blanket one, and clears nothing."""
    named = [flag for flag in flags if flag.id in reasons]
    substance = {flag.id: _substance(reasons[flag.id], flag) for flag in named}
    subjects: dict[str, set[str]] = {}
    for flag in named:
        subjects.setdefault(substance[flag.id], set()).add(flag.text)
    return {
        name: one_line(reasons[name], _MAX_REASON)
        for name, said in substance.items()
        if len(subjects[said]) == 1 and len(said) + len(re.findall(f"[{UNSPACED}]", said)) >= _MIN_LETTERS
    }


def _substance(reason: str, flag: Flag) -> str:
    """What is left of a reason without stock words and without the flagged words themselves."""
    for repeated in (flag.sentence, flag.text, flag.text.strip("\"'“”‘’「」『』«»")):
        reason = reason.replace(repeated, " ")
    return "".join(filter(str.isalpha, _STOCK.sub(" ", reason))).casefold()
