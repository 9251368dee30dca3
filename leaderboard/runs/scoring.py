"""The job that scores a run under a key."""

from functools import partial

from leaderboard.catalog.locks import lock_dataset, lock_task
from leaderboard.catalog.models import ScoreKey
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.common.files import read_file
from leaderboard.jobs.attempts import Attempt, done_fields
from leaderboard.jobs.models import Priority
from leaderboard.jobs.new_files import NewFiles
from leaderboard.runs.details import found_name
from leaderboard.runs.doubts import DOUBTS, doubt_fields
from leaderboard.runs.measuring import Measured, measure, measured_before
from leaderboard.runs.models import Charge, QueryScores, Run, Scoring, StoredRanks
from leaderboard.runs.moving import move_runs
from leaderboard.runs.public_check import match_hidden
from leaderboard.runs.unpacking import unpack
from metrics.engine.matching import match_run
from metrics.model.judgments import Judgments as JudgmentArrays
from metrics.model.notes import Note, note
from metrics.model.ranks import JudgedRanks
from metrics.model.stored import dump_frame, dump_ranks, load_ranks
from metrics.readers import ReadOptions, read_run
from metrics.readers.detect import opened
from metrics.readers.io.containers import archived_runs

TOP_RESULTS = 100
MOST_AT_ONCE, QUERIES_AT_ONCE = 40, 30_000  # So that an upload never waits long behind a re-scoring.


def score_run(job: Scoring, attempt: Attempt) -> None:
    key = ScoreKey.objects.select_related("judgments").get(id=job.key_id)
    judgments = judgment_arrays(key.judgments)
    same_reduction = StoredRanks.objects.filter(run=job.run_id, judgments=key.judgments_id)
    own_name = ""
    if stored := same_reduction.defer("reading").first():
        ranks = load_ranks(read_file(stored.arrays))
    else:
        content = opened(job.run.source())
        if not job.run.origin and (members := archived_runs(content, job.run.system.name * job.run.has_given_name)):
            unpack(job.run, members, attempt)
            return
        stored, ranks, own_name = _reduce(job, content, key, judgments, attempt.files)

    own, others = measure(key, judgments, ranks), dict[int, tuple[Measured, StoredRanks]]()
    if stored.pk and job.priority == Priority.BACKGROUND:
        # From stored ranks, a job is far less work than the claim and the transaction around it.
        reduced = key.scorings.filter(priority=Priority.BACKGROUND, run__stored_ranks__judgments=key.judgments_id)
        attempt.claim_batch(reduced, min(MOST_AT_ONCE, QUERIES_AT_ONCE // judgments.query_count))
        jobs = dict(attempt.batch.values_list("run", "id"))
        earlier = measured_before(key, list(jobs))
        for found in StoredRanks.objects.filter(run__in=list(jobs), judgments=key.judgments_id).defer("reading"):
            others[jobs[found.run_id]] = (
                measure(key, judgments, load_ranks(read_file(found.arrays)), earlier.get(found.run_id)),
                found,
            )

    notes = [Note(**found) for found in stored.notes]

    def lock() -> None:
        if own_name:  # Teams change under the task's lock.
            lock_task(job.run.dataset.task_id)
        lock_dataset(key.judgments.dataset_id)

    with attempt.finishing(notes, lock=lock, **own.fields):
        if (doubt := doubt_fields(job.run_id, job.id, stored.notes))["doubtful"]:
            Scoring.objects.filter(id=job.id).update(**doubt)
        if own_name and (run := Run.objects.get(id=job.run_id)) and not run.has_given_name:
            Run.objects.filter(id=run.id).update(has_given_name=True)
            move_runs([run.id], run.entrant.system(found_name(own_name)))
        if job.priority == Priority.UPLOAD:
            Charge.objects.filter(runs=job.run_id).update(spent=True)
        if stored.pk is None:
            if same_reduction.exists():  # Another key's job for this run got there first.
                attempt.files.discard()
            else:
                stored.save()
        finished = {job.id: own}
        for other, (measured, found) in others.items():
            fields = done_fields() | measured.fields | doubt_fields(found.run_id, other, found.notes)
            if attempt.batch.filter(id=other).update(notes=found.notes, **fields):
                finished[other] = measured
        QueryScores.objects.bulk_create(
            QueryScores(scoring_id=scoring, metric=name, cut=cut, array=array)
            for scoring, measured in finished.items()
            for (cut, name), array in measured.arrays.items()
        )


def _reduce(
    job: Scoring, content: object, key: ScoreKey, judgments: JudgmentArrays, files: NewFiles
) -> tuple[StoredRanks, JudgedRanks, str]:
    """The last value is the system's name, where the file gives it."""
    read = read_run(content, judgments, ReadOptions(key.score_settings.duplicates, columns=job.run.columns))
    matching = partial(match_hidden, key.judgments) if job.run.dataset.is_hidden else match_run
    judged = matching(judgments, read.run, duplicates=key.score_settings.duplicates, keep_top=TOP_RESULTS)
    notes = [*read.notes, *judged.notes]
    is_same_list = job.run.sha256 == key.judgments.sha256 and judged.rows == len(judged.ranks.query)
    if is_same_list and not judgments.graded and all(found.code not in DOUBTS for found in notes):
        notes.append(note("copies_judgments"))  # Too short a list for the engine to be sure.
    stored = StoredRanks(
        run_id=job.run_id,
        judgments_id=key.judgments_id,
        arrays=files.save("ranks", dump_ranks(judged.ranks)),
        top=files.save("ranks", dump_frame(judged.top)),
        reading=read.reading | {"rows": judged.rows, "queries": int((judged.ranks.returned > 0).sum())},
        notes=[found.to_json() for found in notes],
    )
    return stored, judged.ranks, read.system.strip()
