import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.soak import IS_SOAK

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# Each of OpenBLAS's further threads spins for a while in every process that a test starts.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile(
    "rankboard", derandomize=not IS_SOAK, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("rankboard")


@pytest.fixture(scope="session")
def real_data():
    """Public collections with known answers. Their licences keep them out of the repository."""
    if not REAL_DATA.is_dir():
        reason = "the real collections are not in ../shared/data"
        (pytest.fail if os.environ.get("RANKBOARD_TESTS_NEED_DATA") else pytest.skip)(reason)
    return REAL_DATA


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
