import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sqlalchemy

import forecasting
from forecasting.data.sources.address import redact
from forecasting.errors import InputError
from forecasting.settings import Settings, make_settings
from forecasting.store.naming import identity
from tests.postgres import PASSWORD
from tests.support import poisson_table, problem_of, rows_of

TABLE = poisson_table(3, 20).replace({"s00": "000123", "s01": "123"})
QUERY = "SELECT ds AS day, unique_id AS sku, y AS qty FROM sales WHERE unique_id NOT LIKE '%:x'"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def address(request, tmp_path):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            TABLE.to_sql("sales", database)
        return f"sqlite:///{tmp_path}/shop.db"
    postgres = request.getfixturevalue("postgres")
    postgres.load("sales", TABLE, dtype={"y": sqlalchemy.Numeric(9, 3), "ds": sqlalchemy.Date})
    return postgres.address


def test_a_query_is_read_like_a_file(address):
    assert rows_of(forecasting.inspect(address, query=QUERY)) == rows_of(forecasting.inspect(TABLE))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (None, "a database needs a query"),
        ("SELECT * FROM orders", "the query cannot be run.*orders"),
        (QUERY + " AND y < 0", "has no rows"),
        ("DROP TABLE sales", "the query cannot be run"),
        ("DELETE FROM sales RETURNING *", "the query cannot be run"),
    ],
)
def test_a_bad_query_is_explained_and_changes_nothing(address, query, message):
    with pytest.raises(InputError, match=message) as refusal:
        forecasting.inspect(address, query=query)
    assert "hunter" not in str(refusal.value)
    assert len(forecasting.inspect(address, query=QUERY).records) == len(TABLE)


def test_a_null_does_not_round_long_ids(address):
    rows = "SELECT '2024-01-01' AS day, 123456789012345601 AS sku, 1 AS qty"
    query = f"{rows} UNION ALL {rows.replace('601', '602')} UNION ALL SELECT NULL, NULL, 2"
    assert list(forecasting.inspect(address, query=query).panel.ids) == ["123456789012345601", "123456789012345602"]


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="there is no such file"):
        forecasting.inspect(tmp_path / "shop.db", query=QUERY)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_password_can_come_from_the_environment_and_a_wrong_one_is_not_shown(postgres, monkeypatch):
    postgres.load("sales", TABLE)
    address = postgres.address.replace(PASSWORD, "${TILL_PASSWORD}")
    with pytest.raises(InputError, match="TILL_PASSWORD is not set"):
        forecasting.inspect(address, query=QUERY)
    monkeypatch.setenv("TILL_PASSWORD", PASSWORD)
    assert len(forecasting.inspect(address, query=QUERY).records) == len(TABLE)
    with pytest.raises(InputError, match="password authentication failed") as refusal:
        forecasting.inspect(postgres.address.replace(PASSWORD, "hunter@wrong"), query=QUERY)
    assert "hunter" not in str(refusal.value) and "wrong" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:hunter2@db.example/shop",
        "postgresql://ann@team:p@ss/hunter2#@db.example/shop",
        "postgresql://ann:a?b=hunter2@db.example/shop",
        "postgres:/ann:hunter2@db.example/shop",
        "postgresql://db.example/shop?password=a&hunter2&user=ann",
        "postgresql://db.example/shop?user=ann&password=hunter2",
        "mssql+pyodbc:///?odbc_connect=DRIVER%3Dx%3BPWD%3Dhunter2",
        "https://hunter2@files.example/a.csv",
        "https://files.example/a.csv?X-Amz-Signature=hunter2&id=1",
    ],
)
def test_no_view_of_the_settings_holds_a_secret(address):
    settings = Settings(source=address, items=address, query="SELECT dblink('host=a password=hunter2')")
    assert settings.source == address
    assert "hunter2" not in repr(settings) + str(settings.model_dump()) + settings.model_dump_json()
    assert "example" in redact(address) or "odbc" in address
    with pytest.raises(InputError) as refusal:
        make_settings(Settings, {"name": address})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("query", ["code=hunter2", "format=csv&c=hunter2&x=", "hunter2", "a=1&hunter2", "a[0]=hunter2"])
def test_every_value_in_a_urls_query_is_masked(query):
    address = f"https://files.example/a.csv?{query}"
    assert "hunter2" not in Settings(source=address).model_dump_json()
    assert redact(f"{redact(address)}, row 2") == f"{redact(address)}, row 2" or query.endswith("=")


def test_urls_that_differ_in_a_masked_value_are_different_sources_but_a_new_token_is_not():
    north, south, again = (
        identity(Settings(source=f"https://files.example/a.csv?shop={shop}&token={token}"))
        for shop, token in (("north", "a"), ("south", "a"), ("north", "b"))
    )
    assert again == north != south and "north" not in north


def test_typed_numbers_do_not_follow_the_decimal_mark(address):
    assert rows_of(forecasting.inspect(address, query=QUERY, decimal_mark=",")) == rows_of(forecasting.inspect(TABLE))


@pytest.mark.parametrize("kind", [lambda y: Decimal(f"{y:.3f}"), np.float32])
def test_nor_do_those_of_a_data_frame(kind):
    table = TABLE.assign(y=pd.Series([kind(y + 0.125) for y in TABLE["y"]], dtype=object))
    assert forecasting.inspect(table, decimal_mark=",").clean_table()["y"].sum() == (TABLE["y"] + 0.125).sum()
    stock = pd.DataFrame({"sku": ["123"], "on_hand": [kind(5)], "fill_rate": [kind(0.875)]}, dtype=object)
    given = problem_of(poisson_table(1).assign(unique_id="123"), items=stock, decimal_mark=",").inventory.given
    assert given[["on_hand", "fill_rate"]].iloc[0].tolist() == [5, 0.875]
