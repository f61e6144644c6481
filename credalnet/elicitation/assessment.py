"""Adding an expert's sentences to a network."""

from __future__ import annotations

from collections.abc import Sequence

from credalnet.elicitation.language.documents import Judgements, compile_lines
from credalnet.elicitation.language.scales import Scale
from credalnet.errors import ConflictError
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork

_CHANGES_SHOWN = 5
_SECONDS_TO_DIAGNOSE = 10.0


def assess(
    network: CredalNetwork,
    judgements: Judgements,
    *,
    scale: str | Scale = "default",
    expert: str | None = None,
) -> CredalNetwork:
    """Return a new network in which the judgements hold as well.

    Parameters
    ----------
    network : CredalNetwork
        It is not changed. It may be empty, if the judgements declare the graph.
    judgements : str or list of str
        One sentence to a line, or what `credalnet.io.read_judgements` returns.
    scale : "default", "ipcc", or a mapping from words to (low, high)
    expert : str, optional
        Who says so. Conflicts name the expert beside each sentence.

    Raises
    ------
    JudgementError
        With the line and column, if a sentence cannot be read.
    ConflictError
        With sentences that cannot hold together, and the least change that repairs them.

    Examples
    --------
    >>> net = CredalNetwork({"lung": ["yes", "no"], "xray": ["yes", "no"]}, {"xray": ["lung"]})
    >>> net = assess(net, ["P(xray=yes | lung=yes) is very likely", "lung raises xray"])
    >>> lower, upper = net.intervals("xray")
    >>> lower[:, 0].round(2).tolist(), upper[:, 0].round(2).tolist()
    ([0.9, 0.0], [0.99, 0.99])
    """
    network, constraints, unrolling = compile_lines(network, judgements, scale, expert)
    constrained(network, constraints)
    return unrolling.applied_to(network) if unrolling else network


def constrained(network: CredalNetwork, constraints: Sequence[Constraint]) -> CredalNetwork:
    """Add constraints to a network and return it, or else say what conflicts and what to change."""
    try:
        network.constrain(*constraints)
    except ConflictError:
        from credalnet.elicitation.review.conflicts import diagnose
        from credalnet.inference.budget import Budget

        conflicts, repair, _ = diagnose(network, constraints, Budget(_SECONDS_TO_DIAGNOSE))
        if not conflicts:
            raise
        lines = [str(conflicts[0]), *(f"to repair: {change}" for change in repair[:_CHANGES_SHOWN])]
        if len(conflicts) > 1 or len(repair) > _CHANGES_SHOWN:
            lines.append("there is more, which `check` lists")
        raise ConflictError("\n  ".join(lines), conflicts[0].constraints) from None
    return network
