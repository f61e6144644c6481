"""The server's side of the workbench: editing, answering, and keeping the user's file safe."""

import threading

import pytest

import credalnet as cn
from credalnet.app import routes
from credalnet.inference.budget import Interrupted, heed_interruption
from tests.diagrams import oil


def final(messages, key="bars"):
    return {name: answer for message in messages for name, answer in message.get(key, [])}


def ends(answer, at=0):
    return answer["states"][at]["lower"], answer["states"][at]["upper"]


def test_the_bars_are_the_librarys_and_the_target_comes_first(serve):
    client = serve("asia-judgements")
    evidence = {"xray": {"yes": [0.7, 0.9], "no": 0.2}, "dysp": "yes"}
    client.act("observe", evidence=evidence)
    client.act("aim", target="lung")
    messages = client.work("bars")
    assert next(list(dict(m["bars"])) for m in messages if m.get("bars")) == ["lung"]
    for name, posterior in cn.marginals(cn.example("asia-judgements"), evidence).items():
        bounds = posterior["yes"]
        assert ends(final(messages)[name]) == pytest.approx((bounds.lower, bounds.upper), abs=1e-4)


def test_a_sketch_has_attained_values_within_the_exact_range():
    asia, evidence = cn.example("asia"), {"dysp": "yes"}
    exact = cn.marginals(asia, evidence)
    for name, posterior in cn.marginals(asia, evidence, sketch=True).items():
        rough, true = posterior["yes"], exact[name]["yes"]
        assert rough.lower - 1e-9 <= true.attained_lower
        assert (
            true.lower - 1e-9 <= rough.attained_lower <= rough.attained_upper <= true.upper + 1e-9
        )


def test_typing_a_line_is_one_step_and_is_compared_with_the_model_before_it(serve, rain):
    client, text = serve(rain), rain.read_text()
    client.act("aim", target="rain")
    for typed in ["P(rain=yes) is 25%", "P(rain=yes) is 25% t"]:
        state = client.act("write", text=text + typed, gesture="line 5")["state"]
    assert [fault["line"] for fault in state["faults"]] == [5]
    assert ends(final(client.work("bars"))["rain"]) == pytest.approx((0.2, 0.4))
    client.act("write", text=text + "P(rain=yes) is 25% to 30%", gesture="line 5")
    messages = client.work("bars")
    assert ends(final(messages)["rain"]) == pytest.approx((0.25, 0.3))
    assert ends(final(messages, "before")["rain"]) == pytest.approx((0.2, 0.4))
    assert client.act("undo")["state"]["text"] == text
    assert client.act("redo")["state"]["text"].endswith("30%")


def test_a_finding_outlasts_the_absence_of_its_variable(serve, rain):
    client = serve(rain)
    client.act("observe", evidence={"wet": "yes"})
    assert client.act("write", text="variable rain: yes, no")["state"]["evidence"] == []
    assert client.act("write", text=rain.read_text())["state"]["evidence"][0][:2] == ["wet", "yes"]


def test_a_file_with_a_conflict_opens_and_can_be_repaired(serve, rain):
    rain.write_text(rain.read_text() + "P(rain=yes) >= 50%\n")
    client = serve(rain)
    state = client.act("repair", conflict=0, alternative=0)["state"]
    assert "P(rain=yes) is between 20% and 50%  # In March." in state["text"]
    assert not state["conflict"]
    client.act("undo")
    assert "P(rain=yes) >= 40%" in client.act("repair")["state"]["text"]


def test_a_page_that_is_behind_changes_nothing(serve, rain):
    client = serve(rain)
    client.act("write", text="variable first: yes, no")
    reply = client.post("act/write", '{"text": "variable second: yes, no"}', version=0)
    assert (reply["kind"], reply["state"]["text"]) == ("behind", "variable first: yes, no")


def test_work_ends_when_the_page_hangs_up(serve, monkeypatch):
    ended = threading.Event()

    def endless(step, about):
        yield {"begun": True}
        try:
            while not ended.wait(0.01):
                heed_interruption()
        except Interrupted:
            ended.set()

    monkeypatch.setitem(routes._WORK, "bars", endless)
    client = serve()
    with client.connect() as connection:
        connection.request("GET", f"{client.prefix}work/bars")
        with connection.getresponse() as response:
            assert b"begun" in response.readline()
            assert not ended.wait(0.2)
    was_interrupted = ended.wait(60)
    ended.set()
    assert was_interrupted


def test_a_new_file_is_made_only_by_saving(serve, tmp_path):
    client = serve(path := tmp_path / "new.credal")
    client.act("declare", name="age group", states=["young", "very old"], parents=[])
    assert not path.exists()
    assert client.act("save")["state"]["isSaved"]
    assert cn.read(path).states("age group") == ("young", "very old")


def test_a_file_that_changed_on_disk_is_not_overwritten_unasked(serve, rain):
    client = serve(rain)
    client.act("write", text="variable mine: yes, no\n")
    rain.write_text("variable theirs: yes, no\n")
    assert client.act("save")["kind"] == "changed"
    assert "theirs" in client.act("reopen")["state"]["text"]
    client.act("undo")
    assert client.act("save")["kind"] == "changed"
    assert "theirs" in rain.read_text()
    client.act("save", overwrite=True)
    assert "mine" in rain.read_text()
    assert "error" not in client.act("save")


def test_a_failed_save_leaves_the_old_file(serve, rain, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    client, before = serve(rain), rain.read_bytes()
    client.act("write", text="variable a: yes, no\n")
    monkeypatch.setattr("os.fsync", full_disk)
    assert client.act("save")["error"] == "rain.credal: No space left on device"
    assert (list(rain.parent.iterdir()), rain.read_bytes()) == ([rain], before)
    assert not client.session.is_saved


def test_another_model_is_never_saved_over_the_chosen_one(serve, rain):
    client = serve(rain)
    client.act("start", example="asia")
    assert "no file of its own" in client.act("save", overwrite=True)["error"]


def test_json_keeps_its_tables_sentences_and_notes(serve, tmp_path):
    network = cn.assess(cn.example("asia"), "smoke raises lung", expert="physician")
    network.notes = ("A caveat.",)
    cn.write(network, path := tmp_path / "asia.json")
    client = serve(path)
    text = client.act("answer", statement="P(smoke=yes) is ?", answer="1 in 2")["state"]["text"]
    assert text == "expert: physician\nsmoke raises lung\nP(smoke=yes) is 1 in 2\n"
    client.act("save")
    client.act("write", text="nonsense")
    assert "mend them first" in client.act("save")["error"]
    saved = cn.read(path)
    assert saved.notes == network.notes
    assert {each.source.expert for each in saved.statements} == {"physician"}
    assert saved.table("smoke") == pytest.approx([0.5, 0.5])
    assert saved.intervals("dysp")[1] == pytest.approx(network.intervals("dysp")[1])


def test_a_precise_network_can_be_widened_and_then_narrowed(serve, tmp_path):
    precise = cn.query(cn.example("asia"), "lung")["yes"].lower_witness
    cn.write(precise, path := tmp_path / "asia.bif")
    client = serve(path)
    state = client.act("widen", epsilon=0.1)["state"]
    assert state["isPrecise"] and not state["hasFile"]
    widened = ends(final(client.work("bars"))["dysp"])
    assert not client.act("keep_widened")["state"]["isPrecise"]
    assert client.act("spell_out")["state"]["isAllText"]
    assert ends(final(client.work("bars"))["dysp"]) == pytest.approx(widened, abs=1e-4)
    assert "asia.bif: " in client.act("download", format="bif")["error"]


def test_gates_noisy_causes_and_parameters(serve):
    client = serve()
    text = """
        variables pump, backup, flow, alarm: fail, ok
        parameter rate: 0.1 to 0.2
        flow=fail if all of pump=fail, backup=fail
        alarm=fail is caused by flow=fail
        P(pump=fail) = rate
        P(backup=fail) = 1 - rate
        strength(alarm=fail | flow=fail) is 70% to 90%
    """
    assert not client.act("write", text=text)["state"]["faults"]
    assert ends(final(client.work("bars"))["flow"]) == pytest.approx((0.09, 0.16), abs=2e-4)
    assert "all of" in client.work("table", "flow")[0]["rule"]
    assert client.work("table", "alarm")[0]["rows"][0][1] == "0.7 – 0.9"
    client.act("aim", target="flow")
    ranked, row = client.work("questions")[0]["rows"]
    assert ranked["known"] == "rate: 0.1 – 0.2"
    client.act("answer", statement=row["questions"][0]["statement"], answer="impossible")
    assert ends(final(client.work("bars"))["alarm"]) == pytest.approx((0.063, 0.144), abs=2e-4)


def test_an_upload_that_cannot_be_read_goes_by_its_own_name(serve):
    client = serve("asia")
    assert client.post("upload", "junk", name="My net.bif")["error"].startswith("My net.bif")
    assert "tells no format" in client.post("upload", "junk", name="photo.png")["error"]
    assert client.session.version == 0


def test_a_diagram_is_shown_with_a_note_and_saved_whole(serve, tmp_path):
    cn.write(oil(), path := tmp_path / "oil.json")
    client = serve(path)
    notes = " ".join(client.act("aim", target="oil")["state"]["notes"])
    assert "every way to take the open decisions" in notes
    assert "is a decision" in client.work("table", "drill")[0]["rule"]
    assert client.work("questions")[0]["rows"] == []
    client.act("declare", name="rain", states=["yes", "no"], parents=[])
    client.act("save")
    saved = cn.read(path)
    assert "rain" in saved and saved.decisions == ("test", "drill") and len(saved.utilities) == 2


def test_the_policy_follows_the_findings_and_the_memory(serve, tmp_path):
    network = cn.CredalNetwork({"coin": ["heads", "tails"]})
    network.set_table("coin", [0.5, 0.5])
    network.add_decision("peek", ["yes"], ["coin"])
    network.add_decision("call", ["heads", "tails"], ["peek"])
    network.add_utility("prize", ["coin", "call"], [[4, 0], [0, 2]])
    cn.write(network, path := tmp_path / "coin.json")
    client = serve(path)
    assert client.work("policy")[-1]["title"].endswith(" is 3")
    assert client.work("policy", "forgetful")[-1]["title"].endswith(" is 2")
    state = client.act("observe", evidence={"peek": "yes", "call": ["tails"]})["state"]
    assert not state["notes"]
    assert client.work("policy")[-1]["rows"] == [["1", "1"]]


def test_utilities_are_listed_before_they_are_all_stated(serve, rain, monkeypatch):
    client = serve(rain)
    lines = "utility fun: rain, wet\nU(fun | rain=yes, wet=no) is -1234567 to 0.5\n"
    client.act("write", text=rain.read_text() + lines)
    assert "has no value yet" in client.work("policy")[0]["error"]
    monkeypatch.setattr("credalnet.app.views._ENTRIES_SHOWN", 2)
    (table,) = client.work("utilities")[0]["utilities"]
    assert table["rows"] == [["yes", "yes", "not stated"], ["yes", "no", "-1234567 to 0.5"]]
    assert table["remarks"] == ["And 2 more."]


def test_observations_need_a_target_and_something_unknown(serve, rain):
    client = serve(rain)
    assert client.work("observations") == [{"error": "choose a target first"}]
    client.act("aim", target="rain")
    assert [row[0] for row in client.work("observations")[-1]["rows"]] == ["wet"]
    client.act("observe", evidence={"wet": "yes"})
    assert client.work("observations")[-1]["remarks"] == ["Nothing is left to observe."]


def test_a_statement_on_a_marginal_shows_in_the_bars_and_is_saved(serve, rain):
    client = serve(rain)
    state = client.act("write", text=rain.read_text() + "P(wet=yes) is at most 50%\n")["state"]
    assert not state["faults"] and not state["isPrecise"]
    assert ends(final(client.work("bars"))["wet"]) == pytest.approx((0.18, 0.5), abs=1e-3)
    client.act("save")
    assert len(cn.read(rain).event_statements) == 1


def test_notes_outlast_spelling_out_and_a_download_without_them_says_so(serve, tmp_path):
    network = cn.example("asia")
    network.notes = ("The sets are an outer approximation.",)
    cn.write(network, path := tmp_path / "noted.json")
    client = serve(path)
    client.act("spell_out")
    client.act("save")
    assert cn.read(path).notes == network.notes
    assert "notes" in str(client.act("download", format="credal"))
