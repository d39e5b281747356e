from datetime import date
from types import SimpleNamespace

import pytest

from forecasting.store.memory import read_memory, write_memory
from forecasting.upkeep.tonight import Tonight
from tests.support import problem_of


class Nights:
    """The flow's steps with no services. Each night's memory goes through its files."""

    def __init__(self, folder):
        self.folder, self.memory, self.published = folder, None, []

    def run(self, table, held=None, today=None, scheduled=False, **settings):
        tonight = Tonight(problem_of(table, **{"models": "naive,tsb", **settings}), self.memory, held)
        tonight.check_data(today or date.today(), scheduled)
        tonight.score(lambda: self.published[-14:])
        contest = tonight.contest(None)
        contest.train(tonight.problem.models)
        contest.score()
        night = contest.conclude()
        tonight.check_forecasts(night)
        folder = self.folder / str(len(self.published))
        folder.mkdir()
        write_memory(folder, tonight.remember(night, contest))
        self.memory = read_memory(folder)
        self.published.append(night.forecasts)
        return SimpleNamespace(night=night, tonight=tonight, why=tonight.why_retrain)


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)
