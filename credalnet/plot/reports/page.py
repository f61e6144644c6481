"""One self-contained HTML page about a model and a query."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from credalnet._parallel import Progress
from credalnet._results import Result, View, plain
from credalnet.inference.budget import Budget
from credalnet.inference.results import State, state_text
from credalnet.inference.targets import Target
from credalnet.model import CredalNetwork, Evidence
from credalnet.plot.charts import importance, posteriors, tornado
from credalnet.plot.networks.drawing import Drawing
from credalnet.plot.reports import sections
from credalnet.plot.reports.analysis import Analysis
from credalnet.sensitivity import Tornado

if TYPE_CHECKING:
    import pandas as pd

_COLUMN_INCHES = 10.5
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "credalnet"}


class Picture(NamedTuple):
    """An image as a data address, and whether it is wider than the page's column."""

    address: str
    is_wide: bool


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """A query's analyses. `html` is the page, which a notebook shows.

    Attributes
    ----------
    title : str
    """

    title: str
    _found: Analysis

    @property
    def conclusion(self) -> str:
        """The page's opening: the bounds, and which state leads unless that is no news."""
        return " ".join(sections.conclusion(self._found))

    @cached_property
    def html(self) -> str:
        """The page. It is ASCII, so it can be saved in any encoding, and it loads nothing."""
        found = self._found
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        page = templates.get_template("report.html").render(
            title=self.title, found=found, sections=sections, pictures=_pictures(found)
        )
        return page.encode("ascii", "xmlcharrefreplace").decode()

    def to_dict(self) -> dict[str, Any]:
        """Return the page's findings as plain values."""
        found = self._found
        rows = found.rows.to_frame().reset_index().to_dict("records")
        return plain(
            {
                "target": found.target,
                "evidence": found.evidence,
                "conclusion": self.conclusion,
                "posterior": found.posterior,
                "decision": found.decision,
                "leader": found.leader,
                "leads": {state_text(rival): lead for rival, lead in found.leads.items()},
                "findings": found.variations,
                "observations": found.candidates,
                "robustness": found.robustness,
                **({} if found.policy is None else {"policy": found.policy}),
                **({} if found.importance is None else {"importance": found.importance}),
                "state": found.state,
                "entries" if found.is_single else "rows": rows,
                "tornado": found.tornado,
                "rows_exact": isinstance(found.rows, Tornado) or found.rows.exact,
                "notes": found.network.notes,
            }
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the posterior, with a row for each state."""
        return self._found.posterior.to_frame()

    def view(self) -> View:
        view = self._found.posterior.view()
        return view._replace(remarks=[*view.remarks, self.conclusion])

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        frame = 'sandbox style="width:100%;height:48em;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


def report(
    network: CredalNetwork,
    target: Target,
    evidence: Evidence | None = None,
    *,
    state: State = None,
    epsilon: float = 0.0,
    keep_zeros: bool = False,
    title: str | None = None,
    top: int = 8,
    time_limit: float | None = 20.0,
    progress: Progress | None = None,
) -> Report:
    """Analyse a query for readers who do not program.

    The page has the bounds, the robustness of the conclusion, the findings that it rests on, what
    to observe next, the network, the rows that matter most, and the expert's sentences.

    Parameters
    ----------
    network, target, evidence
        As in `credalnet.query`.
    state : a state, or a tuple of them for a list of targets, optional
        The state that the page is about, and for which the rows are ranked. By default it is the
        leading one, or its closest rival if the leader's probability can reach 0.9.
    epsilon, keep_zeros
        Contaminate the network first, as `credalnet.contaminate` does. For a precise network the
        page then also tells how much contamination the conclusion can bear.
    title : str, optional
        By default the query.
    top : int
        How many rows to rank.
    time_limit : float or None
        Seconds for all the analyses together, of which the target's bounds may take the first
        half. What it cuts short is marked so on the page.
    progress : callable, optional
        Called with the number of analyses done and their total.

    Examples
    --------
    >>> import credalnet as cn
    >>> report(cn.example("asia"), "lung", {"smoke": "no"}).conclusion
    'The probability that lung is “yes” lies in the range 0.005 – 0.015.'
    """
    options: dict[str, Any] = {"state": state, "epsilon": epsilon, "keep_zeros": keep_zeros}
    found = Analysis(network, target, evidence, Budget(time_limit, progress), top=top, **options)
    return Report(title or found.posterior.subject, found)


def _pictures(found: Analysis) -> dict[str, Picture]:
    posterior = found.posterior
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        # The text stays text, for which the reader's browser finds a font.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        drawn = found.drawn
        drawing = Drawing(found.network, list(drawn), drawn, found.findings, found.targets.names)
        pictures = {
            "network": _picture(drawing.on, drawing.inches),
            "posterior": _picture(
                partial(posteriors.posterior, posterior), posteriors.inches_for(posterior.values())
            ),
        }
        if found.importance:
            size = importance.inches_for(min(len(found.importance), importance.TOP))
            pictures["importance"] = _picture(
                partial(importance.importance, found.importance), size
            )
        if found.tornado:
            size = tornado.inches_for(found.tornado)
            pictures["tornado"] = _picture(partial(tornado.tornado, found.tornado), size)
        if found.curve is not None:
            options: dict[str, Any] = {"states": found.curve_states, "robustness": found.robustness}
            pictures["curve"] = _picture(
                partial(posteriors.epsilon_curve, found.curve, **options), (6.4, 4.0)
            )
    return pictures


def _picture(draw: Callable[..., object], inches: tuple[float, float]) -> Picture:
    figure, stream = Figure(inches, layout="constrained"), io.BytesIO()
    draw(ax=figure.add_subplot())
    figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    address = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return Picture(address, inches[0] > _COLUMN_INCHES)
