import pytest
from support.stored import CLEAN, CRASH, StoredRun, ran

from harness.report.frames import Frames
from harness.report.html.charts import BOTTOM, MAX_RELEASES, TOP, charts_for
from harness.report.html.messages import messages_for
from harness.report.html.page import page_templates
from harness.store.answer import Answer, Blame, Change, Swap

TEMPLATES = page_templates()


@pytest.fixture
def run(tmp_path):
    return StoredRun(tmp_path)


def rendered(name, data):
    return str(TEMPLATES.get_template(f"{name}.html").module.section(data, lambda id: f"at/{id}"))


def timed(ms, crowded=False):
    return ran(f"METRIC step_ms={ms}\nMETRIC layers=3\n").replace(crowded=crowded)


def charts(run):
    return charts_for(Frames(run.results()), "bug")


def messages(run):
    return messages_for(Frames(run.results()), "bug")


def test_empty_sections_render_nothing(run):
    run.add("3.6.0", CLEAN)
    data = {"charts": charts(run), "messages": messages(run), "searches": []}
    assert [rendered(*item).strip() for item in data.items()] == ["", "", ""]


def test_a_chart_is_in_version_order_with_spread_unit_and_crowding(run):
    run.add("3.10.0", timed(20, crowded=True)).add("3.9.0", timed(8), timed(10), timed(12))
    data = charts(run.add("3.10.0", timed(5), backend="jax"))
    (chart,) = data.charts
    assert chart.unit == "ms"
    assert [label for _, label in chart.releases] == ["3.9.0", "3.10.0"]
    usual, jax = chart.series
    assert [point.text for point in usual.points] == ["10 (8 to 12, n=3)", "20*"]
    assert [marker[1:] for marker in usual.markers] == [((TOP + BOTTOM) / 2, False), (TOP, True)]
    assert jax.name == "default, jax"
    assert jax.points[0] is None
    assert data.constants == ["layers = 3"]
    assert "--alone" in rendered("charts", data)


@pytest.mark.parametrize(
    ("metric", "marked"),
    [("elapsed", True), ("fitTime", True), ("rss", False), ("loss", False)],
)
def test_only_a_timing_is_marked_as_taken_while_other_cells_ran(run, metric, marked):
    for minor in (1, 2):
        run.add(f"3.{minor}.0", ran(f"METRIC {metric}={minor}\n").replace(crowded=True))
    (chart,) = charts(run).charts
    assert chart.crowded == marked


def test_a_line_breaks_at_a_value_that_cannot_be_drawn(run):
    data = charts(run.add("3.1.0", timed(1)).add("3.2.0", timed("nan")).add("3.3.0", timed(2)))
    (series,) = data.charts[0].series
    assert (series.line.count("M"), series.line.count("L")) == (2, 0)
    assert ">nan<" in rendered("charts", data)
    assert "--alone" not in rendered("charts", data)


def test_a_long_sweep_is_thinned_and_says_so(run):
    for minor in range(30):
        run.add(f"3.{minor}.0", timed(minor))
    (chart,) = charts(run).charts
    assert (chart.releases[0][1], chart.releases[-1][1]) == ("3.0.0", "3.29.0")
    assert chart.left_out == [f"{MAX_RELEASES} of 30 releases are shown."]


def test_an_undeclared_warning_goes_only_where_it_could_have_been_seen(run):
    warned = ran(stderr="WARNING:absl:<b>slow</b> in /home/ann/a\n")
    run.add("3.1.0", CLEAN).add("3.2.0", warned).add("3.3.0", CRASH)
    data = messages(run.add("3.4.0", CLEAN, variant="ops").add("3.10.0", CLEAN))
    (message,) = data.changing
    assert [(span.state, span.releases) for span in message.spans] == [
        ("absent", "3.1.0"),
        ("seen", "3.2.0"),
        ("unknown", "3.3.0 and 3.4.0"),
        ("absent", "3.10.0"),
    ]
    assert not message.in_symptom
    assert "&lt;b&gt;slow&lt;/b&gt; in ~/a" in rendered("messages", data)


def test_a_search_does_not_blame_a_release_for_another_packages_change():
    change = Change(
        package="keras",
        before="3.4.0",
        after="3.6.0",
        outcome_before="clean",
        outcome_after="reproduced",
        untestable=("3.5.0",),
        link="javascript:alert(1)",
        cells=("a", "b"),
        blame=Blame(swaps=(Swap(package="jax", before="1", after="2"),), repair=("jax==1",)),
    )
    answer = Answer(repro="bug", question="<q>", command="c", changes=(change,), not_run=("3.1",))
    html = rendered("searches", [answer])
    for text in ("not because of it", "may lie in: 3.5.0", "jax==1", "Not run: 3.1", '"#at/b"'):
        assert text in html
    assert "javascript:" not in html
    assert "<q>" not in html


def test_a_warning_whose_count_rises_is_one_message(run):
    log = "".join(f"WARNING:tensorflow:{n} out of {n} calls retraced\n" for n in (5, 6, 10))
    data = messages(run.add("3.1.0", ran(stderr=log)).add("3.2.0", CLEAN))
    assert [message.text for message in data.changing] == ["5 out of 5 calls retraced"]
