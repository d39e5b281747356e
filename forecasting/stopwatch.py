"""Where a night's time went."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch(dict[str, float]):
    """Seconds by stage."""

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self[stage] = round(self.get(stage, 0) + time.perf_counter() - started, 2)
