import os
import secrets
import site
import sqlite3
import subprocess
import sys
import venv
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support import ROOT


def prefect_rows(home, sql, *values):
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as database:
        return database.execute(sql, values).fetchall()


class Installed:
    """Nightcast as a user has it. Every process that it starts carries a mark by which it can be found."""

    def __init__(self, folder):
        self.bin, self.mark = folder / "bin", secrets.token_hex(8)

    def start(self, *arguments, cwd, before=None, **environment):
        return subprocess.Popen(
            [self.bin / "nightcast", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "NIGHTCAST_TEST_MARK": self.mark, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=before,
        )

    def run(self, *arguments, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=400)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def processes(self):
        everything = psutil.process_iter(["environ"])
        return [one for one in everything if (one.info["environ"] or {}).get("NIGHTCAST_TEST_MARK") == self.mark]


@pytest.fixture(scope="session")
def nightcast(tmp_path_factory):
    """Installed from a wheel, in an environment that borrows the dependencies but cannot see the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install"]
    subprocess.run([*pip, "--no-deps", "--no-index", *folder.glob("*.whl")], check=True, capture_output=True)
    Path(next(folder.glob("lib/*/site-packages")), "borrowed.pth").write_text(site.getsitepackages()[0])
    return Installed(folder)
