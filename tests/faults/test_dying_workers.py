import pytest

from tests.support.faults import MAP, assert_scored_once, audit, number, slow_run, worker_on
from tests.support.programs import wait_for
from tests.support.samples import RUNS


def test_a_killed_child_worker_or_site_loses_nothing(start, backends):
    site, runs = start(**backends), {}

    def whole_site(child):
        site.kill()
        site.start()

    for name, fault in zip(
        MAP, (lambda child: child.kill(), lambda child: site.worker().kill(), whole_site), strict=True
    ):
        run = site.add_run(site.dataset, name, slow_run(name))
        child = worker_on(site, run)
        runs |= {run: name, site.add_run(site.dataset, f"beside {name}", RUNS[name]): name}
        fault(child)
        site.ended(run)
        assert audit(site)["attempts"][number(run)] == 2
    assert_scored_once(site, runs)


def test_a_long_job_keeps_its_lease_and_a_late_worker_cannot_overwrite(start, backends):
    site = start(**backends)
    long = site.add_run(site.dataset, "long", slow_run("broad", millions=14))
    site.ended(long)
    assert audit(site)["attempts"] == {number(long): 1}

    run = site.add_run(site.dataset, "late", slow_run("sharp"))
    late = worker_on(site, run)
    late.suspend()
    site.ended(run)
    late.resume()
    wait_for(lambda: f"Run {number(run)} under key 1: dropped" in site.log)
    assert_scored_once(site, {long: "broad", run: "sharp"})


@pytest.mark.parametrize("way", ["kills", "outlasts"])
def test_a_file_that_never_gets_through_fails_after_three_attempts_while_others_go_on(start, backends, way):
    site = start(**backends, RANKBOARD_JOB_TIME_LIMIT_SECONDS="2" if way == "outlasts" else "600")
    poison, runs = site.add_run(site.dataset, "poison", slow_run("poor", millions=100)), {}
    for attempt, name in enumerate(MAP, 1):
        child = worker_on(site, poison, attempt)
        runs[site.add_run(site.dataset, name, RUNS[name])] = name
        if way == "kills":
            child.kill()
    error = site.ended(poison)["error"]
    assert "after 3 attempts" in error
    assert ("the worker stopped" if way == "kills" else "longer than the limit of 2 seconds") in error
    assert_scored_once(site, runs)
