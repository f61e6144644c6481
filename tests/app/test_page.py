"""The workbench as its users meet it, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

import credalnet as cn
from benchmarks._browser import CHROMIUM, LAPTOP, card, chromium, state_button
from credalnet._rounding import bounds_text
from credalnet.app import answers

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")

PATIENCE = 180_000
"""Milliseconds. The engine may first have to be compiled."""

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, serve):
    """Open a workbench. Its page must raise no error, and ask no other address for anything."""
    context, complaints = browser.new_context(viewport=LAPTOP), []
    context.set_default_timeout(PATIENCE)

    def open_page(model=None, address=None):
        page, address = context.new_page(), address or serve(model).address
        own = (address, "blob:")
        page.on("pageerror", complaints.append)
        page.on("console", lambda note: "Security" in note.text and complaints.append(note.text))
        page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent.url))
        page.goto(address)
        expect(page.locator("#name")).not_to_be_empty()
        return page

    yield open_page
    context.close()
    assert not complaints


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def figures(page, name, state="yes"):
    return state_button(page, name, state).locator(".figures")


def type_at_end(page, text):
    page.locator("#text").press("Control+End")
    first, *others = text.split("\t")
    page.keyboard.type(first)
    for part in others:
        page.keyboard.press("Tab")
        page.keyboard.type(part)


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.suggested_filename, download.value.path().read_text()


def test_a_click_observes_a_state_and_another_takes_it_back(visit):
    def lung(**evidence):
        return bounds_text(cn.query(cn.example("asia"), "lung", evidence)["yes"], 2)

    page = visit()
    button(page, "The example “asia”").click()
    expect(figures(page, "lung")).to_have_text(lung())
    state_button(page, "xray", "yes").click()
    expect(figures(page, "lung")).to_have_text(lung(xray="yes"))
    state_button(page, "xray", "no").click(modifiers=["Shift"])
    expect(button(page, "xray in {yes, no} ×")).to_be_visible()
    state_button(page, "xray", "yes").click()
    expect(figures(page, "lung")).to_have_text(lung(xray="no"))
    button(page, "Uncertain finding…").click()
    page.locator("#weigh select").select_option("xray")
    page.get_by_label("no, from").fill("0.25")
    page.keyboard.press("Enter")
    expect(figures(page, "lung")).to_have_text(lung(xray={"yes": 1, "no": 0.25}))
    state_button(page, "lung", "yes").click()
    state_button(page, "either", "no").click()
    expect(page.locator("#trouble")).to_contain_text("has probability 0")
    expect(figures(page, "smoke")).to_be_empty()
    button(page, "Clear").click()
    expect(figures(page, "lung")).to_have_text(lung())


def test_a_sentence_is_completed_and_shows_its_effect(visit, rain):
    page = visit(rain)
    button(page, "rain").click()
    type_at_end(page, "P(ra\ty\t) is unl\n")
    expect(page.locator("#text")).to_have_value(rain.read_text() + "P(rain=yes) is unlikely")
    expect(page.locator("#answer .state").first).to_have_text("yes0.2 – 0.33was 0.2 – 0.4")
    page.keyboard.press("Control+z")
    expect(page.locator("#text")).to_have_value(rain.read_text())
    page.keyboard.press("Control+Shift+z")
    expect(figures(page, "rain")).to_have_text("0.2 – 0.33")


def test_an_error_is_at_its_line_and_a_conflict_is_repaired_by_a_click(visit, rain):
    page = visit(rain)
    type_at_end(page, "P(rain=yes) >= 50")
    expect(page.locator("#problems")).to_contain_text(re.compile("Line 5 .*did you mean 50%"))
    expect(page.locator("#lines .faulty")).to_have_text(["P(rain=yes) >= 50"])
    page.keyboard.type("%")
    expect(page.locator("#lines .faulty")).to_have_count(2)
    button(page, "Apply").first.click()
    expect(figures(page, "rain")).to_have_text("0.5")
    expect(page.locator("#problems")).to_be_hidden()
    button(page, "Review").click()
    expect(page.get_by_role("dialog")).to_contain_text("P(wet | rain=no)")


def test_a_sentence_on_events_is_completed_reviewed_and_repaired(visit, rain):
    page = visit(rain)
    type_at_end(page, "P(rain=yes | not (we\ty\t)) >= 1 in 2\n")
    expect(page.locator("#text")).to_have_value(re.compile(r"not \(wet=yes\)\) >= 1 in 2"))
    button(page, "Review").click()
    expect(page.get_by_role("dialog")).to_contain_text("against the arc from 'rain' to 'wet'")
    button(page, "Close").click()
    type_at_end(page, "P(wet=yes) <= 1%\n")
    button(page, "Apply").last.click()
    expect(page.locator("#problems")).to_be_hidden()


def test_a_model_is_built_from_nothing_by_answering_questions(visit):
    page = visit()
    for name in ["rain", "wet grass"]:
        button(page, "+ Variable").click()
        page.keyboard.type(name)
        for cause in page.locator("#causes input").all():
            cause.check()
        button(page, "Add").click()
        button(page, name).wait_for()
    button(page, "wet grass").click()
    page.get_by_role("tab", name="What to ask").click()
    first = page.get_by_label("How likely is it that rain is yes?")
    expect(page.locator("#aim")).to_be_visible()
    first.fill("sometimes")
    first.press("Enter")
    expect(page.locator("#asked")).to_contain_text("The scale has no 'sometimes'")
    for question, answer in [
        ("How likely is it that rain is yes?", "2 to 3 in 10"),
        ("If rain is yes, how likely", "certain"),
        ("If rain is no, how likely", "0% to 10%"),
    ]:
        page.get_by_label(question).fill(answer)
        page.get_by_label(question).press("Enter")
        expect(page.locator("#toast")).to_contain_text(answer)
    expect(page.locator("#answer .figures").first).to_have_text("0.2 – 0.37")
    expect(page.locator(".asked").first).to_contain_text("narrow the target's range by 0.1 ")
    page.get_by_role("tab", name="Table").click()
    expect(page.locator("#table tbody tr").last).to_have_text("no0 – 0.10.9 – 1")
    name, text = downloaded(page, button(page, "Save").click)
    assert name == "untitled.credal"
    assert 'P("wet grass"=yes | rain=yes) is certain' in text


def test_the_slider_widens_a_precise_network_past_its_critical_value(visit, tmp_path):
    network = cn.CredalNetwork({"ill": ["yes", "no"]})
    network.set_table("ill", [0.8, 0.2])
    cn.write(network, path := tmp_path / "ill.bif")
    page = visit()
    page.locator("#file").set_input_files(path)
    button(page, "ill").click()
    page.get_by_role("tab", name="Robustness").click()
    expect(page.locator("#critical-mark")).to_have_text(re.compile(r"from 37\.[56]%"))
    page.get_by_role("slider").fill("50")
    expect(figures(page, "ill")).to_have_text("0.6 – 0.85")
    expect(page.locator("#critical")).to_contain_text("At ε = 25% the conclusion holds.")
    page.get_by_role("slider").press("End")
    expect(page.locator("#critical")).to_contain_text("At ε = 100% the conclusion can fail.")
    button(page, "Undo").click()
    expect(page.locator("#percent")).to_have_value("0")


def test_an_answer_that_is_not_exact_looks_different(visit, monkeypatch):
    monkeypatch.setattr(answers, "_ROUNDS", (0.0,))
    page = visit("asia")
    state_button(page, "dysp", "yes").click()
    expect(figures(page, "dysp")).to_have_text("1")
    expect(card(page, "lung").locator(".open").first).to_be_visible()
    expect(page.locator("#key-open")).to_be_visible()
    button(page, "Work longer").click()
    expect(page.locator("#key-open")).to_be_hidden()
    expect(page.locator(".card .open")).to_have_count(0)


def test_reloading_loses_nothing_not_even_keys_that_were_never_sent(visit, rain):
    page = visit(rain)
    state_button(page, "wet", "yes").click()
    expect(figures(page, "wet")).to_have_text("1")
    page.route("**/act/write*", lambda route: route.abort())
    type_at_end(page, "P(wet=yes | rain=no) is 1")
    expect(page.locator("#stopped")).to_be_visible()
    page.unroute("**/act/write*")
    page.reload()
    expect(page.locator("#text")).to_have_value(rain.read_text() + "P(wet=yes | rain=no) is 1")
    expect(page.locator("#unsaved")).to_be_visible()
    expect(button(page, "wet=yes ×")).to_be_visible()
    button(page, "Undo").click()
    expect(page.locator("#text")).to_have_value(rain.read_text())


def test_saving_asks_before_it_overwrites_a_change_on_disk(visit, rain):
    page = visit(rain)
    type_at_end(page, "# Mine.")
    page.keyboard.press("Control+s")
    expect(page.locator("#toast")).to_have_text("Saved rain.credal.")
    assert rain.read_text().endswith("# Mine.")
    rain.write_text("# Theirs.")
    button(page, "Save").click()
    button(page, "Cancel").click()
    assert rain.read_text() == "# Theirs."
    type_at_end(page, " Again.")
    expect(page.locator("#unsaved")).to_be_visible()
    button(page, "Save").click()
    button(page, "Overwrite the file").click()
    expect(page.locator("#unsaved")).to_be_hidden()
    assert rain.read_text().endswith("# Mine. Again.")


def test_two_windows_do_not_overwrite_each_other_unasked(visit, rain):
    first = visit(rain)
    second = visit(address=first.url)
    type_at_end(first, "# First.")
    expect(first.locator("#unsaved")).to_be_visible()
    second.locator("#text").evaluate(
        "text => { text.value += '# Second.'; text.dispatchEvent(new InputEvent('input')); }"
    )
    button(second, "The other window's").click()
    expect(second.locator("#text")).to_have_value(re.compile("# F"))


def test_names_stay_text_on_the_page_and_in_the_report(visit, tmp_path):
    name, states = "<img src=x onerror=alert(1)>", ["<b>bold</b>", "__proto__"]
    network = cn.CredalNetwork({name: states, "__proto__": ["2", "1"]}, {"__proto__": [name]})
    cn.write(network, path := tmp_path / "<i>.json")
    page = visit(path)
    button(page, name).click()
    state_button(page, "__proto__", "2").click()
    expect(figures(page, "__proto__", "2")).to_have_text("1")
    type_at_end(page, 'P("<\t<\t) is very <u>likely</u>')
    expect(page.locator("#problems")).to_contain_text("The scale has no 'very <u>likely</u>'")
    page.keyboard.press("Control+z")
    page.get_by_role("tab", name="What to ask").click()
    expect(page.locator("#asked")).to_contain_text(f"{name} is <b>bold</b>")
    expect(page.locator("main img, b, u, h1 i")).to_have_count(0)
    button(page, "Download ▾").click()
    _, report = downloaded(page, page.locator("#report").click)
    assert "&lt;img src=x" in report
    assert "<img src=x" not in report


def test_a_decision_is_planned_and_an_observation_is_valued(visit, tmp_path):
    rain, act, worth = "<b>rain</b>", "<u>umbrella</u>", "<img src=x onerror=alert(1)>"
    network = cn.CredalNetwork({rain: ["yes", "no"]})
    network.set_intervals(rain, 0.125, 0.5)
    network.add_decision(act, ["take", "leave"])
    network.add_utility(worth, [act, rain], [[7, 8], [0, 10]])
    cn.write(network, path := tmp_path / "umbrella.json")
    page = visit(path)
    expect(page.locator(".card.decision .name")).to_have_text([act])
    button(page, worth).click()
    expect(page.locator("#best")).to_contain_text("lies in [7.5, 7.875]")
    expect(page.locator("#best td")).to_have_text([act, "always", "take"])
    expect(page.locator("#best")).to_contain_text(f"with {act}=leave")
    expect(page.locator("#values th")).to_have_text([act, rain, worth])
    state_button(page, rain, "no").click()
    expect(page.locator("#best td")).to_have_text([act, "always", "leave"])

    page.keyboard.press("Control+z")
    page.get_by_role("tab", name="What to observe").click()
    expect(page.locator("#worth")).to_contain_text("Choose a target")
    button(page, act).click()
    expect(page.locator("#candidates td").first).to_have_text(rain)
    # The value peaks where the two actions tie, at P(rain) = 2 / 9.
    expect(page.locator("#candidates td").nth(1)).to_have_text(re.compile(r"^0\.87\d+ – 1\.556$"))
    expect(page.locator("main img, b, u")).to_have_count(0)

    page.get_by_role("tab", name="Policy").click()
    button(page, "Open ▾").click()
    page.locator("#new").click()
    expect(page.get_by_role("tab", name="Policy")).to_be_hidden()
    expect(page.locator("#policy")).to_be_hidden()


def test_a_hundred_variables_from_the_keyboard(visit, tmp_path):
    names = [f"part {at}" for at in range(100)]
    parents = {name: [names[(at - 1) // 3]] for at, name in enumerate(names) if at}
    cn.write(cn.CredalNetwork(dict.fromkeys(names, ("ok", "worn")), parents), tmp_path / "a.json")
    page = visit(tmp_path / "a.json")
    expect(page.locator(".card")).to_have_count(100)
    expect(card(page, "part 99")).to_be_in_viewport()
    page.keyboard.type("/t 77\n\n")
    expect(page.locator("#target")).to_have_value("part 77")
    for key in ["ArrowDown", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(figures(page, "part 77", "worn")).to_have_text("1")
    expect(card(page, "part 40")).not_to_be_in_viewport()
    box = card(page, "part 77").bounding_box()
    state_button(page, "part 77", "ok").hover()
    page.mouse.down()
    page.mouse.move(200, 200, steps=3)
    page.mouse.up()
    assert card(page, "part 77").bounding_box()["x"] < box["x"]
    page.keyboard.press("0")
    expect(card(page, "part 40")).to_be_in_viewport()
    expect(page.locator("#findings .tag")).to_have_text(["part 77=worn"])
    assert page.evaluate("document.documentElement.scrollWidth") == LAPTOP["width"]
