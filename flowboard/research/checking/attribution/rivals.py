"""Whether a source has another figure or rate that fits a sentence's words clearly better than its own."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from flowboard.research.checking.attribution.mentions import ROLES, Mention, Terms
from flowboard.research.checking.attribution.rates import Rate, period_named
from flowboard.research.checking.attribution.surroundings import Statement, Surroundings
from flowboard.research.checking.attribution.terms import share_found
from flowboard.research.checking.figures import Figure
from flowboard.research.checking.matching import hedge_of, matches

_NONE: Terms = frozenset()
_MAX_RIVALS = 50  # the best-fitting ones
_AMOUNT = re.compile(r"(?!year=|date=).+=")


class Attribution:
    """One sentence beside its sources."""

    def __init__(
        self,
        text: str,
        mentions: Sequence[Mention],
        cited: Sequence[Surroundings],
        uncited: Mapping[str, Sequence[Statement]],
    ) -> None:
        self.mentions, self.cited = mentions, cited
        self.uncited = uncited  # by term: those in the quotes of the draft's other sentences
        figures = (each.said for each in mentions if isinstance(each.said, Figure))
        self._hedges = {each.start: hedge_of(text, each) for each in figures}
        self._wordings: dict[Statement, set[tuple[Terms, Terms]]] = {}

    def rival_of(self, ours: Mention) -> Statement | None:
        """None unless each place at which the quotes have ours is beaten."""
        statements = [each for place in self.cited for each in place.statements]
        places = [each for each in statements if each.is_quoted and self._says(ours, each)]
        if not places and ours.sort not in ("year", "date"):  # these often come from a title
            places = [each for each in statements if self._says(ours, each)]
        if not places:
            return None
        # A rival has one of our words that our figure's place lacks.
        words = (ours.clause | ours.lead | ours.earlier) - places[0].own
        sorts = {each.mention.sort for each in places}
        statements += [each for word in sorted(words) for each in self.uncited.get(word, ())[:_MAX_RIVALS]]
        alike = [each for each in statements if each.mention.sort in sorts and each.own & words]
        alike.sort(key=lambda each: -len(each.own & ours.clause))
        for rival in alike[:_MAX_RIVALS]:
            reasons = [self._favouring(ours, rival, place) for place in places]
            # The ends of a range have the same words, so neither can be told from the other.
            if not all(reasons) or (ours.clause, ours.lead) in self._wordings_of(rival):
                continue
            # Two plans may well have the same price.
            if not any(reasons[0] <= each.own and self._says(ours, each) for each in alike):
                return rival
        return None

    def _wordings_of(self, theirs: Statement) -> set[tuple[Terms, Terms]]:
        """The clause and the lead of each place at which the sentence says this."""
        if theirs not in self._wordings:
            saying = (each for each in self.mentions if self._says(each, theirs))
            self._wordings[theirs] = {(each.clause, each.lead) for each in saying}
        return self._wordings[theirs]

    def _says(self, ours: Mention, theirs: Statement) -> bool:
        one, other = ours.said, theirs.mention.said
        if isinstance(one, Figure) and isinstance(other, Figure):
            return matches(one, other, self._hedges[one.start])
        return isinstance(one, Rate) and isinstance(other, Rate) and one.meaning == other.meaning

    def _favouring(self, ours: Mention, rival: Statement, place: Statement) -> Terms:
        """Our words that go with the rival and not with our figure's place. The nearest words decide."""
        role = ours.clause & ROLES & rival.own
        if role and rival.is_quoted and (ROLES - role) & place.own and not role & place.own:
            return role
        if _telling(ours.clause, place, rival):
            return _NONE
        words = ours.clause
        if not words & (rival.own ^ place.own):
            words |= ours.lead
            # What comes before that is about the rival if the sentence has the rival too.
            if not words & (rival.own ^ place.own) and not self._wordings_of(rival):
                words |= ours.earlier
                if not _is_explained(ours.clause, rival, place):
                    return _NONE
            if (words | ours.later) & place.own - rival.own:
                return _NONE
        telling = _telling(words, rival, place)
        if telling:
            return telling if _is_clear(words | ours.lead, rival, place) else _NONE
        if words & place.own - rival.own or not _is_only_theirs(words, rival, place):
            return _NONE
        return words & rival.own - place.own

    def changed_rates(self, ours: Sequence[Rate]) -> Iterator[Rate]:
        """Ours that the quotes lack. A changed rate leaves the true one unused; an added one does not."""
        quoted = [each for place in self.cited for each in place.quoted_rates]
        used = {each.meaning for each in ours} | self._lengths_of_time(self.mentions)
        unused = [each for each in quoted if each.meaning not in used]
        if not unused:
            return
        mentions = [each.mention for place in self.cited for each in place.statements if each.is_quoted]
        known = {each.meaning for each in quoted} | self._lengths_of_time(mentions)
        for rate in ours:
            if rate.meaning not in known and any(self._could_replace(rate, each) for each in unused):
                yield rate

    def _could_replace(self, ours: Rate, theirs: Rate) -> bool:
        if ours.sort == theirs.sort and ours.is_known and theirs.is_known:
            return True
        if ours.sort == theirs.sort == "basis" and not ours.is_known:
            is_translated = ours.meaning.isascii() == any(place.is_chinese for place in self.cited)
            if is_translated:
                return False
        return not any(ours.meaning in place.rates_nearby for place in self.cited)

    @staticmethod
    def _lengths_of_time(mentions: Sequence[Mention]) -> set[str]:
        """What happens once in 7 days is weekly."""
        figures = (each.said for each in mentions if isinstance(each.said, Figure) and each.sort == "time")
        return {period_named(each.value * each.unit.size) for figure in figures for each in figure.amounts}


def quoted_by_term(places: Iterable[Surroundings]) -> dict[str, list[Statement]]:
    """What the quotes say, as it is to a sentence that does not cite them."""
    found: dict[str, list[Statement]] = {}
    for statement in (each for place in places for each in place.statements if each.is_quoted):
        for term in statement.own:
            found.setdefault(term, []).append(statement._replace(is_quoted=False))
    return found


def _telling(words: Terms, one: Statement, other: Statement) -> Terms:
    """The words that go with one, and cannot be about the other."""
    return words & one.own - other.own - other.implied


def _share_of_rival(ours: Terms, rival: Statement, place: Statement) -> float:
    """How much we have of what sets the rival apart. The other amounts beside it need not be repeated."""
    apart = (each for each in rival.own - place.own if each in ours or not _AMOUNT.match(each))
    return share_found(apart, ours)


def _is_clear(ours: Terms, rival: Statement, place: Statement) -> bool:
    """A word or two in common may be chance. More is asked of a rival that the writer was not shown."""
    if rival.is_quoted or (rival.mention.table is not None and rival.mention.table == place.mention.table):
        return _share_of_rival(ours, rival, place) >= 0.5 or _is_explained(ours, rival, place)
    is_parallel = bool(ours & place.own & rival.own) and _is_explained(ours, rival, place)
    return is_parallel or _share_of_rival(ours, rival, place) >= 0.6


def _is_only_theirs(ours: Terms, rival: Statement, place: Statement) -> bool:
    """In "it keeps backups 30 days and logs 7", the 7 may be said of "keeps", but not of "backups"."""
    if not (place.own - rival.own) or not (rival.is_quoted or ours & place.own):
        return False
    share = _share_of_rival(ours, rival, place)
    if share == 1:
        return True
    has_other_head = (
        rival.mention.head in ours and bool(place.mention.head) and place.mention.head not in ours
    )
    return (has_other_head or share > 2 / 3) and _is_explained(ours, rival, place)


def _is_explained(ours: Terms, rival: Statement, place: Statement) -> bool:
    """If not, one of our other words may be a paraphrase of those of our figure's place."""
    return share_found(ours, rival.own | rival.implied | place.own | place.implied) == 1
