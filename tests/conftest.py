import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Public collections with known answers. Their licences keep them out of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real collections are not in ../shared/data")
    return folder


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


def pytest_make_parametrize_id(val):
    """An archive's bytes hold the time at which it was made, and parallel workers must agree on every test's id."""
    return "bytes" if isinstance(val, bytes) else None


def pytest_collection_finish():
    """Or each full collection would go through all that the tests have imported."""
    gc.freeze()
