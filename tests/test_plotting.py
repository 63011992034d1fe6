"""The displays draw what the histories, reports and estimators hold."""

import io
import runpy
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbandit import BanditConformalClassifier, BanditSimulator, History, compare, predict_set
from skbandit.plotting import (
    ClassCoverageDisplay,
    CoverageDisplay,
    Curve,
    ExpertWeightDisplay,
    MistakeDisplay,
    RegretDisplay,
    SetRegionDisplay,
    SetSizeDisplay,
    ThresholdDisplay,
)

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

X, y = make_blobs(3000, random_state=0)
RATES = [0.1, 0.01, 0.001]
AWKWARD = ["$5 to $10", r"\$ \alpha $\oops$", "_other"]
CURVE_DISPLAYS = [
    CoverageDisplay,
    SetSizeDisplay,
    MistakeDisplay,
    RegretDisplay,
    ThresholdDisplay,
    ExpertWeightDisplay,
]
HISTORY_DISPLAYS = [*CURVE_DISPLAYS, ClassCoverageDisplay]


def learner(**params):
    return BanditConformalClassifier("linear", **{"eta_threshold": RATES, **params})


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def runs():
    return compare({"experts": learner()}, X, y, seeds=3)["experts"]


@pytest.fixture(scope="module")
def history(runs):
    return runs[0]


@pytest.fixture(scope="module")
def simulator():
    return BanditSimulator(learner(), random_state=0).fit(X, y)


def made_up(n_rounds, n_classes):
    """Return a history whose sets hold the true class nine times in ten, and the last class."""
    rng = np.random.default_rng(0)
    label = rng.integers(n_classes, size=n_rounds)
    sets = np.zeros((n_rounds, n_classes), bool)
    sets[np.arange(n_rounds), label] = rng.random(n_rounds) < 0.9
    sets[:, -1] = True
    return History(
        classes=np.arange(n_classes),
        index=np.arange(n_rounds),
        label_code=label,
        arm_code=np.zeros(n_rounds, int),
        reward=(label == 0).astype(float),
        propensity=np.ones(n_rounds),
        prediction_set=sets,
        confidence_level=0.9,
        snapshot_rounds=np.arange(5),
        thresholds=rng.random((5, n_classes)),
        expert_weights=np.zeros((5, n_classes, 0)),
        expert_rates=np.zeros(0),
        reward_table=None,
        n_rows=n_rounds,
    )


def assert_follows(line, per_round):
    rounds, values = line.get_data()
    assert (rounds[0], rounds[-1]) == (1, len(per_round))
    assert_allclose(values, per_round[rounds - 1])


def entries(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def rendered(display):
    """Return the pieces of text in the saved figure. Mathtext would come out in fragments."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(svg, format="svg")
    texts = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    return {(text.text or "").lstrip("\u200b") for text in texts}


def test_coverage_follows_the_history(history):
    display = CoverageDisplay.from_history(history)
    assert_follows(display.lines_[0], history.min_class_coverage)
    assert_follows(display.greatest_lines_[0], history.max_class_coverage)
    assert display.greatest_lines_[0].get_color() == display.lines_[0].get_color()
    assert display.target_lines_[0].get_ydata() == [0.95, 0.95]
    assert display.bands_ == []


def test_marginal_coverage_is_one_curve(history):
    display = CoverageDisplay.from_history(history, coverage="marginal")
    assert_follows(display.lines_[0], history.coverage)
    assert entries(display) == ["target 0.95"]


def test_each_distinct_target_is_drawn(history):
    levels = {"a": 0.9, "b": 0.95, "c": 0.9, "none": None}
    named = {name: replace(history, confidence_level=level) for name, level in levels.items()}
    for kind in (CoverageDisplay, ClassCoverageDisplay):
        assert entries(kind.from_history(named))[-2:] == ["target 0.9", "target 0.95"]
        assert kind.from_history(named["none"]).target_lines_ == []


@pytest.mark.parametrize("window", [None, 1, 100, 10**6])
def test_set_size_is_the_mean_over_the_window(history, window):
    sizes = pd.Series(history.prediction_set.sum(axis=1))
    expected = sizes.rolling(window or len(sizes), min_periods=1).mean().to_numpy()
    assert_follows(SetSizeDisplay.from_history(history, window=window).lines_[0], expected)


def test_mistakes_as_a_count_and_a_rate(history):
    assert_follows(MistakeDisplay.from_history(history).lines_[0], history.mistakes)
    assert_follows(MistakeDisplay.from_history(history, rate=True).lines_[0], history.mistake_rate)


def test_regret_is_against_the_reference(history):
    reference = np.zeros(len(X), int)
    display = RegretDisplay.from_history(history, reference=reference)
    assert_follows(display.lines_[0], history.regret(reference))


@pytest.mark.parametrize("kind", [MistakeDisplay, RegretDisplay])
@pytest.mark.parametrize("rate", [False, True])
def test_a_bound_is_a_function_an_array_or_a_constant(history, kind, rate):
    rounds = np.arange(1.0, len(history) + 1)
    cases = [(lambda t: t**6, rounds**6), (2 * rounds, 2 * rounds), (7, 7 + 0 * rounds)]
    for bound, expected in cases:
        display = kind.from_history(history, bound=bound, rate=rate)
        assert_follows(display.bound_line_, expected / rounds if rate else expected)


def test_a_bound_spans_the_longest_learner_on_log_axes(runs):
    named = {"short": runs[0][:50], "long": runs}
    display = MistakeDisplay.from_history(named, bound=np.sqrt)
    display.ax_.set(xscale="log", yscale="log")
    assert {"short", "long", "bound"} <= rendered(display)
    assert display.bound_line_.get_xdata()[-1] == len(runs[0])
    assert 0.5 < display.ax_.get_xlim()[0] <= 1


def test_runs_are_a_mean_in_a_band(runs):
    display = MistakeDisplay.from_history(runs)
    mistakes = np.array([run.mistakes for run in runs])
    assert_follows(display.lines_[0], mistakes.mean(axis=0))
    outline = display.bands_[0].get_paths()[0].vertices
    for t in display.lines_[0].get_xdata()[::50]:
        assert set(outline[outline[:, 0] == t, 1]) == {*np.sort(mistakes[:, t - 1])[[0, -1]]}


def test_thresholds_are_the_snapshots(history):
    display = ThresholdDisplay.from_history(history)
    assert_array_equal(display.lines_[0].get_xdata(), history.snapshot_rounds + 1)
    assert_array_equal([line.get_ydata() for line in display.lines_], history.thresholds.T)
    chosen = ThresholdDisplay.from_history(history, classes=[2], name="mine")
    assert entries(chosen) == ["mine, class 2"]
    assert_array_equal(chosen.lines_[0].get_ydata(), history.thresholds[:, 2])


def test_many_or_equal_thresholds_share_an_entry():
    history = made_up(10, 77)
    display = ThresholdDisplay.from_history(history)
    assert entries(display) == ["77 classes"]
    assert (len(display.lines_), len({line.get_color() for line in display.lines_})) == (77, 1)
    equal = replace(history, thresholds=np.ones((5, 77)))
    assert entries(ThresholdDisplay.from_history(equal)) == ["every class"]


@pytest.mark.parametrize("classes", [None, [1]])
def test_expert_weights_are_averaged_over_classes(history, classes):
    display = ExpertWeightDisplay.from_history(history, classes=classes)
    expected = history.expert_weights[:, classes or slice(None)].mean(axis=1)
    assert_allclose([line.get_ydata() for line in display.lines_], expected.T)
    assert entries(display) == ["rate 0.1", "rate 0.01", "rate 0.001"]


@pytest.mark.parametrize("kind", HISTORY_DISPLAYS)
def test_repeated_calls_get_new_colours_and_no_repeated_entries(runs, kind):
    first = kind.from_history(runs[0], name="first")
    second = kind.from_history({"second": runs}, ax=first.ax_)
    assert second.figure_ is first.figure_
    lines = [line for d in (first, second) for line in getattr(d, "lines_", None) or d.points_]
    assert len({line.get_color() for line in lines}) == len(lines)
    assert entries(second)[: len(lines)] == [line.get_label() for line in lines]
    assert len(set(entries(second))) == len(entries(second))


def test_line_properties_override_the_defaults(history):
    display = CoverageDisplay.from_history(history, c="red", lw=3)
    for line in display.lines_ + display.greatest_lines_:
        assert (line.get_color(), line.get_linewidth()) == ("red", 3)


def test_a_display_can_be_built_from_values_and_drawn_again():
    display = SetSizeDisplay(Curve([1, 2], [3, 2])).plot()
    ax = plt.subplots()[1]
    assert display.plot(ax).ax_ is ax
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 3], [2, 2]]]
    assert display.legend_ is None


def test_from_estimator_reaches_through_a_search_and_a_pipeline():
    pipe = make_pipeline(StandardScaler(), BanditSimulator(learner(), random_state=0))
    search = GridSearchCV(pipe, {"banditsimulator__delay": [0]}, cv=2).fit(X, y)
    inner = search.best_estimator_[-1]
    assert_follows(MistakeDisplay.from_estimator(search).lines_[0], inner.history_.mistakes)
    display = ClassCoverageDisplay.from_estimator(search, interval_level=0.5)
    report = inner.coverage_report(interval_level=0.5)
    assert_array_equal(display.points_[0].get_xdata(), report.coverage)
    assert_allclose(np.array(display.intervals_[0].get_segments())[..., 0], report.interval)

    regions = SetRegionDisplay.from_estimator(search, X, grid_resolution=20)
    points = [[x0, x1] for x1 in regions.x1 for x0 in regions.x0]
    assert_array_equal(regions.sets.reshape(-1, 3), predict_set(search, points))


@pytest.mark.parametrize("kind", [CoverageDisplay, SetSizeDisplay, MistakeDisplay, RegretDisplay])
def test_a_long_run_is_thinned_and_needs_little_memory(kind):
    history, ax = made_up(200_000, 77), plt.subplots()[1]
    tracemalloc.start()
    try:
        rounds = kind.from_history(history, ax=ax).lines_[0].get_xdata()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * history.prediction_set.size
    assert len(rounds) <= 1000
    assert_array_equal(rounds[:30], np.arange(1, 31))
    assert np.diff(rounds).max() < len(history) / 400


def test_class_coverage_has_exact_binomial_intervals():
    history = made_up(400, 4)
    display = ClassCoverageDisplay.from_history(history, interval_level=0.8)
    assert_allclose(display.points_[0].get_xdata(), history.class_coverage[-1])
    for k, segment in enumerate(display.intervals_[0].get_segments()):
        covered = history.covered[history.label == k]
        assert_allclose(segment[:, 0], binomtest(covered.sum(), len(covered)).proportion_ci(0.8))
    assert display.always_included_[0].get_xydata().tolist() == [[1, 3]]
    assert entries(display) == ["still in every set", "target 0.9"]


def test_class_coverage_of_several_runs_spans_them(runs):
    display = ClassCoverageDisplay.from_history(runs)
    final = np.array([run.class_coverage[-1] for run in runs])
    assert_allclose(display.points_[0].get_xdata(), final.mean(axis=0))
    bars = np.array(display.intervals_[0].get_segments())[..., 0]
    assert_allclose(bars, np.sort(final, axis=0)[[0, -1]].T)


def test_a_class_that_never_occurred_has_no_point(history):
    display = ClassCoverageDisplay.from_history(history[:1])
    assert np.isnan(display.points_[0].get_xdata()).sum() == 2
    assert display.ax_.get_xlim()[0] < 0


def test_reports_on_one_axes_do_not_hide_each_other(simulator):
    first = ClassCoverageDisplay.from_report(simulator.coverage_report())
    second = ClassCoverageDisplay.from_estimator(simulator, ax=first.ax_)
    shifts = [(d.points_[0].get_transform() - d.ax_.transData) for d in (first, second)]
    assert_allclose([shift.transform((0, 0))[1] for shift in shifts], [-0.125, 0.125])
    with pytest.raises(ValueError, match="same classes"):
        ClassCoverageDisplay.from_history(made_up(50, 4), ax=first.ax_)


@pytest.mark.parametrize("own_figure", [True, False])
def test_the_names_of_77_classes_do_not_overlap(own_figure):
    ax = None if own_figure else plt.subplots()[1]
    display = ClassCoverageDisplay.from_history(made_up(5000, 77), ax=ax)
    display.figure_.draw_without_rendering()
    boxes = [label.get_window_extent() for label in display.ax_.get_yticklabels()]
    assert len(boxes) == 77 if own_figure else len(boxes) > 20
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_each_kind_of_set_has_its_own_look_and_name():
    members = [[], [0], [1], [0, 1], [0, 1, 2], [0, 1, 2, 3]]
    sets = [[np.isin(range(4), each) for each in members], [np.isin(range(4), [0])] * 6]
    display = SetRegionDisplay(range(6), [0, 1], sets, classes=list("abcd")).plot()
    assert entries(display) == ["empty", "{a}", "{b}", "{a, b}", "{a, b, c}", "all 4 classes"]
    assert_allclose(display.image_.get_extent(), [-0.5, 5.5, -0.5, 1.5])
    lowest_line = np.asarray(display.image_.get_array())[0]
    looks = [np.unique(part, axis=0) for part in np.split(lowest_line, 6)]
    assert [len(look) for look in looks] == [1, 1, 1, 2, 1, 1]
    assert len(np.unique(np.vstack(looks), axis=0)) == 7
    for look, handle in zip(looks, display.legend_.legend_handles, strict=True):
        assert np.abs(look - 255 * np.array(handle.get_facecolor()[:3])).sum(axis=1).min() < 2


def test_the_legend_of_many_sets_names_the_largest_regions():
    sets = np.eye(30, dtype=bool)[[*range(30), 29]]
    display = SetRegionDisplay(range(31), [0, 1], [sets, sets], classes=range(30)).plot()
    assert entries(display)[-2:] == ["{29}", "and 18 more single classes"]


def test_points_are_optional_and_coloured_by_class(simulator):
    draw = SetRegionDisplay.from_estimator
    points = draw(simulator, X[:50], y[:50], grid_resolution=5).scatter_
    assert_array_equal(points.get_offsets(), X[:50])
    assert_allclose(points.get_facecolors()[:, :3], [to_rgb(f"C{k}") for k in y[:50]])
    points = draw(simulator, X[:50], y[:50], grid_resolution=5, c="red").scatter_
    assert points.get_facecolors().tolist() == [[1, 0, 0, 1]]
    assert draw(simulator, X, scatter=False, grid_resolution=5).scatter_ is None


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_and_labels_are_shown_as_typed(frame):
    data, labels = frame(dict(zip(AWKWARD[1:], X.T, strict=True))), np.array(AWKWARD)[y]
    fitted = BanditSimulator(learner(), random_state=0).fit(data, labels)
    display = SetRegionDisplay.from_estimator(fitted, data, labels, grid_resolution=20)
    assert {*AWKWARD[1:], "{$5 to $10}"} <= rendered(display)
    assert {*AWKWARD} <= rendered(ClassCoverageDisplay.from_estimator(fitted))
    assert {f"class {k}" for k in AWKWARD} <= rendered(ThresholdDisplay.from_estimator(fitted))


@pytest.mark.parametrize("kind", [CoverageDisplay, ClassCoverageDisplay])
@pytest.mark.parametrize("parse_math", [True, False])
def test_names_are_shown_as_typed_even_in_a_new_legend(history, kind, parse_math):
    with matplotlib.rc_context({"text.parse_math": parse_math}):
        display = kind.from_history(dict.fromkeys(AWKWARD, history))
        display.ax_.legend(loc="center")
        assert {*AWKWARD} <= rendered(display)


@pytest.mark.parametrize("kind", HISTORY_DISPLAYS)
def test_wrong_runs_are_refused_before_a_figure_opens(kind, history, simulator):
    for given, error, message in [
        ([history, history[:10]], ValueError, "same length"),
        ([], ValueError, "no rounds"),
        (history[:0], ValueError, "no rounds"),
        ({}, ValueError, "no runs"),
        (simulator, TypeError, "use from_estimator"),
    ]:
        with pytest.raises(error, match=message):
            kind.from_history(given)
    with pytest.raises(ValueError, match="named by its keys"):
        kind.from_history({"a": history}, name="b")
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        kind.from_history(history, ax=np.zeros(2))
    with pytest.raises(NotFittedError):
        kind.from_estimator(BanditSimulator())
    with pytest.raises(TypeError, match="got StandardScaler"):
        kind.from_estimator(StandardScaler())
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("kind", "changes", "options", "message"),
    [
        (CoverageDisplay, {"prediction_set": None}, {}, "no prediction sets"),
        (SetSizeDisplay, {"prediction_set": None}, {}, "no prediction sets"),
        (ClassCoverageDisplay, {"prediction_set": None}, {}, "no prediction sets"),
        (ExpertWeightDisplay, {"expert_rates": np.zeros(0)}, {}, "no experts"),
        (ThresholdDisplay, {"snapshot_rounds": np.zeros(0)}, {}, "no thresholds"),
        (ThresholdDisplay, {}, {"classes": [9]}, "classes must name some of"),
        (CoverageDisplay, {}, {"coverage": "all"}, "coverage must be one of"),
        (SetSizeDisplay, {}, {"window": 0}, "window"),
        (MistakeDisplay, {}, {"bound": [1, 2]}, "each of 3000 rounds"),
        (MistakeDisplay, {}, {"bound": lambda t: t[1:]}, "one value for each"),
        (ClassCoverageDisplay, {}, {"interval_level": 95}, "interval_level"),
    ],
)
def test_what_cannot_be_drawn_is_explained(history, kind, changes, options, message):
    with pytest.raises(ValueError, match=message):
        kind.from_history(replace(history, **changes), **options)


def test_unlike_runs_are_not_averaged(history):
    with pytest.raises(ValueError, match="same expert_rates"):
        ExpertWeightDisplay.from_history([history, replace(history, expert_rates=np.ones(3))])
    with pytest.raises(ValueError, match="same classes"):
        ThresholdDisplay.from_history([history, replace(history, classes=np.arange(1, 4))])


def test_constructors_refuse_wrong_values(history):
    with pytest.raises(TypeError, match="use from_history"):
        MistakeDisplay(history)
    with pytest.raises(TypeError, match="CoverageReport"):
        ClassCoverageDisplay(history)
    with pytest.raises(ValueError, match="a value for each"):
        Curve([1, 2], [1, 2, 3])
    with pytest.raises(ValueError, match="evenly spaced"):
        SetRegionDisplay([0, 1, 5], [0, 1], np.ones((2, 3, 2)), classes=[0, 1])
    with pytest.raises(ValueError, match="sets must have the shape"):
        SetRegionDisplay([0, 1, 2], [0, 1], np.ones((3, 2, 2)), classes=[0, 1])


def test_regions_refuse_wrong_input(simulator):
    with pytest.raises(ValueError, match="exactly two features"):
        SetRegionDisplay.from_estimator(simulator, np.ones((5, 3)))
    with pytest.raises(ValueError, match="Unknown label 7"):
        SetRegionDisplay.from_estimator(simulator, X[:2], [0, 7])
    with pytest.raises(NotFittedError):
        SetRegionDisplay.from_estimator(learner(classes=[0, 1]), X)


def test_matplotlib_is_needed_only_to_draw():
    script = (
        "import sys\n"
        "from skbandit.plotting import Curve, MistakeDisplay\n"
        "display = MistakeDisplay(Curve([1], [1]))\n"
        "print('matplotlib' in sys.modules)\n"
        "sys.modules['matplotlib'] = None\n"
        "display.plot()\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "False"
    assert "ImportError: skbandit.plotting needs matplotlib" in done.stderr
    assert "skbandit[plot]" in done.stderr


def test_the_quick_start_saves_a_picture_that_shows_its_point(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = Path(__file__).parents[1] / "examples" / "plot_01_quick_start.py"
    history = runpy.run_path(str(example))["history"]
    picture = (tmp_path / "quick_start.png").resolve()
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert str(picture) in capsys.readouterr().out
    assert history[-1000:].mean_set_size[-1] < history[:1000].mean_set_size[-1] / 2
    assert history.min_class_coverage[-1] > 0.94


class Student:
    """A learner with no base class and no fitted attributes, whose sets are the near centres."""

    def __init__(self):
        self.centres, self.rng = np.zeros((3, 2)), np.random.default_rng(0)

    def predict_set(self, X):
        return np.linalg.norm(X[:, None] - self.centres, axis=2) < 2.5

    def pull(self, X):
        return self.rng.integers(3, size=len(X)), np.full(len(X), 1 / 3)

    def partial_fit(self, X, arm, reward, propensity):
        self.centres[arm] += 0.05 * reward[:, None] * (X - self.centres[arm])


def test_a_learner_of_ones_own():
    sim = BanditSimulator(Student(), random_state=0).fit(X[:900], y[:900])
    history = sim.history_
    last = CoverageDisplay.from_estimator(sim).lines_[0].get_ydata()[-1]
    assert last == history.min_class_coverage[-1]
    assert SetSizeDisplay.from_estimator(sim).lines_[0].get_ydata()[-1] == history.mean_set_size[-1]
    points = ClassCoverageDisplay.from_estimator(sim).points_[0].get_xdata()
    assert_allclose(points, history.class_coverage[-1])
    for model in (sim, sim.estimator_):
        regions = SetRegionDisplay.from_estimator(model, X, y, grid_resolution=20)
        assert regions.classes.tolist() == [0, 1, 2]
        assert regions.sets.any(axis=(0, 1)).all()
    with pytest.raises(ValueError, match="thresholds_ attribute"):
        ThresholdDisplay.from_estimator(sim)


def test_what_was_offered(runs):
    pulls = runs[0]
    lists = replace(pulls, shown=pulls.prediction_set | [True, False, False])
    size = SetSizeDisplay.from_history({"pulls": pulls, "lists": lists})
    (dashed,) = size.offered_lines_
    assert dashed.get_ydata()[-1] == lists.shown.sum(axis=1).mean()
    assert dashed.get_color() == size.lines_[1].get_color()
    assert "entries shown" in [text.get_text() for text in size.legend_.get_texts()]
    for run, covered in (
        (pulls, pulls.reward),
        (lists, lists.shown[np.arange(len(lists)), lists.label_code]),
    ):
        display = CoverageDisplay.from_history(run, coverage="marginal", offered=True)
        assert display.lines_[0].get_ydata()[-1] == covered.mean()
    assert ClassCoverageDisplay.from_history(lists, offered=True).points_[0].get_xdata()[0] == 1
