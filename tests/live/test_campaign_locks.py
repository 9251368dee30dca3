"""Quotas and publishing under simultaneous requests, on each database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest

from tests.support.live import LiveSite
from tests.support.samples import QRELS, RUNS


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda send: send(), calls))


@pytest.mark.slow
def test_a_team_gets_no_more_than_its_quota_and_a_phase_is_published_once(tmp_path, backends):
    with LiveSite(tmp_path, RANKBOARD_WEB_PROCESSES="2", RANKBOARD_WORKER_PROCESSES="1", **backends) as site:
        datasets = [site.add_dataset("cup", QRELS), "/tasks/cup/datasets/de"]
        site.api.post("/tasks/cup/datasets", data={"slug": "de"}, files={"judgments": QRELS})
        for dataset in datasets:
            site.ended(dataset)
        settings = {"name": "Test", "opens_at": "2020-01-01T00:00Z", "total_quota": 3}
        phase = f"/tasks/cup/phases/{site.api.post('/tasks/cup/phases', json=settings).json()['id']}"
        ann, ben = map(site.api_of, site.add_users("ann", "ben"))
        link = ann.post("/tasks/cup/team", json={"name": "Owls"}).json()["invitation"]["token"]
        assert ben.post(f"/invitations/{link}/accept").status_code == 200

        # Two members and two datasets, so that only the task's lock is common to them all.
        uploads = [
            partial(member.post, f"{dataset}/runs", files={"file": RUNS["broad"]})
            for member in (ann, ben)
            for dataset in datasets * 4
        ]
        answers = at_once(uploads)
        assert sorted(answer.json().get("code", "") for answer in answers) == [""] * 3 + ["quota_used"] * 13
        for answer in answers:
            if answer.status_code == 202:
                site.ended(f"/runs/{answer.json()['id']}")

        assert site.api.patch(phase, json={"closes_at": datetime.now(UTC).isoformat()}).status_code == 200
        published = at_once([partial(site.api.post, f"{phase}/publish", json={})] * 8)
        assert {(answer.status_code, answer.json()["number"]) for answer in published} == {(201, 1)}
        assert "Traceback" not in site.log
