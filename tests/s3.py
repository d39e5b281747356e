"""An S3-compatible server on loopback, with one empty bucket."""

import os
import secrets
from contextlib import contextmanager
from types import SimpleNamespace

import pytest


@contextmanager
def running_s3(monkeypatch):
    s3fs = pytest.importorskip("s3fs", reason="the s3 extra is not installed")
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    environment |= dict.fromkeys(
        ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"), f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    )
    environment |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull, "no_proxy": "127.0.0.1"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    files, bucket = s3fs.S3FileSystem(use_listings_cache=False), f"shop-{secrets.token_hex(4)}"
    files.mkdir(bucket)
    try:
        yield SimpleNamespace(files=files, url=f"s3://{bucket}/nightcast")
    finally:
        server.stop()
