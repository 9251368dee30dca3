"""Random steps of judging, after which no person's grade is lost and no stale grade counts."""

import inspect
import json
import random
from dataclasses import dataclass

import pytest
from django.db import transaction
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.assessing.models import Assessment, Pool
from leaderboard.assessing.reads.pages import read_assessor_view, read_judging
from leaderboard.assessing.reads.state import JudgingState, in_force
from leaderboard.assessing.services import by_model, people
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.reads.stored import sourced_arrays
from leaderboard.catalog.services.datasets import edit_dataset
from leaderboard.catalog.services.judgments import add_judgments, delete_version
from leaderboard.catalog.services.reading_options import change_reading
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.common.errors import ConflictError, NotFoundError
from leaderboard.jobs.attempts import claim_next
from leaderboard.jobs.models import PENDING
from rankboard.metrics.model.merging import sourced_by_id
from tests.support.model_server import completion, document_of, model_server
from tests.support.samples import trec_run
from tests.support.site import file, make_dataset, upload_run, work
from tests.support.soak import examples

RESULTS = ["a", "c", "d", "e#0"]
DOCS = ["c", "d", "e", "e#0"]
QRELS = {3: "q1 0 a 3\nq1 0 b 0\n", 1: "q1 0 a 1\nq1 0 b 0\n"}
# What each argument of a step can be. `count` is how many jobs are done after it, and None is all of them.
ARGUMENTS = {
    "name": ["alice", "bob"],
    "doc": DOCS,
    "count": [None, None, None, 0, 1, 2],
    "is_relevant": [True, False],
    "looks_again": [True, False],
    "kind": ["model", "model", "people"],
    "top_grade": [3, 3, 1],
    "number": [1, 2, 3, 5, 8],
    "option": [{"chunk_separator": "#"}, {"chunk_separator": ""}, {"grades": "3=1"}, {"grades": ""}],
}
WEIGHTS = {
    "make_queue": 1,
    "look": 1,
    "grade": 8,
    "grade_what_a_model_has_just_filled": 2,
    "undo_a_grade": 1,
    "apply": 2,
    "ask_the_model": 3,
    "fill_by_the_model": 2,
    "fill_from_a_file": 1,
    "replace_the_judgments": 4,
    "delete_a_version": 1,
    "change_a_text": 4,
    "change_a_reading_option": 3,
    "every_grade_that_holds_can_be_applied": 3,
}


def documents(editions):
    """A text ends with the grade that the model gives it."""
    return file(
        "docs.json", json.dumps({"a": "a 1"} | {doc: f"this is a text of {doc} {editions[doc]}" for doc in DOCS})
    )


@dataclass
class Given:
    """A person's grade, as the test saw it being given."""

    id: int
    assessor: str
    doc: str
    grade: float
    text: str
    top_grade: float
    regrading: str
    is_spent: bool = False  # It was applied.


def unless_refused(service, *arguments, **options):
    try:
        with transaction.atomic():
            service(*arguments, **options)
    except (ConflictError, NotFoundError):
        return False
    return True


class Judging:
    def __init__(self):
        self.users = {user.username: user for user in User.objects.all()}
        self.admin, self.editions = self.users["admin"], dict.fromkeys(DOCS, 0)
        self.screens, self.given = {}, []

    def walk(self, seed, length):
        chance = random.Random(seed)
        for name in chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=length):
            step = getattr(self, name)
            arguments = {one: chance.choice(ARGUMENTS[one]) for one in inspect.signature(step).parameters}
            print(name, arguments)
            step(**arguments)
            self.no_persons_grade_is_lost()
            self.once_the_work_is_done_no_stale_grade_counts_and_the_queue_has_the_gaps()

    @property
    def dataset(self):
        return Dataset.objects.get()

    def judged(self):
        rows = sourced_by_id(sourced_arrays(in_force(self.dataset))).iter_rows()
        return {doc: (grade, source) for _, doc, grade, source in rows}

    def work(self, count):
        work(10_000 if count is None else count)

    def settle(self):
        """Also does the jobs that are put off."""
        work()
        while JudgingState(self.dataset).pool.status in PENDING:
            Pool.objects.update(due_at=timezone.now())
            work()

    def returned(self):
        return {doc.partition("#")[0] if in_force(self.dataset).chunk_separator else doc for doc in RESULTS}

    def has_its_text(self, given):
        is_chunk = "#" in given.doc and in_force(self.dataset).chunk_separator
        return given.text == f"this is a text of {given.doc} {self.editions[given.doc]}" and not is_chunk

    def holds(self, given):
        scale = (self.judged()["a"][0], in_force(self.dataset).grades)
        return self.has_its_text(given) and (given.top_grade, given.regrading) == scale

    def make_queue(self, count):
        unless_refused(people.make_queue, self.admin, self.dataset)
        self.work(count)

    def look(self, name):
        people.take_item(self.users[name], self.dataset)
        view = read_assessor_view(self.users[name], self.dataset)
        self.screens[name] = view.item and (view.item, float(view.grades[-1].value), in_force(self.dataset).grades)

    def grade(self, name, is_relevant, looks_again):
        if looks_again or not self.screens.get(name):
            self.look(name)
        if screen := self.screens.pop(name):
            item, top_grade, regrading = screen
            grade = top_grade if is_relevant else 0
            if unless_refused(people.grade_item, self.users[name], self.dataset, item.id, grade):
                saved = Assessment.objects.latest("id").id
                self.given.append(Given(saved, name, item.doc, grade, item.text, top_grade, regrading))

    def grade_what_a_model_has_just_filled(self, name, count):
        self.look(name)
        if screen := self.screens[name]:
            self.fill_from_a_file(screen[0].doc, "model", count)
            self.grade(name, is_relevant=True, looks_again=False)

    def undo_a_grade(self, name):
        if last := read_assessor_view(self.users[name], self.dataset).last:
            people.undo_grade(self.users[name], self.dataset, last)
            self.given = [given for given in self.given if given.id != last]

    def apply(self, count):
        waiting = set(JudgingState(self.dataset).waiting.values_list("id", flat=True))
        if unless_refused(people.apply_grades, self.admin, self.dataset):
            for given in self.given:
                given.is_spent |= given.id in waiting
        self.work(count)

    def ask_the_model(self, count):
        unless_refused(by_model.start_model, self.admin, self.dataset, sample=False)
        self.work(count)

    def fill_by_the_model(self, count):
        if judging := self.dataset.model_judgings.order_by("id").last():
            unless_refused(by_model.apply_model_grades, self.admin, self.dataset, judging.id)
        self.work(count)

    def fill_from_a_file(self, doc, kind, count):
        more = {"judgments": file("more", f"q1 0 {doc} 0\n"), "mode": "fill", "kind": kind, "use_anyway": True}
        unless_refused(add_judgments, self.admin, self.dataset, **more)
        self.work(count)

    def replace_the_judgments(self, top_grade, count):
        """With the same top grade, this undoes what was applied."""
        whole = {"judgments": file("qrels", QRELS[top_grade]), "mode": "replace", "use_anyway": True}
        unless_refused(add_judgments, self.admin, self.dataset, **whole)
        self.work(count)

    def delete_a_version(self, number):
        self.settle()
        unless_refused(delete_version, self.admin, self.dataset, number)
        work()

    def change_a_text(self, doc):
        self.editions[doc] = 1 - self.editions[doc]
        edit_dataset(self.admin, self.dataset, {}, documents=documents(self.editions))
        while self.dataset.new_texts.exists():
            claim_next().run()

    def change_a_reading_option(self, option, count):
        unless_refused(change_reading, self.admin, self.dataset, option)
        self.work(count)

    def every_grade_that_holds_can_be_applied(self):
        self.settle()
        before = self.judged()
        latest = {given.doc: given for given in self.given if self.holds(given) and not given.is_spent}
        self.apply(None)
        self.settle()
        for doc, given in latest.items():
            was_by_people = before.get(doc, (0, ""))[1].startswith("people:")
            assert self.judged()[doc] == (before[doc] if was_by_people else (given.grade, f"people:{given.assessor}"))

    def no_persons_grade_is_lost(self):
        stored = set(Assessment.objects.values_list("assessor__username", "doc", "grade"))
        latest = {
            (given.assessor, given.doc, given.text, given.top_grade, given.regrading): given for given in self.given
        }
        assert {(given.assessor, given.doc, given.grade) for given in latest.values()} <= stored

    def once_the_work_is_done_no_stale_grade_counts_and_the_queue_has_the_gaps(self):
        dataset = self.dataset
        pool, is_reading = JudgingState(dataset).pool, dataset.versions.filter(status__in=PENDING).exists()
        if is_reading or pool.status in PENDING or dataset.shown_key_id != dataset.target_key_id:
            return
        judged = self.judged()
        for doc, (grade, source) in judged.items():
            assert grade <= judged["a"][0]
            if source == "model:m":
                assert grade == self.editions[doc]
                assert "#" not in doc or doc in self.returned()
            elif source in ("people:alice", "people:bob"):
                current = [given for given in self.given if self.has_its_text(given)]
                assert (doc, grade, source) in {(one.doc, one.grade, f"people:{one.assessor}") for one in current}
        state = JudgingState(dataset)
        waiting = set(state.waiting.values_list("id", flat=True))
        assert waiting <= {given.id for given in self.given if self.holds(given)}
        gaps = self.returned() - set(judged) - {given.doc for given in self.given if given.id in waiting}
        assert set(state.open_items.values_list("doc", flat=True)) == gaps
        assert read_judging(self.admin, dataset).queue.open == len(gaps)


@pytest.mark.slow
@pytest.mark.soak
@pytest.mark.parametrize("seed", range(examples(60, short=3)))
def test_no_persons_grade_is_lost_and_no_stale_grade_counts(admin, alice, bob, task, settings, seed):
    edit_task(admin, task, {"grade_labels": {}, "assessors": ["alice", "bob"], "metrics": ["ndcg@10"]})
    dataset = make_dataset(admin, task, QRELS[3], documents=documents(dict.fromkeys(DOCS, 0)))
    upload_run(admin, dataset, "system", trec_run(q1=RESULTS))
    work()
    people.make_queue(admin, dataset)
    work()
    with model_server(lambda request: completion(document_of(request)[-1])) as server:
        settings.JUDGE_URL, settings.JUDGE_MODEL = server.url, "m"
        Judging().walk(seed, 120)
