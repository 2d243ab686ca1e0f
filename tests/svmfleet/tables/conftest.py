"""Reading a table from its text or bytes."""

import pytest

from svmfleet.tables.dataset.prepare import prepare
from svmfleet.tables.options import TableOptions
from svmfleet.tables.read.files import read_table


def _options(given):
    lists = {"target", "features", "ignore", "categorical", "group", "lags", "season", "known_ahead"}
    return TableOptions(**{k: (v,) if k in lists and isinstance(v, str) else v for k, v in given.items()})


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, _options(options))

    return read


@pytest.fixture
def load(read):
    def load(source, task=None, **options):
        table = read(source, **options) if isinstance(source, str | bytes) else source
        return prepare(table, _options(options), task)

    return load
