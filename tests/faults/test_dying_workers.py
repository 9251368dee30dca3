import time

import pytest

from tests.support.faults import (
    LEASE_SECONDS,
    MAP,
    add_held_run,
    assert_scored_once,
    attempts,
    let_go,
    number,
    process_at_barrier,
    worker_on,
)
from tests.support.programs import has_ended, wait_for
from tests.support.samples import RUNS
from tests.support.soak import usually_on

TWO_PROCESSES = {"RANKBOARD_WORKER_PROCESSES": "2"}


def test_a_killed_child_worker_or_site_loses_nothing(start, backends):
    site, runs = start(**backends, **TWO_PROCESSES), {}

    def whole_site(child):
        site.kill()
        site.start()

    for name, fault in zip(
        MAP, (lambda child: child.kill(), lambda child: site.worker().kill(), whole_site), strict=True
    ):
        run, beside = add_held_run(site, name, name), add_held_run(site, f"beside {name}", name)
        child = process_at_barrier(site, run)
        process_at_barrier(site, beside)
        runs |= dict.fromkeys([run, beside, site.add_run(site.dataset, f"behind {name}", RUNS[name])], name)
        fault(child)
        wait_for(lambda child=child: has_ended(child))
        let_go(site)
        assert_scored_once(site, runs)
        assert attempts(site)[run] == 2


def test_scoring_goes_on_after_an_idle_process_is_killed(start, backends):
    site = start(**backends)
    first = site.add_run(site.dataset, "first", RUNS["broad"])
    site.ended(first)
    idle = worker_on(site, first)
    time.sleep(1)  # Nothing shows when it is back to waiting for a message.
    idle.kill()
    assert_scored_once(site, {first: "broad", site.add_run(site.dataset, "second", RUNS["sharp"]): "sharp"})


@usually_on("embedded")
def test_a_long_job_keeps_its_lease_and_a_late_worker_cannot_overwrite(start, backends):
    site = start(**backends, **TWO_PROCESSES)
    long = add_held_run(site, "long", "broad")
    process_at_barrier(site, long)
    time.sleep(2 * LEASE_SECONDS)  # The idle process would take the job over if its lease ran out.
    let_go(site)
    site.ended(long)
    assert attempts(site) == {long: 1}

    run = add_held_run(site, "late", "sharp")
    late = process_at_barrier(site, run)
    site.suspend(late)
    let_go(site)
    site.ended(run)
    late.resume()
    wait_for(lambda: f"Run {number(run)} under key 1: dropped" in site.log)
    assert_scored_once(site, {long: "broad", run: "sharp"})


@pytest.mark.parametrize("way", ["kills", "outlasts"])
@usually_on("postgres-and-redis")
def test_a_file_that_never_gets_through_fails_after_three_attempts_while_others_go_on(start, backends, way):
    site = start(**backends, **TWO_PROCESSES, RANKBOARD_JOB_TIME_LIMIT_SECONDS="2" if way == "outlasts" else "600")
    poison, runs = add_held_run(site, "poison", "poor"), {}
    for attempt, name in enumerate(MAP, 1):
        child = process_at_barrier(site, poison, attempt)
        runs[site.add_run(site.dataset, name, RUNS[name])] = name
        if way == "kills":
            child.kill()
    error = site.ended(poison)["error"]
    assert "after 3 attempts" in error
    assert ("the worker stopped" if way == "kills" else "longer than the limit of 2 seconds") in error
    assert_scored_once(site, runs)
