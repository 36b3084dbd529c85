"""The claims that earlier turns of a run have found, in the order of their use for a new question."""

from collections.abc import Iterable

from flowboard.domain.state import RunState
from flowboard.research.claims import Claim, ledger
from flowboard.research.sources.terms import terms_of


def for_new_question(state: RunState, claims: Iterable[Claim]) -> list[Claim]:
    """This turn's claims first, then the earlier ones that have most of the question's words."""
    wanted = set(terms_of(state.request))

    def rank(claim: Claim) -> tuple[bool, int]:
        if any(state.nodes[node].turn == state.turn for node in claim.nodes):
            return False, 0
        return True, -len(wanted.intersection(terms_of(claim.text)))

    return sorted(claims, key=rank)


def held_claims(state: RunState) -> list[Claim]:
    earlier = (claim for claim in ledger(state).claims if state.nodes[claim.nodes[0]].turn < state.turn)
    return for_new_question(state, earlier)
