"""A Prefect server for the length of one run, unless PREFECT_API_URL names one.

Prefect's own temporary server gives up on a slow start and loses task runs when it stops. This one is
started before the heavy imports, so that the two overlap, and is stopped once all is recorded.
"""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from forecasting.errors import ServiceError

START_SECONDS = 300
RECORD_SECONDS = 15


@contextmanager
def prefect_api(home: Path, meanwhile: Callable[[], object]) -> Iterator[None]:
    """Enter before Prefect is imported: it reads its settings only then. `meanwhile` runs as the server starts."""
    if url := os.environ.get("PREFECT_API_URL"):
        meanwhile()
        if not _answers(seconds=10):
            server = urlsplit(url).netloc.rpartition("@")[2]
            raise ServiceError(f"The Prefect server at {server} (PREFECT_API_URL) does not answer.")
        with _noticing_loss("The Prefect server (PREFECT_API_URL)"):
            yield
        return

    folder = home / "prefect"
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as running:
        with FileLock(folder / "start.lock"):  # one server at a time may create or migrate the database
            running.enter_context(_server(folder))
            meanwhile()
            if not _answers(START_SECONDS):
                raise ServiceError(f"The embedded Prefect server did not start: see {folder / 'server.log'}.")
        running.enter_context(_noticing_loss(f"The embedded Prefect server (see {folder / 'server.log'})"))
        running.callback(_wait_until_recorded)
        yield


@contextmanager
def _noticing_loss(server: str) -> Iterator[None]:
    import httpx

    try:
        yield
    except httpx.HTTPError as error:
        cause = f"{server} failed during the run ({type(error).__name__})."
        raise ServiceError(f"{cause} `nightcast status` says whether the run had published.") from None


@contextmanager
def _server(folder: Path) -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as listener, (folder / "server.log").open("ab") as log:
        password = f"nightcast:{secrets.token_hex(16)}"  # other users of this machine can reach the port too
        os.environ.update(
            PREFECT_HOME=str(folder),
            PREFECT_API_URL=f"http://127.0.0.1:{listener.getsockname()[1]}/api",
            PREFECT_API_AUTH_STRING=password,
            PREFECT_SERVER_API_AUTH_STRING=password,
            PREFECT_API_BLOCKS_REGISTER_ON_START="false",
            PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED="false",
            no_proxy=f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}",
        )
        server = subprocess.Popen(
            # -P keeps the working folder off the path: a user may have a flows/ or tasks.py of their own.
            [sys.executable, "-P", "-m", "flows.prefect_server", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that it outlives Ctrl-C long enough to record it
        )
    with server:  # leaving closes its standard input, on which it stops, and waits for it
        yield


def _answers(seconds: float) -> bool:
    import httpx
    from prefect import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": httpx.Timeout(seconds)}) as client:
        return client.api_healthcheck() is None


def _wait_until_recorded() -> None:
    from prefect import get_client
    from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from tasks.step import own_task_runs

    APILogWorker.drain_all(timeout=RECORD_SECONDS)
    EventsWorker.drain_all(timeout=RECORD_SECONDS)
    ours = TaskRunFilter(id=TaskRunFilterId(any_=list(own_task_runs)))
    deadline = time.monotonic() + RECORD_SECONDS
    with get_client(sync_client=True) as client:
        while own_task_runs and time.monotonic() < deadline:
            recorded = client.read_task_runs(task_run_filter=ours)
            if sum(run.state.is_final() for run in recorded if run.state) == len(own_task_runs):
                return
            time.sleep(0.05)
