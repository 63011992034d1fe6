"""How the model errs, judged from recent feedback. The default policy and calibrator heed it.

``distrust`` is the size of the model's bias: its belief minus the reward, where it expects to be
right. A bias of either sign shows that the true class often lies where it does not foresee.

``noise`` is the share of its errors that may be any class. Confusing alike classes makes errors
where the model is unsure, and noise makes them everywhere. So it goes with the square of a ratio:
the error rate in the rounds that were surer than the mean, over that in all.

``ignorance`` says how far an unsure model overrates its best class, as it does in regions where it
has only been wrong. Of the rows that give that class the belief p, a share ``ignorance (1 - p)**3``
is of any class alike. The factor is fitted to the rewards by least squares.

``telling`` is the share of masks that were made to hold the true class. Such a mask raises the
mean reward from the belief b to b / (the belief in all allowed classes), and any other leaves it.
The share is the slope of the reward on that gain.
"""

from typing import Any

from .evidence import belief, was_tried
from .jit import compiled
from .round import Round
from .rows import dense, dot

# The running means and their counts, then what `judge_errors` derives from them.
ERROR_FIELDS = (
    *("checked", "accuracy", "sureness", "sure", "sure_accuracy", "confident", "bias"),
    *("overrated", "lever_squares", "masked", "gained", "gain_squares"),
    *("distrust", "noise", "ignorance", "telling"),
)
# From this ratio on all errors count as noise. Noise lifts it to less than 1 while others remain.
_ALL_NOISE = 0.8
# A model that learns under telling masks takes up some of their gain, so the slope is too low.
_UNDERSTATED = 1.2
# The model has since learnt many of the regions in which it was ignorant, so the fit is too high.
_OUTDATED = 0.5
_TINY = 1e-9


@compiled
def track_errors(means: Any, feedback: Round, span: float) -> None:
    """Add a round to the means, which cover about the last ``span`` rounds of their kind."""
    proba, best, expected = feedback.served.proba, feedback.best, belief(feedback)
    favoured = proba[best]
    if len(feedback.allowed):
        total = _TINY + dot(proba, dense(feedback.allowed))
        means.masked += 1
        gain, pace = expected / total - expected, 1 / min(means.masked, span)
        means.gained += pace * ((feedback.reward - expected) * gain - means.gained)
        means.gain_squares += pace * (gain * gain - means.gain_squares)
        favoured *= 1 - means.telling + means.telling / total
    if was_tried(feedback, best):
        is_right, lead = feedback.label == best, proba[best] - means.sureness
        means.checked += 1
        pace = 1 / min(means.checked, span)
        means.accuracy += pace * (is_right - means.accuracy)
        means.sureness += pace * lead
        lever = (1 - proba[best]) ** 3 * (favoured - 1 / len(proba))
        means.overrated += pace * ((favoured - is_right) * lever - means.overrated)
        means.lever_squares += pace * (lever * lever - means.lever_squares)
        if lead > 0:
            means.sure += 1
            means.sure_accuracy += (is_right - means.sure_accuracy) / min(means.sure, span)
    if expected > 0.5:
        means.confident += 1
        means.bias += (expected - feedback.reward - means.bias) / min(means.confident, span)


@compiled
def judge_errors(means: Any, alpha: float) -> None:
    """Derive the four figures. A bias or an error rate well below ``alpha`` is no threat."""
    means.distrust = max(abs(means.bias) - alpha / 2, 0.0)
    ratio = (1 - means.sure_accuracy) / max(1 - means.accuracy, alpha)
    means.noise = min(ratio / _ALL_NOISE, 1.0) ** 2
    means.ignorance = _OUTDATED * max(means.overrated, 0.0) / (means.lever_squares + _TINY)
    slope = (means.gained + _TINY) / (means.gain_squares + _TINY)
    means.telling = min(max(_UNDERSTATED * slope, 0.0), 1.0)


@compiled
def unforeseen(means: Any, doubt: float) -> tuple[float, float]:
    """Return the shares of ignorance and of noise for a row, whose best class has 1 - ``doubt``.

    Noise strikes all rows alike, so it makes more of the errors of a surer one.
    """
    surer = max((1 - means.accuracy) / (doubt + _TINY), 1.0)
    return min(means.ignorance * doubt**3, 1.0), min(means.noise * surer, 1.0)
