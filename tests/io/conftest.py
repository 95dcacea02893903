import pytest


@pytest.fixture
def write(tmp_path):
    def write(content, name="galaxies.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        return tmp_path / name

    return write
