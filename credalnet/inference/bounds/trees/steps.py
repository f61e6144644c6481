"""The steps by which messages travel through a factor graph that has no loop.

A message is a table over one variable, and matters only up to scale. It depends on the side of the
graph that it comes from and not on the target, so all targets share one list of steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from credalnet.inference.plan.pruning import Operand, Problem

_MAX_ENTRIES = 250_000
"""Nothing can interrupt a step, so a larger factor is left to the other methods."""


class Operation(Enum):
    LOCAL = auto()  # Multiply the findings that bear on this variable alone.
    SEND = auto()  # Weigh a factor by a message on each of its other variables, and sum those out.
    MULTIPLY = auto()
    REDUCE = auto()  # Keep only the extreme rays of a set. Only these results are stored.
    SHORTEN = auto()  # The same, if that can be done and makes the set shorter.


class MessageStep(NamedTuple):
    """One operation, whose result is a message on `variable`.

    Attributes
    ----------
    inputs : the numbers of earlier steps. Those of a `SEND` follow its factor's scope.
    height : the most factors on a path to here from a leaf, less those on one variable
    most_states : of any variable on the way
    """

    kind: Operation
    variable: int
    inputs: tuple[int, ...]
    factors: tuple[Operand, ...]
    height: int
    most_states: int

    @property
    def is_stored(self) -> bool:
        return self.kind in (Operation.REDUCE, Operation.SHORTEN)


class Tree:
    """The steps that give the unnormalised posteriors of some targets, each after its inputs.

    Attributes
    ----------
    posterior : mapping from each target to its last step
        A target is missing if it is connected to a loop, or to a huge factor.
    """

    def __init__(self, problem: Problem, targets: Iterable[int]) -> None:
        self.problem = problem
        self.steps: list[MessageStep] = []
        self.posterior: dict[int, int] = {}
        self._numbers: dict[tuple[object, ...], int] = {}
        self._around: list[list[Operand]] = [[] for _ in problem.sizes]
        self._findings: list[list[Operand]] = [[] for _ in problem.sizes]
        for factor in problem.factors:
            is_finding = factor.child < 0 and len(factor.scope) == 1
            for variable in factor.scope:
                (self._findings if is_finding else self._around)[variable].append(factor)
        wanted, seen = dict.fromkeys(targets), set[int]()
        for root in wanted:
            if root not in seen and (branches := self._hang(root, seen)):
                self._connect(root, branches, len(wanted) > 1)
        self.posterior = {v: step for v, step in self.posterior.items() if v in wanted}
        self._numbers.clear()

    def _hang(self, root: int, seen: set[int]) -> dict[int, list[Operand]] | None:
        """Return each variable's factors that lead away from the root, unless it is refused."""
        reached_by: dict[int, Operand | None] = {root: None}
        branches, frontier, is_refused = {}, [root], False
        for variable in frontier:
            branches[variable] = [
                f for f in self._around[variable] if f is not reached_by[variable]
            ]
            for factor in branches[variable]:
                is_refused |= self.problem.size_of(factor.scope) > _MAX_ENTRIES
                for other in factor.scope:
                    if other not in reached_by:
                        reached_by[other] = factor
                        frontier.append(other)
                    elif other != variable:
                        is_refused = True
        seen.update(frontier)
        return None if is_refused else branches

    def _connect(self, root: int, branches: dict[int, list[Operand]], outwards: bool) -> None:
        """Add the steps towards the root, and then those away from it. None stands for all ones."""
        inward: dict[int, int | None] = {}
        received: dict[int, list[int | None]] = {}
        products: dict[int, list[int | None]] = {}  # Of the findings and the first few messages.
        for variable, factors in reversed(branches.items()):
            findings = tuple(self._findings[variable])
            product = self._add(Operation.LOCAL, variable, (), findings) if findings else None
            received[variable] = [self._send(factor, variable, inward) for factor in factors]
            products[variable] = [product]
            for message in received[variable]:
                products[variable].append(product := self._multiply(product, message))
            inward[variable] = product
        outward: dict[int, int | None] = {root: None}
        for variable in branches if outwards else [root]:
            rest = outward[variable]
            whole = self._multiply(inward[variable], rest)
            assert whole is not None, "a variable's own table always sends to it"
            self.posterior[variable] = whole
            # Leaving out each branch in turn costs three products, however many there are.
            for at in reversed(range(len(branches[variable]) if outwards else 0)):
                factor = branches[variable][at]
                incoming = {other: inward[other] for other in factor.scope}
                incoming[variable] = self._multiply(products[variable][at], rest)
                for other in factor.scope:
                    if other != variable:
                        outward[other] = self._send(factor, other, incoming)
                rest = self._multiply(received[variable][at], rest)

    def _send(self, factor: Operand, addressee: int, incoming: dict[int, int | None]) -> int | None:
        inputs = []
        for other in factor.scope:
            if other != addressee:
                if (message := incoming[other]) is None:
                    return None  # Nothing is observed below the child, and its rows sum to 1.
                inputs.append(self._add(Operation.REDUCE, other, (message,)))
        return self._add(Operation.SEND, addressee, tuple(inputs), (factor,))

    def _multiply(self, first: int | None, second: int | None) -> int | None:
        if first is None or second is None:
            return second if first is None else first
        variable = self.steps[first].variable
        if Operation.LOCAL not in (self.steps[first].kind, self.steps[second].kind):
            # With many states a box has many corners, so the boxes may be the shorter list.
            kind = Operation.REDUCE if self.problem.sizes[variable] <= 3 else Operation.SHORTEN
            first, second = (self._add(kind, variable, (each,)) for each in (first, second))
        return self._add(Operation.MULTIPLY, variable, (first, second))

    def _add(
        self,
        kind: Operation,
        variable: int,
        inputs: tuple[int, ...],
        factors: tuple[Operand, ...] = (),
    ) -> int:
        key = (kind.name, variable, inputs, factors)
        number = self._numbers.setdefault(key, len(self.steps))
        if number == len(self.steps):
            height, states = 0, self.problem.sizes[variable]
            for at in inputs:
                height = max(height, self.steps[at].height + (kind is Operation.SEND))
                states = max(states, self.steps[at].most_states)
            self.steps.append(MessageStep(kind, variable, inputs, factors, height, states))
        return number

    def needed(self, last: int, is_known: Callable[[int], bool]) -> list[int]:
        """Return in order the steps that lead to one, without those behind a known result."""
        found, pending = [], [last]
        while pending:
            if not is_known(number := pending.pop()):
                found.append(number)
                pending += self.steps[number].inputs
        return sorted(found)

    def window(
        self, last: int, radius: int, is_sharp: Callable[[int], bool] | None = None
    ) -> tuple[dict[int, int], list[int]]:
        """Return the steps within some factors of one, with their depths, and those just outside.

        A step also stays outside if it `is_sharp`: if what it gives is well enough known.
        """
        inside, cuts, pending = {}, [], [(last, 0)]
        while pending:
            number, depth = pending.pop()
            step = self.steps[number]
            if (
                step.is_stored
                and step.height
                and (depth >= radius or (is_sharp and is_sharp(number)))
            ):
                cuts.append(number)
            else:
                inside[number] = depth
                pending += [(at, depth + (step.kind is Operation.SEND)) for at in step.inputs]
        return inside, cuts
