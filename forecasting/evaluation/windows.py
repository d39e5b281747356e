"""How the history is split in time: training, then validation, then the backtest."""

from dataclasses import dataclass

import numpy as np

from forecasting.data.panel import Panel
from forecasting.errors import InputError
from forecasting.inventory.terms import Terms

TEST_REVIEWS = 8
VALIDATION_REVIEWS = 4
POLICY_REVIEWS = (24, 104)  # after the lead time, the fewest and the most; between them, a year


@dataclass(frozen=True)
class Windows:
    """Weights are learnt before `validation_start`. Early stopping uses the periods from there to
    `test_start`, and the policy's tuning those from `policy_start`. Only those from `test_start` are reported."""

    policy_start: int
    validation_start: int
    test_start: int
    end: int
    spacing: int  # of the rolling origins

    def rolling(self, start: int, end: int) -> np.ndarray:
        return np.arange(start, end, self.spacing)

    def origins(self, start: int, end: int, terms: Terms) -> np.ndarray:
        """The rolling origins from `start` to before `end`, and any other period in which an item is reviewed."""
        reviewed = terms.reviews(start, end).any(axis=0)
        return np.union1d(self.rolling(start, end), start + np.flatnonzero(reviewed))


def plan_windows(panel: Panel, horizon: int, terms: Terms, split: str | None, source: str) -> Windows:
    length, cover, describe = panel.length, terms.cover, panel.frequency.describe
    needed = max(horizon + cover, 4)
    if length < needed:
        raise InputError(
            f"{source}: too little history: it spans {describe(length)}, and a backtest needs {describe(needed)} "
            f"for a horizon of {horizon} and a lead time + review period of {cover}. Give more history, or a "
            "shorter --horizon, --lead-time or --review-period."
        )
    lead_time, review_period = int(terms.lead_time.max()), int(np.median(terms.review_period))
    usual_review = panel.frequency.review_period
    spacing = min(horizon, usual_review * max(1, horizon // (8 * usual_review)))

    def whole_spacings(periods: int) -> int:
        """So that the backtest's origins fall on the same weekday as the published one."""
        return periods // spacing * spacing or periods

    test = min(max(2 * horizon, lead_time + TEST_REVIEWS * review_period), length // 4)
    test = max(whole_spacings(test), cover)
    validation = min(max(horizon, lead_time + VALIDATION_REVIEWS * review_period), (length - test) // 4)
    validation = whole_spacings(validation)
    if split:
        *earlier, test = (round(length * int(share) / 100) for share in split.split("/"))
        # With no share of its own, validation takes the last tenth of training.
        validation = earlier[1] if len(earlier) == 2 else earlier[0] // 10
        if test < cover or length - test - validation < 2:
            raise InputError(
                f"{source}: too little history for the split {split}: the test needs {describe(cover)}, which is "
                "lead time + review period, and training needs two. Give another --split."
            )
    test_start, validation = length - test, max(validation, 1)
    tuning = int(np.clip(panel.frequency.year, *(lead_time + np.multiply(POLICY_REVIEWS, review_period))))
    tuning = min(tuning, test_start * 3 // 4)
    tuning = max(whole_spacings(tuning), validation)
    windows = Windows(test_start - tuning, test_start - validation, test_start, length, spacing)

    scored = panel.observed[:, windows.test_start :].any(axis=1)
    if not (scored & panel.observed[:, : windows.test_start].any(axis=1)).any():
        raise InputError(
            f"{source}: too little history: no item was open and in stock both before and after "
            f"{panel.calendar.dates(windows.test_start)}, where the backtest starts."
        )
    return windows
