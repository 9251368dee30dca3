import pytest

from tests.live.conftest import backends, on_servers, postgres, postgres_seed, redis, sqlite_seed  # noqa: F401
from tests.support.faults import LEASE_SECONDS, with_barrier
from tests.support.live import QUICK_TO_START, LiveSite
from tests.support.samples import QRELS


@pytest.fixture
def start(tmp_path, sqlite_seed):  # noqa: F811
    """Starts a site with one dataset, one process of each kind, and a barrier at which its jobs can be held."""
    sites = []
    defaults = {"seed": sqlite_seed, "RANKBOARD_JOB_LEASE_SECONDS": str(LEASE_SECONDS)}
    defaults |= QUICK_TO_START | with_barrier(tmp_path)

    def start_site(*options, **arguments):
        site = LiveSite(tmp_path, *options, **defaults | arguments)
        sites.append(site)
        site.start()
        site.dataset = site.add_dataset("skills", QRELS, metrics=["map"])
        if "--no-worker" not in options:
            site.ended(site.dataset)
        return site

    yield start_site
    for site in sites:
        site.__exit__()
