import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.store.bundle import Bundle, write_bundle
from forecasting.store.dataset import Dataset
from forecasting.store.pruning import prune
from forecasting.store.records import lineage
from forecasting.store.versions import write_json
from tests.support import cut_future, poisson_table, random_walks


def test_pruning_spares_the_newest_the_current_and_the_champion_before(tmp_path):
    dataset = Dataset(tmp_path, "shop")
    for number in range(30):
        run, champion = f"{number:02d}", "tsb" if number < 5 else "mlp"
        record = {"format_version": 1, "champion": champion, **lineage(dataset.published, champion)}
        for versions in (dataset.memories, dataset.published):
            with versions.write(run) as folder:
                write_json(folder / "run.json", record)
    dataset.published.point_to("10")
    (dataset.published.root / ".draft-killed").mkdir()
    prune(dataset)
    assert dataset.published.names() == ["04", "09", "10", *map(str, range(16, 30))]
    assert dataset.memories.names() == ["04", "09", "10", "27", "28", "29"]
    assert not list(dataset.published.root.glob(".*"))


def test_a_bundle_gives_the_published_forecasts_by_itself_or_from_a_history(tmp_path):
    table = poisson_table(6, 168, promo=np.arange(168) % 9 == 0)
    history, future = cut_future(table, 28, "promo")
    items = pd.DataFrame({"unique_id": table["unique_id"].unique(), "aisle": list("aabbcc")})
    night = forecasting.run(history, future=future, items=items, country="DE", models="mlp")
    write_bundle(tmp_path, night)
    bundle = Bundle(tmp_path)
    for given in (None, pd.concat([history, future])):
        pd.testing.assert_frame_equal(bundle.forecast(given), night.forecasts)
    assert bundle.forecast(items[:1])["mean"].tolist() == night.forecasts["mean"][:28].tolist()
    with pytest.raises(InputError, match="needs promo"):
        bundle.forecast(history)


def test_a_bundle_of_prices(tmp_path):
    night = forecasting.run(random_walks(2, 60), kind="prices", models="naive")
    write_bundle(tmp_path, night)
    for given in (None, night.problem.history.clean_table()):
        pd.testing.assert_frame_equal(Bundle(tmp_path).forecast(given), night.forecasts)
