"""The commands around a source and the stored history."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pandas as pd
import pytest
from click.testing import CliRunner

from flows.cli import main
from tests.support import poisson_table, snapshot

TABLE = poisson_table(length=70).replace({"s00": "007", "s01": "=1+1"})
LINES = TABLE.rename(columns={"unique_id": "SKU", "ds": "Date", "y": "Qty"})


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LINES.to_csv("till.csv", sep=";", index=False)

    def command(line, status=0):
        done = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return command


def test_inspect_says_how_a_source_is_read_and_stores_nothing(command, tmp_path):
    said = command("inspect till.csv --out clean.parquet")
    for line in ("Layout: long", "date 'Date'; item 'SKU'; quantity 'Qty'", "daily", "Series: 6", "to 2023-03-12"):
        assert line in said
    command("inspect clean.parquet --out clean.csv")
    command("inspect clean.csv --out again.parquet")
    for file in ("clean.parquet", "again.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(file), TABLE, check_dtype=False)
    assert "'=1+1" in (tmp_path / "clean.csv").read_text() and not (tmp_path / "nightcast-data").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect till.csv --out till.csv", "would overwrite the source"),
        ("inspect *.csv --out clean.csv", "become a part of it"),
        ("inspect till.csv --out clean.json", "ends in .parquet or .csv"),
        ("inspect till.csv till.csv", "put the pattern in quotes"),
        ("inspect till.csv --value-column Sold", "there is no column 'sold'"),
        ("inspect till.csv --freq Q", "--freq 'Q'"),
        ("inspect", "Give a SOURCE"),
        ("restore", "nothing is stored here"),
    ],
)
def test_a_mistake_exits_2_and_changes_nothing(command, tmp_path, line, message):
    before = snapshot(tmp_path)
    assert message in command(line, status=2)
    assert snapshot(tmp_path) == before


def test_a_bad_ingest_is_listed_and_undone(command):
    first = command("ingest till.csv").split()[-1].rstrip(".")
    LINES[:3].assign(Qty=999).to_csv("fix.csv", index=False)
    assert "Stored quantities changed: 3" in command("ingest fix.csv --name till")
    assert first in command("restore")
    states = command("history").splitlines()
    assert [state[0] for state in states] == ["*", " "] and states[1].endswith("fix.csv")
    assert f"still {first}" in command("ingest till.csv")


@pytest.mark.slow
def test_nights_from_a_database_build_a_history_and_keep_no_password(nightcast, postgres, tmp_path):
    postgres.load("till", LINES)

    def night(*arguments):
        done = nightcast.run("run", *arguments, "--name", "shop", "--models", "tsb", cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "") and "hunter" not in done.stdout
        latest = tmp_path / "nightcast-data/published/shop/latest"
        assert all(line in done.stdout for line in (latest / "summary.txt").read_text().splitlines())
        return json.loads((latest / "run.json").read_text())

    first = night(postgres.address, "--query", """SELECT * FROM till WHERE "Date" < '2023-03-10'""")
    second = night(postgres.address, "--query", """SELECT * FROM till WHERE "Date" > '2023-03-08'""")
    assert (second["periods"]["train"][0], second["periods"]["test"][1]) == ("2023-01-02", "2023-03-12")
    assert nightcast.run("restore", cwd=tmp_path).returncode == 0
    restored = night()
    assert restored["history_version"] == first["history_version"] != second["history_version"]
    assert restored["data_fingerprint"] == first["data_fingerprint"]

    script = (
        "import pathlib, sys; from flows.embedded import prefect_api\n"
        "with prefect_api(pathlib.Path('nightcast-data').absolute(), print):\n"
        "    from flows.nightly import nightly; nightly({'source': sys.argv[1], 'query': 'SELECT nonsense'})"
    )
    failed = subprocess.run(
        [nightcast.bin / "python", "-c", script, postgres.address], cwd=tmp_path, capture_output=True
    )
    assert b"the query cannot be run" in failed.stderr and b"hunter" not in failed.stderr
    with closing(sqlite3.connect(tmp_path / "nightcast-data/prefect/prefect.db")) as database:
        assert len(database.execute("select 1 from flow_run where parameters like '%ann:***@%'").fetchall()) == 3
    assert not [path for path, content in snapshot(tmp_path).items() if b"hunter2" in content]


def test_names_cannot_steer_the_terminal(nightcast, tmp_path):
    (tmp_path / "sales\x1b]0;x\x07.csv").write_text(
        "date,\x1b]0;owned\x07,b\n2024-01-01,1,2\n2024-01-02,3,4\n2024-01-03,1,1\n"
    )
    done = nightcast.run("inspect", "sales\x1b]0;x\x07.csv", cwd=tmp_path)
    assert done.returncode == 0 and "\\x1b]0;x" in done.stdout and not {"\x1b", "\x07"} & set(done.stdout)
