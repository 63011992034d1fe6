"""The default thresholds and policy: what is proved of them, and the kinds of fault they resist."""

import copy
import itertools
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from skbandit import BanditConformalClassifier, BanditSimulator, Feedback, ShortlistFeedback
from skbandit._core.calibrators.debt import DEBT_LIMIT
from skbandit._core.evidence import Overlap, estimate_miss, gather
from skbandit._core.round import STREAM, Round, Served
from skbandit.bounds import excess_misses
from skbandit.datasets import load_pendigits
from skbandit.exceptions import CalibrationWarning
from skbandit.metrics import class_coverage, coverage_score

pytestmark = pytest.mark.filterwarnings("ignore::skbandit.exceptions.CalibrationWarning")
both_kinds = pytest.mark.parametrize("coverage", ["class", "marginal"])
seeds = st.integers(0, 2**32 - 1)


def stream(n, seed=0, n_classes=6, signal=2.5, sharpness=1.0):
    """Return probabilities and classes. With a sharpness of 1 the probabilities are calibrated."""
    rng = np.random.default_rng(seed)
    y, z = rng.integers(n_classes, size=n), rng.normal(size=(n, n_classes))
    z[np.arange(n), y] += signal
    return softmax(sharpness * signal * z, axis=1), y


def learner(n_classes=6, **params):
    params = {"random_state": 0, "classes": range(n_classes)} | params
    return BanditConformalClassifier("precomputed", **params)


def play(proba, y, seed=0, options=None, **params):
    clf = learner(proba.shape[1], **params)
    simulator = BanditSimulator(clf, shuffle=False, random_state=seed, **options or {})
    return simulator.fit(proba, y)


def second_halves(runs, curve):
    return np.mean([getattr(r.history_[len(r.history_) // 2 :], curve)[-1] for r in runs], axis=0)


def covers(runs, coverage, level=0.95):
    worst = second_halves(runs, "class_coverage").min() if coverage == "class" else 1
    return second_halves(runs, "coverage") >= level - 0.005 and worst >= level - 0.015


def shortlists(clf, proba, y, **options):
    shown, propensity = clf.offer(proba, **options)
    picked = np.where(shown[np.arange(len(y)), y], y, None)
    clf.partial_fit(
        proba, ShortlistFeedback(shown, picked, propensity), allowed=options.get("allowed")
    )
    return shown


def mean_estimates(rng, chances, floor, masked, is_shortlist):
    """Return the mean of a round's estimated miss over every draw, and the truth."""
    K = len(chances)
    allowed = (rng.random(K) < 0.7) & (np.arange(K) < K - 1) if masked else np.ones(K, bool)
    allowed[0] = True
    chances = chances * allowed / (1 if is_shortlist else (chances * allowed).sum())
    in_set, y = 1.0 * (allowed & (rng.random(K) < 0.5)), rng.integers(K)
    served = Served(in_set, np.zeros(K), rng.dirichlet(np.ones(K)), chances)
    draws = map(np.array, itertools.product([False, True], repeat=K))
    total = np.zeros(2)
    for tried in draws if is_shortlist else np.eye(K, dtype=bool):
        chance = np.where(tried, chances, 1 - chances).prod() if is_shortlist else chances @ tried
        if chance == 0:
            continue
        arm = (y if tried[y] else -1) if is_shortlist else tried.argmax()
        label = y if tried[y] or rng.random() < 0.5 else -1  # told or not, depending on the draw
        width, weight = K * is_shortlist, 1 / chances[arm] if arm >= 0 else 1.0
        feedback = Round(
            arm, float(tried[y]), weight, label, tried[:width], chances[:width],
            allowed[: K * masked], served, 0, STREAM, 0.0,
        )  # fmt: skip
        miss = estimate_miss(feedback, gather(feedback, Overlap.new(K), floor))
        assert abs(miss.value - 0.05 * miss.allowed) <= 1 + 1 / floor + 1e-6
        if (in_set == allowed).all():
            assert miss.value == 0
        total += chance * np.array([miss.value, miss.allowed])
    return total[0] - 0.05 * total[1], allowed[y] * (1 - in_set[y] - 0.05)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(seeds, st.integers(2, 5), st.booleans(), st.booleans())
def test_the_step_is_unbiased_above_the_floor_and_cautious_below_it(seed, K, masked, is_shortlist):
    rng = np.random.default_rng(seed)
    chances = rng.uniform(0.1, 1, K)
    assert_allclose(*mean_estimates(rng, chances, 0.01, masked, is_shortlist), atol=1e-9)
    chances[1:] *= rng.choice([0, 0.01, 1], K - 1)
    mean, truth = mean_estimates(rng, chances, 0.1, masked, is_shortlist)
    assert mean >= truth - 1e-5


@both_kinds
@settings(max_examples=15, deadline=None, derandomize=True)
@given(seeds, st.integers(0, 4), st.sampled_from([None, 0, 0.02]))
def test_the_debt_stays_below_its_limit_against_an_adversary(coverage, seed, delay, budget):
    """The true class is one that the set leaves out, and feedback comes late and out of order."""
    rng, waiting, largest = np.random.default_rng(seed), [], 0.0
    clf = learner(3, coverage=coverage, confidence_level=0.7, exploration_budget=budget)
    clf.warm_up(*stream(100, seed, 3))
    queues = clf._engine.learner.calibrator.queues
    for row in stream(400, seed, 3)[0][:, None]:
        is_full = (queues["debt"] ** 2 > DEBT_LIMIT**2 * queues["squares"]) | np.zeros(3, bool)
        in_set = clf.predict_set(row)[0]
        assert in_set[is_full].all()
        y = row.argmax() if in_set.all() else in_set.argmin()
        if rng.random() < 0.5:
            arm, propensity = clf.pull(row)
            waiting.append((row, Feedback(arm, arm == y, propensity)))
        else:
            shown, propensity = clf.offer(row)
            waiting.append(
                (row, ShortlistFeedback(shown, [y if shown[0, y] else None], propensity))
            )
        if len(waiting) > delay:
            before = queues["debt"].copy()
            clf.partial_fit(*waiting.pop(rng.integers(len(waiting))))
            largest = max(largest, np.abs(queues["debt"] - before).max())
            limit = DEBT_LIMIT * np.sqrt(queues["squares"]) + (delay + 1) * largest
            assert (queues["debt"] <= limit + 1e-9).all()
    assert 0 < largest <= 1 + 3 * np.sqrt(500)


def test_the_bound_holds_and_says_something_against_an_adversary():
    clf, misses, n = learner(coverage="marginal"), 0, 40_000
    for proba in np.split(stream(n)[0], n // 10):
        sets = clf.predict_set(proba)
        y = np.where(sets.all(axis=1), proba.argmax(axis=1), sets.argmin(axis=1))
        shortlists(clf, proba, y)
        misses += (~sets.all(axis=1)).sum()
    squares = clf.coverage_report().debt_squares
    bound = excess_misses(n, squares, n_classes=6, coverage="marginal", delay=9, largest_step=1)
    assert 0.02 * n < misses <= 0.05 * n + bound.item() < 0.065 * n


@both_kinds
def test_the_default_policy_keeps_the_floor_where_the_estimate_needs_it(coverage):
    clf, proba = play(*stream(3000), coverage=coverage).estimator_, stream(500, 1)[0]
    sets, chances = clf.predict_set(proba), clf.arm_probabilities(proba)
    assert not sets.all()
    assert chances[sets if coverage == "marginal" else ~sets].min() >= 1 / (6 * np.sqrt(3001))
    assert_allclose(chances.sum(axis=1), 1)
    arm, propensity = clf.pull(proba)
    assert_array_equal(propensity, chances[np.arange(500), arm])
    assert_array_equal(clf.arm_probabilities(proba), chances)


@both_kinds
def test_less_budget_gives_wider_sets_and_no_less_coverage(coverage):
    sizes = []
    for budget in (0, 0.05, None):
        streams = [stream(8000, seed, sharpness=1.5) for seed in range(8)]
        runs = [
            play(*s, seed, coverage=coverage, exploration_budget=budget)
            for seed, s in enumerate(streams)
        ]
        assert covers(runs, coverage)
        sizes.append(second_halves(runs, "mean_set_size"))
        proba = streams[0][0]
        kept = runs[0].estimator_.arm_probabilities(proba)[np.arange(8000), proba.argmax(axis=1)]
        assert kept.min() >= 1 - (1 if budget is None else budget) - 1e-12
    assert sizes[0] > 1.5 * sizes[2]
    assert sizes[1] > 0.95 * sizes[2]


@both_kinds
@pytest.mark.parametrize("n_tried", [1, 2])
def test_a_log_without_overlap_is_no_ground_to_trust_the_model(coverage, n_tried):
    """A fifth of the rows have their least likely class, which the logger never tries."""
    rng, (proba, y) = np.random.default_rng(0), stream(10_000)
    ranked = np.argsort(-proba, axis=1)
    y = np.where(rng.random(10_000) < 0.2, ranked[:, -1], y)
    arm = ranked[np.arange(10_000), rng.integers(n_tried, size=10_000)]
    log = Feedback(arm, arm == y, np.full(10_000, 1 / n_tried))
    clf = learner(coverage=coverage).fit(proba[:8000], log[:8000])
    assert coverage_score(y[8000:], clf.predict_set(proba[8000:])) > 0.94


@both_kinds
def test_corrections_of_near_misses_alone_do_not_flatter(coverage):
    proba, y = stream(20_000, sharpness=2)
    clf, hits = learner(coverage=coverage), []
    for rows in np.split(np.arange(20_000), 400):
        hits.append(clf.predict_set(proba[rows])[np.arange(50), y[rows]])
        arm, propensity = clf.pull(proba[rows])
        label = np.where(proba[rows, y[rows]] > 0.05, y[rows], None)
        clf.partial_fit(proba[rows], Feedback(arm, arm == y[rows], propensity, label=label))
    assert np.mean(hits[200:]) > 0.94


@both_kinds
def test_with_every_label_told_no_exploring_is_needed(coverage):
    options = {"corrected": 1.0}
    run = play(*stream(10_000), options=options, coverage=coverage, exploration_budget=0)
    assert second_halves([run], "coverage") > 0.94
    assert second_halves([run], "mean_set_size") < 1.8


@both_kinds
def test_under_masks_coverage_is_conditional_on_the_class_being_allowed(coverage):
    proba, y = stream(20_000)
    allowed = np.random.default_rng(1).random(proba.shape) < 0.7
    allowed[~allowed.any(axis=1), 0] = True
    clf, sets = learner(coverage=coverage), []
    for rows in np.split(np.arange(20_000), 200):
        sets.append(clf.predict_set(proba[rows], allowed=allowed[rows]))
        arm, propensity = clf.pull(proba[rows], allowed=allowed[rows])
        clf.partial_fit(proba[rows], arm, arm == y[rows], propensity, allowed=allowed[rows])
    sets, possible = np.vstack(sets), allowed[np.arange(20_000), y]
    truth = coverage_score(y[possible], sets[possible])
    assert truth > 0.945
    assert sets[10_000:].sum(axis=1).mean() < 2
    lower, upper = clf.coverage_report().overall_interval
    assert lower <= truth <= upper


@pytest.mark.parametrize("is_telling", [True, False])
def test_marginal_shortlists_cover_whether_or_not_masks_hold_the_true_class(is_telling):
    proba, y = stream(8000, signal=1.0)
    clf, rows, sets = learner(coverage="marginal"), np.arange(8000), []
    allowed = np.random.default_rng(1).random(proba.shape) < 0.5
    allowed[rows, y] |= is_telling
    allowed[~allowed.any(axis=1), 0] = True
    for i in np.split(rows, 80):
        sets.append(clf.predict_set(proba[i], allowed=allowed[i]))
        shown, chances = clf.offer(proba[i], allowed=allowed[i])
        picked = np.where(shown[rows[:100], y[i]], y[i], None)
        clf.partial_fit(proba[i], ShortlistFeedback(shown, picked, chances), allowed=allowed[i])
    counted = allowed[rows, y] & (rows >= 4000)
    assert 0.935 < np.vstack(sets)[rows, y][counted].mean() < 0.985


def test_marginal_sets_allow_for_a_model_that_is_ignorant_where_it_is_unsure():
    runs = []
    for seed in range(10):
        proba, y = stream(10_000, seed, n_classes=20, signal=3.5)
        rng = np.random.default_rng(seed + 99)
        is_unknown = rng.random(10_000) < 0.1
        proba[is_unknown] = softmax(1.5 * rng.normal(size=(is_unknown.sum(), 20)), axis=1)
        runs.append(play(proba, y, seed, coverage="marginal"))
    assert second_halves(runs, "coverage") > 0.938


def test_wrong_pulls_that_are_reported_in_bursts_are_not_taken_for_a_change():
    proba, y = stream(12_000)
    clf, covered = learner(coverage="marginal").partial_fit(proba[:3000], y[:3000]), []
    for day in np.arange(3000, 12_000).reshape(-1, 20, 50):
        held = []
        for rows in day:
            covered.append(clf.predict_set(proba[rows])[np.arange(50), y[rows]])
            arm, propensity = clf.pull(proba[rows])
            log, right = Feedback(arm, arm == y[rows], propensity), arm == y[rows]
            clf.partial_fit(proba[rows][right], log[right])
            held.append((proba[rows][~right], log[~right]))
        for bounces in held:
            clf.partial_fit(*bounces)
    assert np.mean(covered) > 0.94


def test_shortlists_allow_for_refusals_that_have_not_come_yet():
    proba, y = stream(6000)
    clf, covered = learner(coverage="marginal"), []
    for rows in np.arange(6000).reshape(-1, 50):
        shown, propensity = clf.offer(proba[rows])
        covered.append(found := shown[np.arange(50), y[rows]])
        clf.partial_fit(proba[rows][found], ShortlistFeedback(shown, y[rows], propensity)[found])
    assert np.mean(covered[60:]) > 0.93


def test_overtaken_shortlists_count_alike_after_saving():
    proba, y = stream(1000)
    clf = learner(coverage="marginal")
    shown, propensity = clf.offer(proba)
    log = ShortlistFeedback(shown, y, propensity)
    twin = copy.deepcopy(clf.partial_fit(proba[500:], log[500:]))
    for each in (clf, twin):
        each.partial_fit(proba[400:500], log[400:500])
    assert clf._engine.learner.counters == twin._engine.learner.counters


def test_a_class_that_is_in_every_set_does_not_push_out_a_likely_one():
    proba, y = stream(3000, signal=4.0)
    sim = play(np.c_[proba, np.zeros(3000)], y, coverage="marginal")
    sets = sim.predict_set(np.c_[proba, np.zeros(3000)])
    assert sets[:, -1].all()
    assert sets[:, :-1][proba > 0.5].all()


@pytest.mark.parametrize("holds_the_class", [False, True])
def test_rows_of_a_barred_class_explore_unless_masks_hold_the_true_class(holds_the_class):
    proba, y = stream(3000)
    allowed = (np.arange(6) > 0) | (holds_the_class & (y == 0))[:, None]
    clf = learner(coverage="marginal")
    for rows in np.arange(3000).reshape(-1, 100):
        arm, propensity = clf.pull(proba[rows], allowed=allowed[rows])
        clf.partial_fit(proba[rows], arm, arm == y[rows], propensity, allowed=allowed[rows])
    chances = clf.arm_probabilities([[0.99, 0.01, 0, 0, 0, 0]], allowed=range(1, 6))
    assert (chances[0, 5] > 0.05) != holds_the_class


def test_two_classes_need_no_exploring():
    runs = [play(*stream(4000, seed, 2, signal=1.5), seed) for seed in range(5)]
    assert covers(runs, "class")
    assert np.mean([run.history_.propensity[200:] > 0.99 for run in runs]) > 0.995
    assert second_halves(runs, "mean_set_size") < 1.5


def test_sets_per_class_that_are_out_of_reach_cost_nothing_and_say_so():
    proba, y = stream(5000, n_classes=50, signal=4)
    run = play(proba, y)
    assert np.mean(run.history_.arm != proba.argmax(axis=1)) < 0.01
    with pytest.warns(CalibrationWarning, match='12,500 rounds.*coverage="marginal", shortlists'):
        assert run.estimator_.predict_set(proba[:5]).all()


def test_one_class_fades():
    found, n = [], 100_000
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y, z = rng.integers(10, size=n), rng.normal(size=(n, 10))
        z[np.arange(n), y] += 3 - 1.5 * (y == 0) * np.linspace(0, 1, n)
        found.append(second_halves([play(softmax(3 * z, axis=1), y, seed)], "class_coverage")[0])
    assert np.mean(found) >= 0.93


@both_kinds
def test_a_class_that_vanishes_returns_to_every_set(coverage):
    proba, y = stream(8000)
    kept = (np.arange(8000) < 5000) | (y != 0)
    clf = play(proba[kept], y[kept], coverage=coverage).estimator_
    assert clf.coverage_report().always_included.tolist() == [True] + [False] * 5


def test_ties_are_broken_repeatably():
    rng, (proba, y) = np.random.default_rng(0), stream(12_000, signal=2)
    votes = np.eye(6)[proba.argmax(axis=1)]
    votes += (votes > 0) * rng.uniform(-1e-9, 0, (12_000, 1))  # so that the rows differ
    clf = play(votes[:8000], y[:8000], coverage="marginal", confidence_level=0.9).estimator_
    sets = clf.predict_set(votes[8000:])
    assert coverage_score(y[8000:], sets) > 0.88
    assert sets.sum(axis=1).mean() < 5
    assert_array_equal(sets[::-1], clf.predict_set(votes[:7999:-1]))


@both_kinds
def test_warming_up_on_easy_rows_does_not_break_the_stream(coverage):
    easy, hits = stream(5000, signal=5, sharpness=0.5), []
    for seed in range(8):
        clf = learner(coverage=coverage, random_state=seed).warm_up(*easy)
        assert not clf.predict_set(easy[0][:50]).all()
        assert not clf.coverage_report().effective_sample_size.any()
        simulator = BanditSimulator(clf, resume=True, random_state=seed)
        hits.append(simulator.fit(*stream(4000, seed + 1)).history_.coverage[-1])
    assert np.mean(hits) > 0.94


@pytest.mark.parametrize("max_size", [None, 1, 2, 3])
def test_offers_have_the_chances_that_they_state(max_size):
    clf = play(*stream(2000), options={"feedback": "shortlist"}).estimator_
    rows = np.repeat(stream(5, 1, signal=1.5)[0], 10_000, axis=0)
    shown, propensity = clf.offer(rows, max_size=max_size)
    assert shown.sum(axis=1).max() <= (max_size or 6)
    assert_allclose(shown.reshape(5, -1, 6).mean(axis=1), propensity[::10_000], atol=0.02)
    if max_size is None:
        assert shown[clf.predict_set(rows)].all()
        assert propensity.min() > 0


@both_kinds
def test_shortlists_cover(coverage):
    options = {"feedback": "shortlist", "delay": 50, "lost": 0.2}
    runs = [play(*stream(6000, s, sharpness=2), s, options, coverage=coverage) for s in range(8)]
    assert covers(runs, coverage)
    assert np.mean([run.history_.shown[3000:].sum(axis=1) for run in runs]) < 2.2


@both_kinds
def test_the_report_gives_the_coverage_that_max_size_reached(coverage):
    proba, y = stream(4000, signal=1.2)
    clf, parts = learner(coverage=coverage), np.split(np.arange(4000), 100)
    shown = np.vstack([shortlists(clf, proba[rows], y[rows], max_size=2) for rows in parts])
    report = clf.coverage_report()
    assert (
        report.overall_interval[0] <= coverage_score(y, shown) <= report.overall_interval[1] < 0.85
    )
    assert_allclose(report.coverage, class_coverage(y, shown), atol=0.06)


@both_kinds
@pytest.mark.parametrize("budget", [None, 0])
def test_the_overall_interval_holds(coverage, budget):
    params = {"coverage": coverage, "exploration_budget": budget}
    runs = [play(*stream(4000, seed, sharpness=1.5), seed, **params) for seed in range(60)]
    truth = np.array([run.history_.coverage[-1] for run in runs])
    lower, upper = np.transpose([run.coverage_report().overall_interval for run in runs])
    assert np.mean((lower <= truth) & (truth <= upper)) >= 0.9
    assert np.median(upper - lower) < 0.1


def test_the_bound_grows_with_what_it_should():
    def bound(n_rounds=10**6, squares=10**5, **options):
        return excess_misses(n_rounds, squares, **{"n_classes": 10, "largest_step": 11} | options)

    log = np.log(10 * 11 / 0.05)
    assert_allclose(bound(), (4 + 2.5 * log**0.5) * 10**2.5 + 11 + 44 * log)
    assert_allclose(bound(delay=7) - bound(), 77)
    assert bound(coverage="marginal") < bound() < bound(largest_step=None)
    assert_array_equal(bound(np.arange(3), 0), np.arange(3))
    with pytest.raises(ValueError, match="squares cannot be negative"):
        bound(squares=-1)


@pytest.mark.parametrize("name", ["conformal_linear", "banditron"])
def test_a_model_of_format_1_keeps_small_sets_as_it_carries_on(name):
    clf = joblib.load(Path(__file__).parent / "saved_models" / "format_1" / f"{name}.joblib.gz")[0]
    X, y = load_pendigits(return_X_y=True)
    X, y = X[y < 3, :4] / 50 - 1, clf.classes_[y[y < 3]]
    before = clf.predict_set(X[2500:]).sum(axis=1).mean()
    for rows in np.split(np.arange(1500, 1700), 10):
        assert clf.partial_fit(X[rows], y[rows]).predict_set(X[2500:]).sum(axis=1).mean() < 2.5
    assert before < 2.5


def test_marginal_sets_explore_nothing_while_the_best_class_alone_covers():
    proba, y = stream(5000, signal=4.5)
    run = play(proba, y, coverage="marginal")
    assert second_halves([run], "coverage") > 0.98
    assert run.estimator_.arm_probabilities(proba).max(axis=1).min() > 0.999
