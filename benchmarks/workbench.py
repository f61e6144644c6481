"""The workbench, from a click or a sentence to new bars"""

import statistics
import time

from benchmarks._browser import LAPTOP, chromium, serving, state_button
from benchmarks._queries import listed_queries, real_network
from benchmarks._support import DATA, PICTURES, ROOT, duration, table

SENTENCES = [
    "P(smoke=yes) is 45% to 55%",
    "P(xray=yes | either=no) is 2% to 4%",
    "P(lung=yes | smoke=yes) is 5 to 10 in 100",
    "P(bronc=yes | smoke=yes) is at least 50%",
    "P(tub=yes | asia=no) is at most 1%",
    "P(dysp=yes | bronc=no, either=no) is at most 8%",
    "P(lung=yes | smoke=yes) is at least 3 times as likely as P(lung=yes | smoke=no)",
    "smoke raises bronc by at least 25%",
]

STOPWATCH = """async ([type, conditions]) => {
  const server = await import("./scripts/server.js");
  window.times = new Promise((resolve) => addEventListener(type, async (event) => {
    const { version } = server.state;
    const frame = () => new Promise(requestAnimationFrame);
    resolve(Promise.all(conditions.map(async (unfinished) => {
      const isShown = () => server.state.version > version && !document.querySelector(unfinished);
      while (!isShown()) {
        if (performance.now() - event.timeStamp > 5000) return null;
        await frame();
      }
      await frame();
      return (performance.now() - event.timeStamp) / 1000;
    })));
  }, { once: true, capture: true }));
}"""
TARGET, EXACT_TARGET = "#answer.stale", "#answer.stale, #answer .unsettled"
ALL, ALL_EXACT = ".card.stale", ".card.stale, .card .unsettled"


def measured(page, event: str, action, *conditions: str) -> list[float | None]:
    """Return the seconds from an event until no element matches each selector, or None."""
    page.evaluate(STOPWATCH, [event, conditions])
    action()
    return page.evaluate("window.times")


def opened(browser, address: str):
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(300_000)
    page.goto(address)
    page.wait_for_selector("#progress[data-working=false]", state="attached")
    time.sleep(2)  # A user looks at the page first.
    return page


def summary(action: str, shown: str, times: list[float | None]) -> list[str]:
    known = [each for each in times if each is not None]
    count = f"{len(known)} of {len(times)}"
    return [action, shown, count, duration(statistics.median(known)), duration(max(known))]


def asia(browser) -> list[list[str]]:
    with serving("example:asia-judgements", "--target", "lung") as address:
        page = opened(browser, address)
        clicks = []
        for name in ["xray", "dysp", "smoke", "asia", "bronc"] * 2:
            clicks += measured(page, "click", state_button(page, name, "yes").click, ALL_EXACT)
        state_button(page, "xray", "yes").click()
        page.locator("#text").press("Control+End")
        typed = []
        for at, sentence in enumerate(SENTENCES):
            page.keyboard.type(sentence[:-1], delay=40)
            page.wait_for_timeout(100)
            typed += measured(
                page, "keydown", lambda s=sentence: page.keyboard.type(s[-1]), ALL_EXACT
            )
            page.keyboard.press("Enter")
            if at == 1:
                page.wait_for_timeout(500)
                PICTURES[ROOT / "docs" / "images" / "workbench.png"] = page.screenshot()
        page.close()
    return [
        summary("Asia, a click", "every bar, exact", clicks),
        summary("Asia, the last key of a sentence", "every bar, exact", typed),
    ]


def draw_policy(browser) -> None:
    with serving("example:oil") as address:
        page = opened(browser, address)
        page.get_by_role("tab", name="Policy").click()
        page.get_by_text("No policy beats these either").wait_for()
        PICTURES[ROOT / "docs" / "images" / "workbench-policy.png"] = page.screenshot()
        page.close()


def contaminated(browser, name: str) -> list[list[str]]:
    """Click the findings of each public query on a network, and time every click."""
    times = []
    with serving(DATA / "networks" / f"{name}.bif.gz", "--epsilon", 0.02) as address:
        page = opened(browser, address)
        for query in (each for each in listed_queries("networks") if each["network"] == name):
            page.select_option("#target", query["target"])
            page.wait_for_selector(f".target[aria-label='{query['target']}']", state="attached")
            for variable, state in query["evidence"].items():
                page.locator("#find").fill(variable)
                page.keyboard.press("Enter")
                click = state_button(page, variable, state).click
                times.append(measured(page, "click", click, TARGET, EXACT_TARGET, ALL))
            for variable, state in query["evidence"].items():
                chip = page.get_by_role("button", name=f"{variable}={state} ×", exact=True)
                chip.click()
                chip.wait_for(state="detached")
        page.close()
    action = f"{name} ({len(real_network(name).variables)} variables) at 2%, a click"
    shown = ("the target", "the target, exact", "every bar")
    return [summary(action, what, [each[at] for each in times]) for at, what in enumerate(shown)]


def run() -> str:
    with chromium() as browser:
        draw_policy(browser)
        rows = [*asia(browser), *contaminated(browser, "alarm"), *contaminated(browser, "win95pts")]
    return f"""
`credalnet serve` and headless Chromium run side by side on one machine, with the engine already
compiled. Each time is taken in the page, from the user's event to the end of the frame that first
shows the answer.

Asia is the example `asia-judgements`. The clicks enter five findings and take them back, and the
sentences are typed key by key. The other networks are contaminated by 2%. The findings of their
queries in [the benchmark on real networks](networks.md) are clicked one after another, so most
clicks also have to cancel the work for the last. "Reached" counts the actions after which the page
got so far within 5 seconds, and the times are for those.

{table(["Action", "Until the page shows", "Reached", "Median", "Slowest"], rows)}
"""
