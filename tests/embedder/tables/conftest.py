import logging

import pytest

from embedder.tables.catalog import read_catalog
from embedder.tables.columns import Columns
from embedder.tables.table import ReadOptions


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as a file of that name, or any other source as it is."""
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="shop.csv", options=None, **columns):
        if isinstance(content, str | bytes):
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
            content = folder / name
        sources = content if isinstance(content, list) else [content]
        return read_catalog(sources, Columns.of(**columns), ReadOptions(**options or {}))

    return read


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "embedder")
    return caplog
