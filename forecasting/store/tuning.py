"""The result of `--tune`, kept for later nights."""

from forecasting.evaluation.tuning import Tuning
from forecasting.store.checksums import verify
from forecasting.store.versions import Versions, new_version, read_json, write_json

TUNING_FORMAT = 1
FILE = "tuning.json"


def read_tuning(versions: Versions) -> Tuning | None:
    verify(versions.latest, FILE, f"Delete {versions.root}, and search again with --tune.")
    stored = read_json(versions.latest / FILE, TUNING_FORMAT)
    return Tuning(stored["options"], stored["last_date"]) if stored else None


def store_tuning(versions: Versions, tuning: Tuning) -> None:
    with versions.write(new_version()) as folder:
        write_json(
            folder / FILE, {"format_version": TUNING_FORMAT, "options": tuning.options, "last_date": tuning.last_date}
        )
