"""The invariants in `campaigns/entrants.py`, under any order of what teams and organisers do."""

from collections import Counter
from contextlib import suppress

import hypothesis
import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from leaderboard.accounts.models import SYSTEM, User
from leaderboard.campaigns.final_runs import final_runs
from leaderboard.campaigns.services.phases import edit_phase, set_extension
from leaderboard.campaigns.services.results import disqualify, pick_official, reinstate
from leaderboard.campaigns.services.teams import accept_invitation, create_team, remove_member
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.common.errors import ConflictError
from leaderboard.jobs.models import Status
from leaderboard.runs.admission import Quota
from leaderboard.runs.models import Charge, Entrant, Run
from leaderboard.runs.selectors import with_owners
from tests.support.campaign import HOUR, add_phase, close
from tests.support.samples import RUNS
from tests.support.site import make_dataset, upload_run
from tests.support.soak import examples

pytestmark = [pytest.mark.slow, pytest.mark.soak]

NAMES = ("ann", "ben", "cy")
people, numbers = st.sampled_from(NAMES), st.integers(0, 9)


class Campaign(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.task, self.teams_made = Task.objects.get(), 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @property
    def phase(self):
        return Phase.objects.get()

    def user(self, name):
        return User.objects.get(username=name)

    def entrant(self, name):
        return Entrant.of(self.user(name), self.task)

    def quota(self, name):
        return Quota.of(self.entrant(name), [self.phase], timezone.now())[0]

    def final(self):
        return {run.id for run in final_runs(Run.objects.all())}

    def change_teams(self, change):
        left, final = [self.quota(name).left_in_all for name in NAMES], self.final()
        was_open = any(self.quota(name).is_open for name in NAMES)
        change()
        assert all(self.quota(name).left_in_all <= before for name, before in zip(NAMES, left, strict=True))  # 4
        assert was_open or self.final() == final  # 2

    @initialize(names=st.lists(people, min_size=1, max_size=3))
    def begin(self, names):
        for name in names:
            self.upload(name, "a")

    @rule(name=people, system=st.sampled_from("ab"))
    def upload(self, name, system):
        quota = self.quota(name)
        try:
            run = upload_run(self.user(name), Dataset.objects.get(), system, RUNS["poor"])
        except ConflictError:
            assert not quota.is_open or not quota.left_in_all
        else:
            assert quota.is_open
            assert self.quota(name).left_in_all == quota.left_in_all - 1
            run.scorings.update(status=Status.DONE)  # Scoring it would take most of this test's time.
            Charge.objects.filter(runs=run).update(spent=True)

    @rule(name=people)
    def form_a_team(self, name):
        if not self.entrant(name).team:
            self.teams_made += 1
            self.change_teams(lambda: create_team(self.user(name), self.task, f"Team {self.teams_made}"))

    @rule(name=people, host=people)
    def join(self, name, host):
        self.form_a_team(host)
        if not self.entrant(name).team:
            link = self.task.invitations.create(team=self.entrant(host).team)
            self.change_teams(lambda: accept_invitation(self.user(name), link.token))

    @rule(name=people)
    def leave(self, name):
        if team := self.entrant(name).team:
            self.change_teams(lambda: remove_member(self.user(name), team, self.user(name)))  # 5

    @rule(name=people, count=st.integers(0, 2), skip=st.integers(0, 1))
    def pick(self, name, count, skip):
        ids = list(self.entrant(name).runs.order_by("id").values_list("id", flat=True))[skip : skip + count]
        with suppress(ConflictError):
            pick_official(self.user(name), self.phase, ids)

    @precondition(lambda self: Run.objects.exists())
    @rule(number=numbers)
    def disqualify_or_reinstate(self, number):
        run = Run.objects.order_by("id")[number % Run.objects.count()]
        reinstate(SYSTEM, run) if run.disqualified else disqualify(SYSTEM, run, "Late")

    @rule(count=st.integers(1, 2))
    def set_official_runs(self, count):
        edit_phase(SYSTEM, self.phase, {"official_runs": count})

    @rule()
    def close_or_reopen(self):
        if self.phase.state == "open":
            close(self.phase)
        else:
            edit_phase(SYSTEM, self.phase, {"closes_at": timezone.now() + HOUR})

    @rule(name=people)
    def extend(self, name):
        set_extension(SYSTEM, self.phase, name, timezone.now() + 2 * HOUR)

    @invariant()
    def nobody_enters_beside_their_team(self):  # 1
        for name in NAMES:
            if self.entrant(name).team and self.quota(name).is_open:
                assert not Entrant(user=self.user(name)).runs.exists()

    @invariant()
    def each_entrant_has_as_many_entries_as_it_should(self):  # 3
        runs, final = list(with_owners(Run.objects.order_by("id"))), self.final()
        entries = Counter(run.entrant for run in runs if run.id in final)
        assert max(entries.values(), default=0) <= self.phase.official_runs
        for entrant in {run.entrant for run in runs}:
            own = [run for run in runs if run.entrant == entrant]
            last_loss = max((run.disqualified_at for run in own if run.disqualified), default=None)
            if last_loss is None or any(run.created_at > last_loss for run in own):
                assert entries[entrant] >= 1
        assert not any(run.disqualified for run in runs if run.id in final)


def test_the_invariants_hold(task, admin, settings):
    settings.UPLOADS_PER_HOUR = 10**6
    make_dataset(admin, task)
    add_phase(task, total_quota=4, official_runs=2)
    for name in NAMES:
        User.objects.create_user(name)
    length = hypothesis.settings(max_examples=examples(250, short=40), stateful_step_count=20)
    run_state_machine_as_test(Campaign, settings=length)
