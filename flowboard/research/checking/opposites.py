"""Noticing a true figure that is turned round: "at least" for "at most", or a rise for a fall."""

import re

from flowboard.research.checking.figures import Figure

_NEARBY = r"(?:(?: [a-z]+){0,3} |[^\s\d，。；,.;]{0,4}\s?)\**$"
# Each pair of opposites, as the words before a figure. "More than" is not here: a limit of 5 may fairly be
# given as "more than 5 are refused".
_OPPOSITES = [
    [re.compile(rf"(?:{words}){_NEARBY}", re.IGNORECASE) for words in pair]
    for pair in (
        (
            r"\b(?:at least|minimum|no (?:less|fewer) than)|至少|最少|最低|下限|不得?[少低小]于",
            r"\b(?:at most|up to|maximum|no more than)|至多|最多|最高|上限|不得?(?:超过|[多高大]于)",
        ),
        (
            r"\b(?:rose|risen|rises?|gr[eo]w[ns]?|increase[ds]?|climbed)|增[长加]|上[升涨]|提[高升]",
            r"\b(?:fell|fallen|falls?|drop(?:ped|s)?|de(?:crease|cline)[ds]?|shrank)|减少|下[降跌滑]|降低|负增长",
        ),
    )
]


def is_turned_round(ours: Figure, our_text: str, theirs: Figure, their_text: str) -> bool:
    before = [
        text[max(0, each.start - 40) : each.start] for each, text in ((ours, our_text), (theirs, their_text))
    ]
    for pair in _OPPOSITES:
        we, they = ([bool(words.search(text)) for words in pair] for text in before)
        if sum(we) == sum(they) == 1 and we != they:
            return True
    return False
