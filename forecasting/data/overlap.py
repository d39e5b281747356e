"""One day that two exports both hold: which lines are the same sales, which are further ones, and which are gone."""

from dataclasses import dataclass

import numpy as np

from forecasting.data.reading.receipts import NO_RECEIPT
from forecasting.data.transactions import A_TOTAL, FIRST_TILL, RECEIPT, SECOND, TILL

# A day's lines are an array of these, in the order of their files. A line's `sale` is a hash of all but its till.
LINE = np.dtype([("item", "i4"), ("sale", "u8"), *((name, "f8") for name in ("y", SECOND, RECEIPT, TILL))])
# Of the lines where two exports of one till meet. Two tills agree far less by chance, unless their times are rough.
AGREEING, AGREEING_ROUGHLY = 0.6, 0.85
MOST_VOIDED = 0.1  # of a day's lines
FEW_LINES, FEW_SHARE = 5, 0.05


@dataclass(frozen=True)
class Export:
    """What the rest of a file says about its lines on one day."""

    till: float  # the stored one that it repeats, or else one of its own
    adds: bool  # whether the user has said that they are further sales
    is_repeat: bool  # on most of its stored days, it comes to just what that till sold
    is_known: bool  # it was taken in before, so lines that it lacks may have come since
    began_before: bool  # it has lines on an earlier day
    from_before: bool  # and runs into this day from there
    goes_on: bool  # to a later day


def settle_day(stored: np.ndarray, new: np.ndarray, export: Export) -> np.ndarray | None:
    """The day's lines with `new` taken in; None if nothing says whether they add to the stored ones or replace them."""
    tills = split_by_till(stored)
    if len(tills) > 1 and len(new) >= FEW_LINES and same_totals(stored, new):
        return stored
    same = [till for till in tills if _is_same_till(till, new, export)]
    if not same:
        return _with_other_sales(stored, tills, new, export)
    own = np.isin(stored[TILL], [till[TILL][0] for till in same])
    kept = _exported_again(stored[own], new, export)
    return None if kept is None else np.concatenate([stored[~own], _at_till(kept, same[0][TILL][0])])


def split_by_till(lines: np.ndarray) -> list[np.ndarray]:
    return [lines[lines[TILL] == till] for till in np.unique(lines[TILL])]


def same_totals(one: np.ndarray, other: np.ndarray) -> bool:
    return bool((np.abs(_excess(one, other)) < 1e-6).all())


def _with_other_sales(
    stored: np.ndarray, tills: list[np.ndarray], new: np.ndarray, export: Export
) -> np.ndarray | None:
    follows = all(_is_apart(till, new, export) for till in tills)
    if not (follows or export.adds) and np.isin(new["item"], stored["item"]).any():
        return None
    return np.concatenate(
        [stored, _at_till(new, FIRST_TILL if follows and not (export.adds or export.is_repeat) else export.till)]
    )


def _is_apart(till: np.ndarray, new: np.ndarray, export: Export) -> bool:
    """All after, or all before. An export may end, and the next begin, within one minute."""
    ours, theirs = till[SECOND], new[SECOND]
    if min(ours.min(), theirs.min()) < 0 or (_is_exact(new) and np.isin(_slots(new), _slots(till)).any()):
        return False
    is_after, is_before = theirs.min() >= ours.max(), theirs.max() <= ours.min()
    return bool(is_after != is_before and not (export.began_before if is_after else export.goes_on))


def _is_same_till(till: np.ndarray, new: np.ndarray, export: Export) -> bool:
    if not _can_match(till, new):
        return _is_same_unmarked(till, new, export)
    matched = _among(till, new)
    if _is_exact(new):
        shared = min(np.isin(_moments(one), _moments(other)).sum() for one, other in ((till, new), (new, till)))
        return bool(matched.sum() > AGREEING * shared)
    start, end = max(till[SECOND].min(), new[SECOND].min()), min(till[SECOND].max(), new[SECOND].max())
    ours, theirs = (((start <= lines[SECOND]) & (lines[SECOND] <= end)).sum() for lines in (till, new))
    if start == end and theirs < len(new):  # one minute is little to go by
        return bool(ours and matched.sum() == ours)
    # Late lines may come before an export that overlaps by only a few.
    ends_alike = matched[till[SECOND] == till[SECOND].max()].all() and theirs - matched.sum() <= FEW_SHARE * ours + 2
    return bool(matched.sum() > AGREEING_ROUGHLY * min(ours, theirs) or (ends_alike and ours > 2 * theirs))


def _is_same_unmarked(till: np.ndarray, new: np.ndarray, export: Export) -> bool:
    """With no times or receipts to match, two tills' lines look alike. Only the whole day, or its order, can tell."""
    if export.is_repeat and till[TILL][0] == export.till:
        return True
    if same_totals(till, new):
        return len(new) >= FEW_LINES
    if _has_grown(till, new):
        return True
    if export.adds or A_TOTAL in (till[SECOND][0], new[SECOND][0]):
        return False
    fewer, more = sorted((till, new), key=len)
    extra = more[~_among(more, fewer)]
    is_slight = len(extra) <= max(1, FEW_SHARE * len(more)) or (fewer is new and _is_one_item_gone(extra, new))
    return len(fewer) >= max(2, len(more) / 2) and len(more) - len(extra) == len(fewer) and is_slight


def _has_grown(till: np.ndarray, new: np.ndarray) -> bool:
    """Whether `new` begins, or ends, with just the stored sales."""
    new = new[np.argsort(new[SECOND], kind="stable")]
    for lines in (new, new[::-1]) if new[SECOND][0] < 0 else (new,):
        for end in np.flatnonzero(np.isclose(np.cumsum(lines["y"]), till["y"].sum()))[:3]:
            is_telling = np.count_nonzero(np.diff(lines["item"][: end + 1])) >= FEW_LINES
            if is_telling and lines[SECOND][0] != A_TOTAL and same_totals(till, lines[: end + 1]):
                return True
    return False


def _exported_again(own: np.ndarray, new: np.ndarray, export: Export) -> np.ndarray | None:
    if not _can_match(own, new):
        return _unmarked_again(own, new, export)
    missing, fresh = ~_among(own, new), new[~_among(new, own)]
    if missing.any() and not (export.adds or export.is_known) and _covers(own, missing, new, export):
        absent = ~np.isin(own["item"], new["item"])
        voided = own[missing & ~absent]
        if len(voided) > MOST_VOIDED * len(own) and (len(set(_moments(voided))) > 2 or 2 * len(voided) > len(own)):
            return None
        # One item, or one or two receipts, can be voided. Many items were left out of the export.
        is_voided = len(set(own["item"][absent])) == 1 or len(set(_moments(own[absent]))) <= 2
        is_voided = absent.sum() <= max(1, len(own) / 2) and (is_voided or absent.mean() <= FEW_SHARE)
        return new if is_voided else np.concatenate([own[absent], new])
    edited = missing & np.isin(_slots(own), _slots(fresh))
    if not _is_exact(new):
        within = missing & (own[SECOND] > new[SECOND].min()) & (own[SECOND] < new[SECOND].max())
        edited &= edited[within].all() and not export.adds
        # An export that begins within an hour has only part of that hour's row.
        cut = edited & (own[SECOND] == new[SECOND].min()) & (own[SECOND] < own[SECOND].max())
        edited, fresh = edited & ~cut, fresh[~np.isin(_slots(fresh), _slots(own[cut]))]
    return np.concatenate([own[~edited], fresh])


def _unmarked_again(own: np.ndarray, new: np.ndarray, export: Export) -> np.ndarray | None:
    excess = _excess(new, own)
    is_less, is_more, are_alike = (
        (excess < -1e-6).any(),
        (excess > 1e-6).any(),
        own[SECOND][0] == new[SECOND][0] != A_TOTAL,
    )
    is_part = are_alike and _among(new, own).all()
    if export.is_known and are_alike:
        return own if is_part else new
    is_inside = (export.from_before and export.goes_on) or (are_alike and not _is_an_end(new, own))
    if not is_less or (is_inside and not export.adds):
        return new
    return own if not is_more else new if export.adds else None


def _is_an_end(part: np.ndarray, whole: np.ndarray) -> bool:
    """Whether it may be the first or the last of those lines. In a file that is sorted by item, only its size tells."""
    missing = whole[~_among(whole, part)]
    is_slight = len(missing) <= max(1, FEW_SHARE * len(whole)) or _is_one_item_gone(missing, part)
    ends = whole["sale"][: len(part)], whole["sale"][-len(part) :]
    return not is_slight or any(np.array_equal(part["sale"], end) for end in ends)


def _covers(own: np.ndarray, missing: np.ndarray, new: np.ndarray, export: Export) -> bool:
    """Whether `new` spans all that is stored of the day. Without times, the order of the lines stands in."""
    is_timed = own[SECOND][0] >= 0
    clock = own[SECOND] if is_timed else np.arange(len(own))
    held = clock[np.isin(_slots(own), _slots(new))]
    from_start = export.from_before or held.min() == clock.min()
    to_end = export.goes_on or (new[SECOND].max() if is_timed else held.max()) >= clock.max()
    if not is_timed:
        return (from_start and to_end) or len(set(own[RECEIPT][missing])) == 1 or _is_one_item_gone(own[missing], new)
    is_inside = (held.min() < clock[missing]) & (clock[missing] < held.max())
    return (from_start and to_end) or (is_inside.any() and _is_one_item_gone(own[missing], new))


def _is_one_item_gone(missing: np.ndarray, new: np.ndarray) -> bool:
    return len(set(missing["item"])) == 1 and missing["item"][0] not in new["item"]


def _can_match(one: np.ndarray, other: np.ndarray) -> bool:
    """Line by line: both have times, or receipts, or both."""
    ours, theirs = ((lines[SECOND].min() >= 0, (lines[RECEIPT] > NO_RECEIPT).any()) for lines in (one, other))
    return ours == theirs and any(ours)


def _is_exact(lines: np.ndarray) -> bool:
    """Whether two sales would hardly share a moment."""
    return bool((lines[RECEIPT] > NO_RECEIPT).any() or (lines[SECOND] % 60).any())


def _moments(lines: np.ndarray) -> np.ndarray:
    return lines[RECEIPT].astype(np.int64) * 1_000_003 + lines[SECOND].astype(np.int64)


def _slots(lines: np.ndarray) -> np.ndarray:
    """A line, but for its quantity."""
    return _moments(lines) * 2_000_003 + lines["item"]


def _among(lines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each has a twin there. Identical lines are separate sales, so each twin serves once."""
    order, theirs = np.argsort(lines["sale"], kind="stable"), np.sort(others["sale"])
    ours, found = lines["sale"][order], np.empty(len(lines), bool)
    twins = np.searchsorted(theirs, ours, "right") - np.searchsorted(theirs, ours)
    found[order] = np.arange(len(ours)) - np.searchsorted(ours, ours) < twins
    return found


def _excess(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """By item."""
    items = np.unique(np.r_[one["item"], other["item"]], return_inverse=True)[1]
    return np.bincount(items, np.nan_to_num(np.r_[one["y"], -other["y"]]))


def _at_till(lines: np.ndarray, till: float) -> np.ndarray:
    lines = lines.copy()
    lines[TILL] = till
    return lines
