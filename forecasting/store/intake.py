"""Taking a source into a data set: read and check it with nothing written, then keep it in one step."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from forecasting.data.reading.source import Stored
from forecasting.data.sources.address import shown
from forecasting.errors import InputError
from forecasting.kinds import AnyHistory, history_of
from forecasting.prices.bars import Quotes
from forecasting.settings import Ingest
from forecasting.store.dataset import Dataset, names_in, writable_home
from forecasting.store.history import read_state, read_stored, write_state
from forecasting.store.naming import DEMO, default_name, identity

Checked = TypeVar("Checked")


@dataclass(frozen=True)
class Intake:
    dataset: Dataset
    history: AnyHistory
    base: str | None  # the stored state that the source was added to
    is_new: bool  # whether it differs from that
    source: str | None  # what the data set's name stands for; None for the demo
    read_from: str | None
    before: Stored | None


def find_dataset(settings: Ingest) -> Dataset:
    home = writable_home(settings)
    return Dataset(home, settings.name or default_name(settings, names_in(home, "history")))


def take_in(settings: Ingest, today: date, fetched: Quotes | None = None) -> Intake:
    dataset = find_dataset(settings)
    state, source = read_state(dataset.history), identity(settings)
    if not (state or source or dataset.name == DEMO):
        known = ", ".join(names_in(dataset.home, "history")) or "none"
        raise InputError(
            f"--name {dataset.name}: {dataset.home} has no such data set (it has: {known}). Correct the name or "
            "--home, give a SOURCE to start it, or leave out --name for the demo."
        )
    owner = state.manifest["source"] if state else source
    if state and not settings.name and owner != source:
        _refuse_other_source(dataset, settings, today, owner)
        owner = source
    stored = read_stored(dataset.history, state) if state else None
    # The demo is no one's history: nothing is added to it, and it is added to nothing.
    history = history_of(settings, today, stored if state and state.manifest["source"] else None, fetched, True)
    owner = owner or source
    is_same = state and stored and _is_same(history, stored) and owner == state.manifest["source"]
    return Intake(dataset, history, state.version if state else None, not is_same, owner, source, stored)


def keep(intake: Intake, checked: Checked, again: Callable[[], tuple[Intake, Checked]]) -> tuple[Intake, Checked, str]:
    """Store the history, and return its version. If another ingest came between, it is read and checked `again`."""
    versions = intake.dataset.history
    with versions.lock():
        if versions.current != intake.base:
            intake, checked = again()
        if intake.base and not intake.is_new:
            return intake, checked, intake.base
        history = intake.history
        origin = {"source": intake.source, "read_from": intake.read_from, "summary": [*history.heading, *history.notes]}
        return intake, checked, write_state(versions, history, intake.before, **origin)


def _is_same(history: Stored, stored: Stored) -> bool:
    return (
        history.records.same_as(stored.records)
        and history.transactions.same_as(stored.transactions)
        and history.habits.currencies == stored.habits.currencies
    )


def _refuse_other_source(dataset: Dataset, settings: Ingest, today: date, owner: str | None) -> None:
    """Unless it holds just what is stored: then it is the same source, moved."""
    state = read_state(dataset.history)
    if (
        state
        and settings.source
        and history_of(settings, today, None, None).records.same_as(read_stored(dataset.history, state).records)
    ):
        return
    source = shown(settings.source) if settings.source else identity(settings) or "The demo"
    raise InputError(
        f"{source}: the data set {dataset.name!r} came from {owner or 'the demo'}. Pass --name {dataset.name} if "
        "this is the same one, or another name."
    )
