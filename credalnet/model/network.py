"""The credal network: a graph, and linear constraints on the entries of its tables."""

from __future__ import annotations

from credalnet.errors import ModelError
from credalnet.model.edits import graph as edits
from credalnet.model.expressions import Constraint
from credalnet.model.network_parts.decisions import NetworkDecisions
from credalnet.model.variables import States


class CredalNetwork(NetworkDecisions):
    """A Bayesian network whose tables are sets of distributions.

    A row of which nothing is said is vacuous. Each ``set_*`` method replaces all that was said of
    the rows that it sets, and `constrain` adds to it. An edit that fails changes nothing. Tables
    have the axes (parents..., states); with ``given={parent: state}`` a method sets only the rows
    that agree, and its arrays lack those parents' axes.

    Parameters
    ----------
    states : mapping from variable to its states, optional
    parents : mapping from variable to its parents, optional
        With `states`, a whole graph at once, in any order.

    Attributes
    ----------
    notes : tuple of str
        Caveats that belong with every result, such as that the sets are an outer approximation.

    Examples
    --------
    >>> net = CredalNetwork()
    >>> net.add_variable("smoke", ["yes", "no"])
    >>> net.add_variable("lung", ["yes", "no"], parents=["smoke"])
    >>> net.set_intervals("lung", [[0.02, 0.88], [0.03, 0.95]], [[0.12, 0.98], [0.05, 0.97]])
    >>> smoker, other = (net.p("lung", "yes", given={"smoke": s}) for s in ["yes", "no"])
    >>> net.constrain(smoker >= 2 * other)
    >>> net.intervals("lung")[0][:, 0].round(2).tolist()
    [0.06, 0.03]
    """

    def rename(self, old: str, new: str) -> None:
        """Rename a variable, a utility or a parameter, in the statements and their sentences too.

        Examples
        --------
        >>> net = CredalNetwork({"lung": ["yes", "no"]})
        >>> net.rename("lung", "cancer")
        >>> net.variables
        ('cancer',)
        """
        self._become(edits.rename(self, str(old), str(new)))

    def rename_state(self, name: str, old: str, new: str) -> None:
        """Rename a state of a variable, in the statements and their sentences too."""
        self._become(edits.rename_state(self, name, old, new))

    def add_arc(self, parent: str, child: str, active: States | None = None) -> None:
        """Give a variable a last parent. What was said of each row holds for all its states.

        A gate or a noisy effect needs the states in which the new input is `active`. Nothing is
        known of the new strengths.
        """
        self._become(edits.add_arc(self, parent, child, active))

    def remove_arc(self, parent: str, child: str) -> None:
        """Take a parent away. Each row becomes any mixture of the rows that it stands for.

        Raises
        ------
        ModelError
            With the statements that do not hold for all the parent's states alike.
        """
        self._become(edits.remove_arc(self, parent, child))

    def add_state(self, name: str, state: str, before: str | None = None) -> None:
        """Give a variable a further state, as its last or `before` another.

        It may have whatever probability the other states' bounds leave, which in a precise row is
        none. The children's new rows are vacuous, and it is no active input of a gate.
        """
        self._become(edits.add_state(self, name, state, before))

    def remove_state(self, name: str, state: str, into: str | None = None) -> None:
        """Take away a state that can be impossible, or else merge it `into` another.

        Merging adds the two probabilities, and lets each child have any mixture of its two rows.

        Raises
        ------
        ModelError
            With a row in which the state cannot be impossible, or the statements that mention it.
        """
        self._become(edits.remove_state(self, name, state, into))

    def remove_variable(self, name: str) -> None:
        """Take away a variable, a utility or a parameter. Arcs go as in `remove_arc`.

        Raises
        ------
        ModelError
            With the statements that mention it.
        """
        self._become(edits.remove_variable(self, name))

    def retract(self, *statements: Constraint | str) -> None:
        """Withdraw statements, each given as a constraint or as the text of its sentence."""
        self._become(edits.retract(self, statements))

    def __repr__(self) -> str:
        arcs = sum(len(variable.parents) for variable in self._variables.values())
        events = len(self.event_statements)
        linear, more = len(self.statements) - events, f", {events} on events" if events else ""
        return (
            f"<CredalNetwork: {len(self._variables)} variables, {arcs} arcs, "
            f"{self._entry_count} entries, {linear} linear constraints{more}>"
        )


def as_network(model: object) -> CredalNetwork:
    """Refuse an argument that is not a network."""
    if not isinstance(model, CredalNetwork):
        raise ModelError(f"expected a CredalNetwork, not {type(model).__name__}")
    return model
