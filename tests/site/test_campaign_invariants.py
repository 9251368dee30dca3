"""The invariants in `campaigns/shared/entrants.py`, under any order of what teams and organisers do."""

from collections import Counter
from contextlib import suppress

import hypothesis
import numpy as np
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
from leaderboard.campaigns.reads.final_board import final_runs
from leaderboard.campaigns.services.phases import edit_phase, set_extension
from leaderboard.campaigns.services.results import disqualify, pick_official, publish, reinstate
from leaderboard.campaigns.services.teams import accept_invitation, create_team, remove_member
from leaderboard.campaigns.shared.frozen import frozen_runs, thaw
from leaderboard.catalog.models import Dataset, Extension, Phase, Task
from leaderboard.catalog.services.datasets import add_dataset, delete_dataset
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.common.errors import ConflictError, InvalidError
from leaderboard.home.tasks import read_home
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Charge, Entrant, QueryScores, Run
from leaderboard.runs.reads.find import with_owners
from leaderboard.runs.services.changes import act_on_runs
from leaderboard.runs.shared.admission import Quota
from rankboard.metrics.model.stored import dump_scores
from tests.support.campaign import HOUR, add_phase, close
from tests.support.samples import QRELS, RUNS
from tests.support.site import file, make_dataset, undone, upload_run
from tests.support.soak import examples

pytestmark = [pytest.mark.slow, pytest.mark.soak]

NAMES = ("ann", "ben", "cy")
people, numbers = st.sampled_from(NAMES), st.integers(0, 9)
SLUGS = ("en", "de")
slugs = st.sampled_from(SLUGS)


def as_if_scored(run, score):
    """Scoring it would take most of this test's time."""
    scoring = run.scorings.get()
    means = {metric.name: [score] * 3 for metric in scoring.key.score_settings.stored_metrics}
    run.scorings.update(status=Status.DONE, means=means, judged_means=means, ended_at=timezone.now())
    array = dump_scores(np.full((3, 2), score))  # A final board on open judgments has intervals.
    QueryScores.objects.bulk_create(QueryScores(scoring=scoring, metric=name, cut=0, array=array) for name in means)
    Charge.objects.filter(runs=run).update(spent=True)


class Teams(RuleBasedStateMachine):
    """In a task without phases, whose hidden judgments have a daily quota."""

    def __init__(self):
        super().__init__()
        self.savepoint, self.teams_made = transaction.savepoint(), 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @property
    def task(self):
        return Task.objects.get()

    @property
    def phase(self):
        return Phase.objects.first()

    def user(self, name):
        return User.objects.get(username=name)

    def entrant(self, name):
        return Entrant.of(self.user(name), self.task)

    def quota(self, name):
        return Quota.of(self.entrant(name), self.task, [self.phase], timezone.now())[0]

    def left(self, name):
        return self.quota(name).left_in_all if self.phase else self.quota(name).left_today

    def final(self):
        return {run.id for run in final_runs(Run.objects.all())}

    def change_teams(self, change):
        left, final = list(map(self.left, NAMES)), self.final()
        was_open = any(self.quota(name).is_open for name in NAMES)
        change()
        assert all(self.left(name) <= before for name, before in zip(NAMES, left, strict=True))  # 4
        assert was_open or self.final() == final  # 2

    def send(self, name, system, slug, score):
        quota, left, dataset = self.quota(name), self.left(name), Dataset.objects.filter(slug=slug).first()
        if not dataset:
            return
        try:
            run = upload_run(self.user(name), dataset, system, RUNS["poor"])
        except ConflictError:
            assert not quota.is_open or not left or not quota.covers(dataset)
        else:
            assert quota.is_open
            assert self.left(name) == left - 1
            as_if_scored(run, score / 10)

    @initialize(names=st.lists(people, min_size=1, max_size=3))
    def begin(self, names):
        for name in names:
            self.send(name, "a", "en", 5)

    @rule(name=people, system=st.sampled_from("ab"), slug=slugs, score=numbers)
    def upload(self, name, system, slug, score):
        self.send(name, system, slug, score)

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

    @invariant()
    def nobody_enters_beside_their_team(self):  # 1
        for name in NAMES:
            if self.entrant(name).team and self.quota(name).is_open:
                assert not Entrant(user=self.user(name)).runs.exists()


class Campaign(Teams):
    """In a phase."""

    def in_phase(self):
        return list(with_owners(self.phase.runs.order_by("id")))

    @rule(name=people, count=st.integers(0, 2), skip=st.integers(0, 1))
    def pick(self, name, count, skip):
        ids = list(self.entrant(name).runs.order_by("id").values_list("id", flat=True))[skip : skip + count]
        with suppress(ConflictError):
            pick_official(self.user(name), self.phase, ids)

    @precondition(lambda self: self.in_phase())
    @rule(number=numbers)
    def disqualify_or_reinstate(self, number):
        runs = self.in_phase()
        run = runs[number % len(runs)]
        reinstate(SYSTEM, run) if run.disqualified else disqualify(SYSTEM, run, "Late")

    @rule(count=st.integers(1, 2))
    def set_official_runs(self, count):
        edit_phase(SYSTEM, self.phase, {"official_runs": count})

    @rule()
    def close_or_reopen(self):
        if self.phase.state == "open":
            close(self.phase)
        else:
            with suppress(ConflictError):
                edit_phase(SYSTEM, self.phase, {"closes_at": timezone.now() + HOUR})

    @rule(name=people)
    def extend(self, name):
        with suppress(ConflictError):
            set_extension(SYSTEM, self.phase, name, timezone.now() + 2 * HOUR)

    @invariant()
    def each_entrant_has_as_many_entries_as_it_should(self):  # 3
        runs, final = self.in_phase(), self.final()
        entries = Counter((run.entrant, run.dataset_id) for run in runs if run.id in final)
        assert max(entries.values(), default=0) <= self.phase.official_runs
        for place in {(run.entrant, run.dataset_id) for run in runs}:
            own = [run for run in runs if (run.entrant, run.dataset_id) == place]
            last_loss = max((run.disqualified_at for run in own if run.disqualified), default=None)
            if last_loss is None or any(run.created_at > last_loss for run in own):
                assert entries[place] >= 1
        assert final <= {run.id for run in runs if not run.disqualified}


class Organising(RuleBasedStateMachine):
    """What organisers do to a phase's datasets, judgments and baselines, with one participant."""

    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.admin, self.ann = (User.objects.get(username=name) for name in ("admin", "ann"))
        self.listed, self.seen, self.pinned = set(SLUGS), set(), None

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @property
    def phase(self):
        return Phase.objects.get()

    def send(self, user, system, slug, score):
        if dataset := Dataset.objects.filter(slug=slug).first():
            as_if_scored(run := upload_run(user, dataset, system, RUNS["poor"]), score / 10)
            return run
        return None

    @initialize(uploads=st.lists(st.tuples(st.sampled_from("ab"), slugs, numbers), min_size=1, max_size=4))
    def begin(self, uploads):
        for upload in uploads:
            self.upload(*upload)

    @rule(system=st.sampled_from("ab"), slug=slugs, score=numbers)
    def upload(self, system, slug, score):
        with suppress(ConflictError):
            if self.send(self.ann, system, slug, score):
                assert slug not in self.seen  # 8

    @rule(score=numbers, pins=st.booleans())
    def add_a_baseline(self, score, pins):
        if run := self.send(self.admin, "base", "en", score):
            act_on_runs(SYSTEM, run.dataset, [run.id], "mark_baseline")
            if pins:
                act_on_runs(SYSTEM, run.dataset, [run.id], "pin")
                self.pinned = run.id

    @rule(slug=slugs, counts=st.booleans())
    def say_whether_a_dataset_counts(self, slug, counts):
        Dataset.objects.filter(slug=slug).update(counts=counts)

    @rule(chosen=st.sets(slugs, min_size=1))
    def list_datasets(self, chosen):
        with suppress(ConflictError, InvalidError):
            edit_phase(SYSTEM, self.phase, {"datasets": chosen})
            self.listed = set(chosen)

    @precondition(lambda self: not Dataset.objects.filter(slug="later").exists())
    @rule()
    def add_a_dataset(self):
        add_dataset(self.admin, Task.objects.get(), slug="later", judgments=file("later", QRELS))

    @rule(slug=slugs)
    def delete_a_dataset(self, slug):
        with suppress(ConflictError):
            for dataset in Dataset.objects.filter(slug=slug):
                delete_dataset(SYSTEM, dataset)
            self.listed.discard(slug)

    @rule(hidden=st.booleans(), closes_first=st.booleans())
    def reveal_or_hide(self, hidden, closes_first):
        if closes_first:
            close(self.phase)
        with suppress(ConflictError):
            edit_task(SYSTEM, Task.objects.get(), {"hidden_judgments": hidden})
            self.seen |= set() if hidden else self.listed

    @rule(by_extension=st.booleans())
    def give_more_time(self, by_extension):
        with suppress(ConflictError):
            if by_extension:
                set_extension(SYSTEM, self.phase, "ann", timezone.now() + 2 * HOUR)
            else:
                edit_phase(SYSTEM, self.phase, {"closes_at": timezone.now() + HOUR})

    @rule()
    def publish_and_look(self):
        with undone(), suppress(ConflictError):
            Extension.objects.all().delete()
            close(self.phase)
            board = publish(SYSTEM, self.phase)
            baselines = Run.objects.filter(baseline=True, dataset__slug__in=self.listed).order_by("id")
            if latest := baselines.last():
                assert frozen_runs(board.content) & {run.id for run in baselines} == {self.pinned or latest.id}  # 7
            table = thaw(board.content).tables[0]
            first = {row.cells[1].value for row in table.rows if row.cells[0].value == 1}
            standings = read_home(self.ann).tasks[0].standings
            assert standings.places[0].system in first if first else standings is None  # 10

    @invariant()
    def the_latest_complete_system_is_entered(self):  # 6
        listed = list(Dataset.objects.filter(slug__in=self.listed))
        in_mean = {dataset.id for dataset in listed if dataset.counts} or {dataset.id for dataset in listed}
        runs = list(Run.objects.filter(phase=self.phase, dataset__in=in_mean).order_by("id"))
        latest = {(run.system_id, run.dataset_id): run.id for run in runs}
        complete = [run.system_id for run in runs if all((run.system_id, one) in latest for one in in_mean)]
        if complete:
            entered = {run.id for run in final_runs(Run.objects.all()) if run.dataset_id in in_mean}
            assert entered == {latest[complete[-1], one] for one in in_mean}

    @invariant()
    def the_phase_has_just_its_datasets(self):  # 9
        assert {dataset.slug for dataset in Dataset.objects.all() if dataset.phases} == self.listed
        assert self.listed or self.phase.state != "open"


@pytest.mark.parametrize(("machine", "short"), [(Teams, 10), (Campaign, 30), (Organising, 40)])
def test_the_invariants_hold(task, admin, settings, machine, short):
    settings.UPLOADS_PER_HOUR = 10**6
    edit_task(SYSTEM, task, {"hidden_judgments": True, "daily_quota": 4})
    for slug in SLUGS:
        make_dataset(admin, Task.objects.get(), slug=slug)
    if machine is not Teams:
        add_phase(task, total_quota=4 if machine is Campaign else 100, official_runs=2)
    for name in NAMES:
        User.objects.create_user(name)
    length = hypothesis.settings(max_examples=examples(250, short=short), stateful_step_count=20)
    run_state_machine_as_test(machine, settings=length)
