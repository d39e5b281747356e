"""What is deleted after each night, so that a year of them does not fill the disk."""

from forecasting.store.dataset import Dataset
from forecasting.store.history import compact
from forecasting.store.records import read_record

PUBLICATIONS_KEPT, MEMORIES_KEPT, WHAT_IFS_KEPT, TUNINGS_KEPT = 14, 3, 14, 3


def prune(dataset: Dataset) -> set[str]:
    """Within a turn. Returns the runs whose publications stay. No sale is deleted."""
    record, runs = read_record(dataset.published) or {}, dataset.published.names()
    protected = {run for run in (dataset.published.current, record.get("previous"), record.get("predecessor")) if run}
    kept = protected | set(runs[-PUBLICATIONS_KEPT:])
    dataset.published.keep_only(kept)
    dataset.memories.keep_only(protected | set(runs[-MEMORIES_KEPT:]))
    dataset.tuning.keep_only(set(dataset.tuning.names()[-TUNINGS_KEPT:]))
    # A what-if takes no turn, so one may be being written.
    dataset.what_ifs.keep_only(set(dataset.what_ifs.names()[-WHAT_IFS_KEPT:]), drafts_too=False)
    compact(dataset.history)
    return kept
