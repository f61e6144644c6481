"""What the user has done so far, and the actions that the page may ask for."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, get_origin

from credalnet.app.documents import Document
from credalnet.app.storage import Origin
from credalnet.elicitation.editing import answered, repaired
from credalnet.elicitation.language.scanner import quote
from credalnet.errors import CredalError
from credalnet.model import CredalNetwork, Findings, contaminate

MAX_STEPS = 500

Method = TypeVar("Method", bound=Callable[..., Any])

_ACTIONS: dict[str, inspect.Signature] = {}


@dataclass(frozen=True, eq=False)
class Step:
    """A document and a question about it: one state that undoing can return to.

    Attributes
    ----------
    findings, chosen : the evidence and the target as the user gave them
        They outlast a variable's absence, as while its declaration is being retyped.
    gesture : str
        Successive steps of one gesture, such as typing a line, are undone together.
    before : Step or None
        The same question before the sentences were last changed.
    bars : the answers so far, by variable
    """

    origin: Origin
    document: Document
    findings: Mapping[str, Any] = field(default_factory=dict)
    chosen: str = ""
    epsilon: float = 0.0
    keep_zeros: bool = False
    gesture: str = ""
    before: Step | None = None
    bars: dict[str, dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def network(self) -> CredalNetwork:
        """The network that is queried."""
        network = self.document.network
        if not (self.epsilon and network.variables):
            return network
        return contaminate(network, self.epsilon, keep_zeros=self.keep_zeros)

    @property
    def target(self) -> str | None:
        return self.chosen if self.chosen in self.document.network else None

    @cached_property
    def evidence(self) -> dict[str, Any]:
        """The findings that fit the network as it now is."""
        fitting: dict[str, Any] = {}
        for name, finding in self.findings.items():
            try:
                fitting |= Findings.of(self.document.network, {name: finding}).by_name()
            except CredalError:
                continue
        return fitting

    @property
    def open_decisions(self) -> list[str]:
        """The decisions of which the findings do not give the one action."""
        decisions = self.document.network.decisions
        return [name for name in decisions if not isinstance(self.evidence.get(name), str)]

    def changed(self, **changes: Any) -> Step:
        return replace(self, **{"gesture": "", "before": None, "bars": {}, **changes})


def _action(method: Method) -> Method:
    """Let the page call a method."""
    _ACTIONS[method.__name__] = inspect.signature(method, eval_str=True)
    return method


class Session:
    """A history of steps. An action that fails leaves it as it was.

    Attributes
    ----------
    version : int
        Grows with each change, which tells running work and other pages that they are behind.
    """

    def __init__(self, origin: Origin) -> None:
        self._steps, self._at, self.version = [Step(origin, origin.kept)], 0, 0

    @property
    def step(self) -> Step:
        return self._steps[self._at]

    @property
    def can_undo(self) -> bool:
        return self._at > 0

    @property
    def can_redo(self) -> bool:
        return self._at + 1 < len(self._steps)

    @property
    def is_saved(self) -> bool:
        return self.step.origin.has_kept(self.step.document)

    def act(self, action: str, arguments: Mapping[str, Any]) -> Any:
        """Check a request against the signature of its action, and carry it out."""
        if (signature := _ACTIONS.get(action)) is None:
            raise CredalError(f"there is no action {action!r}")
        try:
            signature.bind(self, **arguments)
        except TypeError as error:
            raise CredalError(f"{action}: {error}") from None
        for name, value in arguments.items():
            kind = signature.parameters[name].annotation
            if not isinstance(value, int | float if kind is float else get_origin(kind) or kind):
                raise CredalError(f"{action}: {name} is of the wrong type")
        return getattr(self, action)(**arguments)

    # The question

    @_action
    def observe(self, evidence: dict[str, Any]) -> None:
        Findings.of(self.step.document.network, evidence)
        self._take(self.step.changed(findings=evidence))

    @_action
    def aim(self, target: str) -> None:
        step = self.step
        name = target and step.document.network.variable(target).name
        self._take(step.changed(chosen=name, before=step.before, bars=step.bars))

    @_action
    def widen(self, epsilon: float, keep_zeros: bool = False) -> None:
        step = self.step.changed(epsilon=epsilon, keep_zeros=keep_zeros, gesture="widen")
        _ = step.network  # The library checks epsilon.
        self._take(step)

    # The model

    @_action
    def write(self, text: str, gesture: str = "") -> None:
        if text != self.step.document.text:
            self._edit(self.step.document.with_text(text), gesture)

    @_action
    def declare(self, name: str, states: list[str], parents: list[str]) -> None:
        self.step.document.sound_network().copy().add_variable(name, states, parents)
        lines = [f"variable {quote(name)}: {', '.join(quote(str(each)) for each in states)}"]
        if parents:
            lines.append(f"{', '.join(quote(str(each)) for each in parents)} -> {quote(name)}")
        self._append(*lines)

    @_action
    def answer(self, statement: str, answer: str) -> None:
        self._append(answered(statement, answer.strip()))

    @_action
    def repair(self, conflict: int = -1, alternative: int = -1) -> None:
        """Apply one alternative of one conflict, or by default the least change that mends all."""
        document = self.step.document
        if not (review := document.conflict):
            raise CredalError("there is no conflict to repair")
        try:
            chosen = conflict >= 0 and [review.conflicts[conflict].alternatives[alternative]]
        except IndexError:
            raise CredalError("there is no such repair") from None
        self._edit(document.with_text(repaired(document.text, chosen or review.repair)))

    @_action
    def spell_out(self) -> None:
        self.step.document.sound_network()
        self._take(self.step.changed(document=self.step.document.spelt_out()))

    @_action
    def keep_widened(self) -> None:
        self.step.document.sound_network()
        self._take(self.step.changed(document=Document.of_network(self.step.network), epsilon=0.0))

    # Files

    @_action
    def start(self, example: str = "") -> None:
        self.open(Origin.of_example(example) if example else Origin.blank())

    @_action
    def reopen(self) -> None:
        """Take the file as it now is on disk. Undoing returns to a version that is not saved."""
        origin = self.step.origin
        if origin.path is None:
            raise CredalError("this model has no file of its own")
        fresh = Origin.of_file(origin.path)
        self._take(self.step.changed(origin=fresh, document=fresh.kept))

    @_action
    def save(self, overwrite: bool = False) -> dict[str, Any]:
        return {"remarks": self.step.origin.save(self.step.document, overwrite)}

    @_action
    def download(self, format: str) -> dict[str, Any]:
        name, text, remarks = self.step.origin.copy(self.step.document, format)
        return {"name": name, "text": text, "remarks": remarks}

    def open(self, origin: Origin) -> None:
        self._take(Step(origin, origin.kept))

    # History

    @_action
    def undo(self) -> None:
        self._go(self._at - self.can_undo)

    @_action
    def redo(self) -> None:
        self._go(self._at + self.can_redo)

    def forget(self) -> None:
        """Make the present step the first."""
        self._steps, self._at, self.version = [self.step.changed()], 0, 0

    def _append(self, *lines: str) -> None:
        """Add lines that were not typed in the editor, and so may not leave a fault in it."""
        self.step.document.sound_network()
        if (document := self.step.document.with_lines(*lines)).faults:
            raise CredalError(document.faults[0].reason)
        self._edit(document)

    def _edit(self, document: Document, gesture: str = "") -> None:
        step = self.step
        goes_on = self._continues(gesture) or not step.document.is_sound
        before = step.before if goes_on else step.changed(bars=step.bars)
        bars = step.bars if document.network is step.document.network else {}
        if not document.is_sound and before and before.document.layout is document.layout:
            # What last held may be half a sentence, as "is 2%" is on the way to "is 2% to 4%".
            document, bars = replace(document, network=before.document.network), before.bars
        self._take(step.changed(document=document, gesture=gesture, before=before, bars=bars))

    def _continues(self, gesture: str) -> bool:
        return bool(gesture) and gesture == self.step.gesture and not self.can_redo

    def _take(self, step: Step) -> None:
        earlier = self._steps[: self._at + (not self._continues(step.gesture))]
        self._steps = [*earlier[-MAX_STEPS:], step]
        self._go(len(self._steps) - 1)

    def _go(self, at: int) -> None:
        self._at = at
        self.version += 1
