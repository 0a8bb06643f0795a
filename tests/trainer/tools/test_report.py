from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import Aggregation, Stat
from communicator.unity.client import Client
from tests.support.builders import decisions
from trainer.tools.charts import Line, chart, thinned, ticks

HOSTILE = '<script src="x">&'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_two_runs_are_compared_on_one_page_that_needs_nothing_else(command):
    for run, rate in (("first", 0.001), ("second", 0.002)):
        trainer, port = command.wait_for_editor("--run-id", run, "--set", f"learning_rate={rate}")
        editor = Client(port)
        for kind in (0, 0, 1) if run == "first" else (0, 0):
            editor.exchange([decisions(HOSTILE, kind=kind)], [Stat(HOSTILE, 5, Aggregation.SUM)])
        for _ in range(100 * (run == "second")):
            editor.exchange([decisions(HOSTILE)])
        editor.quit()
        trainer.finish()
    command.tool("report", "first", "second")
    page = Page((command.folder / "report.html").read_text(encoding="utf-8"))
    assert not any(tag == "script" or {"src", "href"} & attributes.keys() for tag, attributes in page.tags)
    assert {"first: 3 at the end", "second: 10 at the end", HOSTILE, "no episode completed"} <= set(
        page.texts
    )
    assert any("No episode has ever ended" in text for text in page.texts)
    differing = page.texts[page.texts.index("Settings") : page.texts.index("All settings")]
    assert {"0.001", "0.002"} <= set(differing) and not any("batch_size" in text for text in differing)

    assert (
        "first" in command.tool("report", "first").err
        and (command.folder / "results/first/report.html").exists()
    )


def test_ticks_and_thinning_by_hand():
    assert ticks(0.3, 9.1) == [0, 2, 4, 6, 8, 10] and ticks(5, 5) == pytest.approx(
        [4.4, 4.6, 4.8, 5, 5.2, 5.4, 5.6]
    )
    line = thinned(Line("", "", np.array([0, 1, 9, 10]), np.array([1, 3, 10, 20])), points=3)
    assert (line.steps.tolist(), line.values.tolist()) == ([0.5, 9.5], [2, 15])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, width=32), min_size=1, max_size=200))
def test_any_values_are_drawn_inside_the_chart(values):
    page = Page(chart("", [Line("", "", np.arange(len(values)), np.array(values))]))
    (points,) = [attributes["points"] for tag, attributes in page.tags if tag == "polyline"]
    assert all(10 <= float(point.split(",")[1]) <= 214 for point in points.split()) and len(page.tags) < 40
