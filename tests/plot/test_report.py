import base64
import json
import os
import re
import shutil
import subprocess
from copy import copy
from dataclasses import replace
from html import unescape

import pytest
from defusedxml import ElementTree
from matplotlib import pyplot

import credalnet as cn
from credalnet import inference, plot
from credalnet.model import Source
from credalnet.plot.reports import analysis, sections
from tests.diagrams import machine
from tests.plot.support import FORMULA, MARKUP, clinic, oddly_named, pumps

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
    assert judged.conclusion == "The probability that lung is “yes” lies in the range 0.02 – 0.12."
    assert "0.02 – 0.12" in section(judged, "bounds")
    assert re.search(r"yes\s+0.76 – 0.96\s+always", section(judged, "robustness"))
    assert re.search(r"P\(lung \| smoke=yes\)\s+yes: 0.02 – 0.12", section(judged, "rows"))
    assert {"smoke = yes", "0.02 – 0.12"} <= set(picture_words(judged, "network"))
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize("state", [None, "f"])
def test_a_fault_tree_gets_the_bounds_on_its_failure_and_no_verdict(precise, state):
    net = pumps(*(["[1.23e-4, 1.23e-4]", "[1e-4, 1e-4]"] if precise else ["[1e-5, 1e-3]"]))
    report = plot.report(net, "top", state=state)
    figures = "is 1.23e-08" if precise else "lies in the range 1e-08 – 2e-06"
    assert report.conclusion == f"The probability that top is “f” {figures}."
    text = re.sub("<style>.*</style>|<[^>]*>", " ", report.html, flags=re.DOTALL)
    assert not re.search("safe|verdict|most probable state of", text)
    assert "may still be too likely to disregard" in section(report, "robustness")
    assert ("1.107e-08 to 1.353e-08" if precise else "1.98e-06 (99.5%)") in section(report, "rows")


def test_an_open_diagnosis_gets_each_states_bounds_and_the_leader():
    assert plot.report(clinic(), "ill", {"test": "+"}).conclusion == (
        "The probability that ill is “yes” is 0.6923. The probability that ill is “no” is 0.3077. "
        "The most probable state of ill is “yes”."
    )


def test_interval_likelihoods_make_a_range_of_a_precise_network():
    report = plot.report(clinic(), "ill", {"ill": {"yes": 0.8, "no": (0.05, 0.1)}})
    assert "“yes” lies in the range 0.666 – 0.8." in report.conclusion
    assert "likelihood is 0.8 if yes, [0.05, 0.1] if no" in report.html
    assert "comes from the likelihoods" in section(report, "rows")
    assert "ill ~ 0.8 : [0.05, 0.1]" in picture_words(report, "network")
    assert json.loads(json.dumps(report.to_dict()))["evidence"]["ill"]["no"] == [0.05, 0.1]


def test_the_target_is_solved_first_and_once(monkeypatch):
    asked, query, marginals = [], inference.query, inference.marginals

    def noted_query(network, target, *arguments, **options):
        asked.append(([target], options["time_limit"]))
        return query(network, target, *arguments, **options)

    def noted_marginals(*arguments, **options):
        asked.append((options["variables"], options["time_limit"]))
        return marginals(*arguments, **options)

    monkeypatch.setattr(inference, "query", noted_query)
    monkeypatch.setattr(inference, "marginals", noted_marginals)
    plot.report(pumps(), "top", time_limit=100)
    plot.network(pumps(), target="top", time_limit=100)
    pyplot.close()
    assert [names for names, _ in asked] == [["top"], ["a", "b"], ["top"], ["a", "b"]]
    assert asked[0][1] > 45 and asked[2][1] > 70


def test_a_report_without_time_claims_nothing():
    report = plot.report(cn.example("asia"), "lung", {"dysp": "yes"}, time_limit=0)
    assert "more time may narrow" in report.conclusion
    assert "Time ran out before any answer was shown" in section(report, "rows")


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
    assert "not always" in section(report, "robustness")
    assert "contamination with epsilon below 0.0909" in section(report, "robustness")


def test_evidence_that_only_the_contamination_allows_is_pointed_out():
    net = clinic()
    net.set_table("test", [0, 1])
    report = plot.report(net, "ill", {"test": "+"}, epsilon=0.1)
    assert "the evidence is impossible" in section(report, "robustness")


def test_what_time_cut_short_is_not_called_settled(judged):
    found = copy(judged._found)
    lead = replace(found.leads["yes"], lower=-0.1, exact=False)
    decision = replace(found.decision, options=("yes", "no"), undecided=("yes",))
    rough = {state: replace(b, lower=0.0, exact=False) for state, b in found.posterior.items()}
    posterior = replace(found.posterior, _items=rough)
    found.leads, found.decision, found.posterior = {"yes": lead}, decision, posterior
    report = plot.Report("", found)
    assert "which more time may narrow. Time ran out before the most" in report.conclusion
    assert "not settled" in section(report, "robustness")
    assert re.search(r"0 – 0.12\d*\s+0.02 to 0.12", section(report, "bounds"))


def test_of_a_large_network_the_way_to_the_evidence_is_drawn():
    parents = {f"n{n}": [f"n{n - 1}"] for n in range(1, 200)}
    net = cn.CredalNetwork({f"n{n}": ["y", "n"] for n in range(200)}, parents)
    drawn = analysis._nearest(net, ["n100"], ["n150"])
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


def test_the_page_says_what_to_observe():
    report = plot.report(cn.example("asia"), "bronc", {"smoke": "yes"}, time_limit=None)
    section = report.html.split('<section id="observations">')[1].split("</section>")[0]
    assert "<td>dysp</td>" in section and "cannot change the decision" in section
    assert report.to_dict()["observations"]["candidates"][0]["name"] == "dysp"


def test_the_report_on_a_fault_tree_says_which_events_matter():
    tree = cn.CredalNetwork(dict.fromkeys(["a", "b"], ("fail", "ok")))
    tree.set_table("a", {"fail": tree.add_parameter("rate", 0.1, 0.2) / 2})
    tree.set_intervals("b", 0.01, 0.02)
    tree.add_gate("top", "or", {"a": "fail", "b": "fail"})
    page = plot.report(tree, "top", time_limit=None)
    assert list(page.to_dict()["importance"]["events"]) == ["a", "b"]
    assert "Which events matter" in page.html
    assert "P(a=fail) = 0.5 * rate" in page.html
    assert "importance" not in plot.report(tree, "top", {"a": "ok"}, time_limit=0).to_dict()


def test_a_diagram_too_long_to_remember_still_gets_a_policy():
    net = cn.unroll(machine(sensor=True), 20, {"wear": "was"}, stationary=False)
    page = plot.report(net, "wear[1]", time_limit=0)
    assert "remembers nothing" in page.html
    assert len(page.to_dict()["policy"]["policy"]) == 20
