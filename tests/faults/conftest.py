import pytest

from tests.live.conftest import backends, postgres, redis  # noqa: F401
from tests.support.live import LiveSite
from tests.support.samples import QRELS

SHORT_LEASE = {"RANKBOARD_JOB_LEASE_SECONDS": "3"}


@pytest.fixture
def start(tmp_path):
    """Starts a site with one dataset. Its lease is short, so that recovery takes seconds."""
    sites = []

    def start_site(*options, **environment):
        site = LiveSite(tmp_path, *options, **SHORT_LEASE | environment)
        sites.append(site)
        site.__enter__()
        site.dataset = site.add_dataset("skills", QRELS, metrics=["map"])
        if "--no-worker" not in options:
            site.ended(site.dataset)
        return site

    yield start_site
    for site in sites:
        site.__exit__()
