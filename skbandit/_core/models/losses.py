"""Losses on softmax outputs. Each writes minus its gradient to ``work.error``."""

from ..jit import Array, compiled
from ..round import Round, Work, is_ruled_out, label_estimate

# A right pull weighs 1 / its propensity, up to a cap. One long step costs more mistakes than it
# saves, unless the model is so rigid that it must choose which parts of a class to fit.
FLEXIBLE_CAP, RIGID_CAP = 3.0, 30.0


@compiled
def weighted_cross_entropy(work: Work, feedback: Round) -> None:
    """The published loss, ``-sum_k Delta_k log p_k``. A wrong pull teaches nothing."""
    delta = label_estimate(feedback)
    for k in range(len(work.proba)):
        work.error[k] = delta * ((k == feedback.arm) - work.proba[k])


@compiled
def feedback_likelihood(work: Work, feedback: Round, cap: float) -> None:
    """Minus the log of the probability of the classes that the feedback leaves open.

    That is ``-log p_y`` for a known label, ``-log(1 - p_a)`` after a wrong pull, and
    ``-log(1 - sum of p_k over the shortlist)`` after "none of these". Its gradient is the
    belief after the feedback minus the belief before it.

    A model that cannot fit everything would give up the parts of a class that it seldom
    pulls, faster than the thresholds can follow. Importance weights on the right pulls prevent
    that. They are at most ``cap``.
    """
    after = work.error
    belief_after(work.proba, feedback, after)
    weight = min(feedback.weight, cap) if feedback.reward else 1.0
    for k in range(len(after)):
        work.error[k] = (after[k] - work.proba[k]) * weight


@compiled
def belief_after(proba: Array, feedback: Round, out: Array) -> None:
    """Write the probabilities given the feedback. If it rules out every class, they stay."""
    total = 0.0
    for k in range(len(out)):
        out[k] = 0.0 if is_ruled_out(feedback, k) else proba[k]
        total += out[k]
    for k in range(len(out)):
        out[k] = out[k] / total if total else proba[k]
