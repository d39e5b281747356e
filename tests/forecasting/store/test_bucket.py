import json

import pytest

from forecasting.errors import InputError, ServiceError
from forecasting.settings import Ingest, Place
from forecasting.store.bucket import Bucket
from forecasting.store.dataset import Dataset, existing_dataset, open_home
from forecasting.store.history import compact, read_state, read_stored, restore
from tasks.preparing import add_source
from tests.support import first_days, poisson_table


def published(home, store=None):
    return Dataset(open_home(Place(home=home, store=store)), "shop").published


def publish(versions, run):
    with versions.write(run) as folder:
        (folder / "orders [1]").mkdir()
        for name in ("run.json", "orders [1]/Công ty.csv"):
            (folder / name).write_text(run)


def test_another_machine_sees_what_was_published_and_latest_is_a_pointer(s3, tmp_path):
    publish(published(tmp_path / "a", s3.url), "1")
    publish(published(tmp_path / "a"), "2")
    assert json.loads(s3.files.cat_file(f"{s3.url}/published/shop/latest"))["version"] == "2"
    theirs = published(tmp_path / "b", s3.url)
    assert theirs.names() == ["1", "2"] and (theirs.latest / "orders [1]/Công ty.csv").read_text() == "2"
    theirs.point_to("1")
    assert published(tmp_path / "a").current == "1"


@pytest.mark.parametrize("step", ["mark", "upload"])
def test_a_publication_that_breaks_off_is_seen_nowhere_and_cleared_away(s3, tmp_path, monkeypatch, step):
    ours, upload = published(tmp_path / "a", s3.url), Bucket.upload
    publish(ours, "1")

    def broken(bucket, *arguments):
        if step == "upload":
            upload(bucket, *arguments)
        raise ServiceError("the line went down")

    with monkeypatch.context() as patch, pytest.raises(ServiceError):
        patch.setattr(Bucket, step, broken)
        publish(ours, "2")
    for versions in (ours, published(tmp_path / "b", s3.url)):
        assert (versions.current, versions.names()) == ("1", ["1"])
    publish(ours, "3")
    ours.keep_only(set())
    assert ours.bucket.folders() == ours.names() == ["3"]


def test_a_machine_that_is_behind_cannot_overwrite_another(s3, tmp_path):
    ours, theirs = (published(tmp_path / name, s3.url) for name in "ab")
    publish(theirs, "1")
    with pytest.raises(ServiceError, match="another machine has stored 1"):
        publish(ours, "2")
    assert published(tmp_path / "a").names() == ["1"]


def test_a_history_moves_into_a_bucket_whole_and_is_never_mixed_with_another(s3, tmp_path):
    def ingest(home, days, store=None):
        first_days(poisson_table(), days).to_parquet(tmp_path / "sales.parquet")
        return add_source(Ingest(source=tmp_path / "sales.parquet", home=tmp_path / home, store=store))[1]

    states = [ingest("a", 100 + day, s3.url if day == 2 else None) for day in range(6)]
    compact(Dataset(tmp_path / "a", "sales").history)
    assert not s3.files.exists(f"{s3.url}/history/sales/{states[1]}/sales.parquet")
    history = existing_dataset(Place(home=tmp_path / "b", store=s3.url), "history").history
    assert [len(read_stored(history, read_state(history, state)).records.dates) for state in states] == [
        *range(100, 106)
    ]
    restore(history, states[1])
    assert existing_dataset(Place(home=tmp_path / "a"), "history").history.current == states[1]

    ingest("c", 50)
    with pytest.raises(InputError, match="each have a history of sales"):
        ingest("c", 51, s3.url)
    with pytest.raises(InputError, match="is a copy of"):
        ingest("a", 120, f"{s3.url}/other")


def test_a_bucket_that_is_not_there_is_named_and_not_remembered(s3, tmp_path):
    with pytest.raises(ServiceError, match="s3://no-such/place cannot be used"):
        published(tmp_path, "s3://no-such/place")
    assert published(tmp_path).bucket is None


def test_going_back_to_what_another_machine_pruned_uploads_it_again(s3, tmp_path):
    ours = published(tmp_path / "a", s3.url)
    publish(ours, "1")
    publish(theirs := published(tmp_path / "b", s3.url), "2")
    theirs.keep_only(set())
    published(tmp_path / "a").point_to("1")
    assert (published(tmp_path / "c", s3.url).latest / "run.json").read_text() == "1"


def test_all_of_a_home_is_uploaded_though_one_data_set_is_named(s3, tmp_path):
    publish(published(tmp_path), "1")
    open_home(Place(home=tmp_path, name="other", store=s3.url))
    assert published(tmp_path / "b", s3.url).current == "1"


def test_a_refusal_is_not_taken_for_an_empty_bucket(s3, tmp_path, monkeypatch):
    publish(published(tmp_path / "a", s3.url), "1")
    publish(published(tmp_path / "b", s3.url), "2")
    call = type(s3.files)._call_s3

    async def forbidden(system, method, *arguments, **options):
        if method in ("head_object", "get_object") and options["Key"].endswith("latest"):
            raise PermissionError("Forbidden")
        return await call(system, method, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(ServiceError, match="Forbidden"):
        patch.setattr(type(s3.files), "_call_s3", forbidden)
        published(tmp_path / "a")
    assert published(tmp_path / "c", s3.url).current == "2"


@pytest.mark.parametrize("earlier", [[], ["0"]])
def test_a_pointer_that_moves_at_the_last_moment_is_not_overwritten(s3, tmp_path, monkeypatch, earlier):
    ours, mark = published(tmp_path / "a", s3.url), Bucket.mark
    for run in earlier:
        publish(ours, run)

    def overtaken(bucket, version):
        mark(bucket, version)
        if version == "1":
            publish(published(tmp_path / "b", s3.url), "2")

    monkeypatch.setattr(Bucket, "mark", overtaken)
    with pytest.raises(ServiceError, match="another machine has stored 2"):
        publish(ours, "1")
    assert ours.bucket.current() == "2"
