import base64
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import pytest
from defusedxml import ElementTree
from matplotlib import pyplot

import credalnet as cn
from credalnet import plot
from credalnet.model import Source
from credalnet.plot.reports import analysis, sections
from tests.plot.support import FORMULA, MARKUP, clinic, oddly_named

SCRIPT = "</title><script>document.title='ran'</script><img src=x> {{ 7 * 7 }}"
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")

PROBE = """
<iframe style="width: 400px" src="report.html"></iframe>
<script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  const all = (selector) => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    title: page.title,
    text: page.body.textContent,
    strays: all("script, b, link, [href]").length,
    images: all("img").map((image) => [image.src.slice(0, 5), image.naturalWidth > 0]),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>
"""


def section(report, name):
    found = re.search(f'<section id="{name}">(.*?)</section>', report.html, re.DOTALL)[1]
    return unescape(re.sub("<[^>]*>", " ", found))


def picture_words(report, name):
    packed = re.search(f'<section id="{name}">.*?base64,([^"]*)', report.html, re.DOTALL)[1]
    return [text.strip() for text in ElementTree.fromstring(base64.b64decode(packed)).itertext()]


@pytest.fixture(scope="module")
def judged():
    return plot.report(cn.example("asia-judgements"), "lung", {"smoke": "yes"}, state="yes", top=2)


@pytest.fixture(scope="module")
def odd():
    net = oddly_named()
    net.constrain(
        (net.p(FORMULA, MARKUP) <= 0.5).said(Source(SCRIPT, 3, "/home/me/a.credal", MARKUP))
    )
    net.notes = (SCRIPT,)
    return plot.report(net, FORMULA, {MARKUP: "$1"}, title=SCRIPT, top=2)


def test_the_page_has_the_bounds_their_robustness_and_the_rows(judged):
    assert "“no”, in every network" in judged.conclusion
    assert "0.02 – 0.12" in section(judged, "bounds")
    assert re.search(r"yes\s+0.76 – 0.96\s+safe", section(judged, "robustness"))
    assert re.search(r"P\(lung \| smoke=yes\)\s+yes: 0.02 – 0.12", section(judged, "rows"))
    assert {"smoke = yes", "0.02 – 0.12"} <= set(picture_words(judged, "network"))
    assert not pyplot.get_fignums()


def test_sentences_that_cannot_matter_are_folded_away(judged):
    bearing, others = section(judged, "sentences").split("cannot affect this query")
    assert "P(lung=yes | smoke=yes) >= P(lung=yes | smoke=no)" in bearing
    assert "bronc" not in bearing and "smoke raises bronc by at least 10%" in others


def test_a_sentence_bears_on_the_query_through_a_link():
    net = cn.CredalNetwork({"a": ["y", "n"], "b": ["y", "n"], "c": ["y", "n"]})
    net.constrain(
        net.p("a", "y") >= net.p("b", "y"), net.p("b", "y") >= 0.6, net.p("c", "y") <= 0.5
    )
    bearing, others = sections.statements(plot.report(net, "a")._found)
    assert len(bearing) == 2 and others == [("P(c=y) <= 0.5", "")]


def test_a_contaminated_network_tells_how_much_the_conclusion_can_bear():
    report = plot.report(clinic(), "ill", {"test": "+"}, epsilon=0.2)
    assert "does not settle" in report.conclusion and "“yes”, “no”" in report.conclusion
    assert "can be lost" in section(report, "robustness")
    assert "contamination with epsilon below 0.0909" in section(report, "robustness")


def test_evidence_that_only_the_contamination_allows_is_pointed_out():
    net = clinic()
    net.set_table("test", [0, 1])
    report = plot.report(net, "ill", {"test": "+"}, epsilon=0.1)
    assert "the evidence is impossible" in section(report, "robustness")


def test_what_time_cut_short_is_not_called_settled(judged):
    found = judged._found
    lead = replace(found.leads["yes"], lower=-0.1, exact=False)
    decision = replace(found.decision, options=("yes", "no"), undecided=("yes",))
    rough = {state: replace(b, lower=0.0, exact=False) for state, b in found.posterior.items()}
    posterior = replace(found.posterior, _bounds=rough)
    report = plot.Report(
        "", replace(found, leads={"yes": lead}, decision=decision, posterior=posterior)
    )
    assert report.conclusion.startswith("Time ran out")
    assert "not settled" in section(report, "robustness")
    assert re.search(r"0 – 0.12\d*\s+0.02 to 0.12", section(report, "bounds"))


def test_of_a_large_network_the_way_to_the_evidence_is_drawn():
    parents = {f"n{n}": [f"n{n - 1}"] for n in range(1, 200)}
    net = cn.CredalNetwork({f"n{n}": ["y", "n"] for n in range(200)}, parents)
    drawn = analysis._nearest(net, "n100", ["n150"])
    assert drawn == [f"n{n}" for n in range(91, 151)]


def test_the_page_names_no_folder_and_suits_any_encoding(odd):
    assert "a.credal, line 3" in odd.html and "/home/me" not in odd.html
    assert odd.html.isascii()
    assert {FORMULA, MARKUP, "肺"} <= set(picture_words(odd, "bounds"))
    assert "<script" not in odd._repr_html_()


@pytest.mark.skipif(BROWSER is None, reason="needs chromium")
def test_in_a_browser_the_pictures_load_and_names_stay_text(odd, tmp_path):
    (tmp_path / "report.html").write_text(odd.html)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",  # So that the probe can look into its frame.
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [BROWSER, *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=90).stdout.decode()
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert seen["title"] == SCRIPT and seen["strays"] == 0
    assert seen["text"].count(SCRIPT) >= 3 and f"{MARKUP} is $1" in seen["text"]
    assert "肺" in seen["text"]
    assert seen["images"] == [["data:", True]] * 4
    assert seen["overflow"] == 0
