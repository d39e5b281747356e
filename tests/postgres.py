"""A real PostgreSQL on loopback, for the length of the tests."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy

from tests.support import free_port

PASSWORD = "hunter2@/#:"  # as people paste it: not escaped


class Postgres:
    def __init__(self, port):
        self.address = f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
        self.url = sqlalchemy.URL.create("postgresql", "ann", PASSWORD, "127.0.0.1", port, "postgres")

    def load(self, name, table, **options):
        with sqlalchemy.create_engine(self.url, poolclass=sqlalchemy.NullPool).begin() as connection:
            table.to_sql(name, connection, if_exists="replace", index=False, **options)


@contextmanager
def running_postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.fail("PostgreSQL's server is not installed; on Debian it is the package postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--username", "ann", "--pwfile", "password", "--auth", "scram-sha-256", "--no-sync", "-E", "UTF8")
        run("pg_ctl", "start", "--log", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")
