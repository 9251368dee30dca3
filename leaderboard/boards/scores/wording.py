"""What a board says about itself: who judged, its conventions, its caveats, and the subject of its exports."""

from typing import Any

from django.utils.text import capfirst, slugify

from leaderboard.boards.scores.scope import OpenScope, Scope
from leaderboard.catalog.models import Judgments
from leaderboard.catalog.reads.stored import official_of
from leaderboard.common.wording import is_question, listing
from leaderboard.jobs.models import Status
from leaderboard.runs.reads.find import visible_runs
from rankboard.metrics.model.notes import Note
from rankboard.metrics.model.segments import SMALL_SEGMENT
from rankboard.tables.exports import Subject

_LABELLED = {"all": "model-labelled", "some": "partly model-labelled", "none": ""}
_ABOUT_METRICS = ("no_subtopics", "above_max")
_JUDGED_ONLY = (
    "Judged only: unjudged documents left every ranking before it was scored. These scores are not comparable with "
    "the usual ones, and a deeper run has more results left."
)


def judge_label(name: str, version: Judgments) -> str:
    return f"{name} ({words})" if (words := _LABELLED[version.model_labelled]) else name


def _queries(count: int) -> str:
    return f"{count:,} {'query' if count == 1 else 'queries'}"


def choice_words(scope: Scope) -> str:
    """The words that follow a title."""
    judge = f", judged by {judge_label(scope.judge.name, scope.key.judgments)}" if scope.judge else ""
    return judge + (f", {scope.segment.label}" if scope.segment else "")


def choices_in_file_name(scope: Scope) -> str:
    names = filter(None, [scope.choices.judge, scope.choices.segment])
    return "".join(f"-{slugify(name.replace('=', '-'))[:60] or 'other'}" for name in names)


def caveats_of(scope: Scope, name: str = "") -> list[str]:
    """What holds for every score on this board. An overall board gives the dataset's `name`, for each to say."""
    caveats = [_JUDGED_ONLY] if scope.choices.judged_only else []
    caveats += [*_judged_so_far(scope, name), *_judge_caveats(scope, name), *_segment_caveats(scope, name)]
    notes = [Note(**found) for found in scope.key.notes if found["code"] in _ABOUT_METRICS]
    caveats += [(found.about(name) if name else found).render() for found in notes]
    if any(map(is_question, scope.key.judgments.notes)):
        whose = f"The judgments of {name}" if name else "The judgments"
        caveats.append(f"{whose} may have been misread. The dataset's owner is asked how to read them.")
    return caveats


def _judged_so_far(scope: Scope, dataset_name: str) -> list[str]:
    summary, start = scope.key.judgments.summary, f"on {dataset_name}, " if dataset_name else ""
    total, judged = summary["queries"], summary.get("judged_queries", summary["queries"])
    if judged == total:
        return []
    if not judged:
        return [capfirst(f"{start}no query has been judged yet, so there are no scores.")]
    share = f"{judged:,} of the {total:,} queries {'is' if judged == 1 else 'are'}"
    share = share if isinstance(scope, OpenScope) else "only some of the queries are"
    return [capfirst(f"{start}{share} judged so far. The others count in no score.")]


def _judge_caveats(scope: Scope, dataset_name: str) -> list[str]:
    version, start = scope.key.judgments, f"on {dataset_name}, " if dataset_name else ""
    sentences = [start + _about_a_models_grades(scope)] if version.model_sources else []
    if scope.judge:
        sentences.insert(0, f"these scores are under the judge {scope.judge.name}, and not the official ones.")
        own, official = (one.judged_queries for one in (version, official_of(version)))
        if own != official:
            sentences.append(f"{start}this judge has {_queries(own)}, where the official one has {official:,}.")
        runs = visible_runs(scope.viewer, [scope.dataset])
        unscored = scope.key.scorings.exclude(status=Status.DONE).filter(run__in=runs)
        if scope.is_live and (count := unscored.count()):
            sentences.append(f"{start}{count:,} of the runs {'has' if count == 1 else 'have'} no scores under it.")
    return [" ".join(map(capfirst, sentences))] if sentences else []


def _about_a_models_grades(scope: Scope) -> str:
    version = scope.key.judgments
    models, is_all = version.model_sources, version.model_labelled == "all"
    if not isinstance(scope, OpenScope):
        return f"{'the' if is_all else 'some of the'} grades are model-labelled."
    share = "the" if is_all else f"{sum(models.values()):,} of the {version.summary['judgments']:,}"
    return f"{share} grades are model-labelled ({listing(sorted(models), 5)})."


def _segment_caveats(scope: Scope, dataset_name: str) -> list[str]:
    if not scope.segment:
        return []
    size = ""
    if isinstance(scope, OpenScope) and not dataset_name:
        size = f" ({scope.query_count:,} of {scope.key.judgments.summary['queries']:,})"
    caveats = [f"Segment {scope.segment.label}: every score here is over its queries alone{size}."]
    if scope.segment.is_small:
        caveats.append(
            f"{f'On {dataset_name}, this' if dataset_name else 'This'} segment is small: with fewer than "
            f"{SMALL_SEGMENT} queries, the order of the systems is largely chance."
        )
    return caveats


def scoring_rules(scope: Scope) -> str:
    rules = scope.settings.conventions.describe(judged_only=bool(scope.choices.judged_only))
    return f"Only the queries with {scope.segment.label} count. {rules}" if scope.segment else rules


def provenance_of(scope: Scope) -> dict[str, Any]:
    labelled = scope.key.judgments.model_labelled
    chosen = {
        "judged_only": scope.choices.judged_only,
        "segment": scope.choices.segment,
        "judge": scope.judge_name if len(scope.judges) > 1 else None,
        "model_labelled": None if labelled == "none" else labelled,
    }
    return scope.settings.provenance | {name: value for name, value in chosen.items() if value}


def conventions_of(scope: Scope) -> str:
    version, about, sentences = scope.key.judgments, "(hidden)", []
    if isinstance(scope, OpenScope):
        source = "with additions" if version.merges else f"SHA-256 {version.sha256[:12]}"
        about = f"({source}), {_queries(scope.judged_count)}"
    if len(scope.judges) > 1 or version.model_sources:
        sentences.append(f"Judge: {judge_label(scope.judge_name, version)}.")
    ties = "the lower column" if version.summary["matrix"] else "the higher document id"
    sentences += [
        f"Judgments version {version.version} {about}, {scope.settings.preset} preset.",
        f"{scoring_rules(scope)} Of equal scores, {ties} ranks first.",
        *(f"{capfirst(clause)}." for clause in version.scoring_options),
    ]
    return " ".join(sentences)


def subject_of(scope: Scope) -> Subject:
    task, dataset, version = scope.task, scope.dataset, scope.key.judgments
    digest = {"judgments_sha256": version.sha256} if isinstance(scope, OpenScope) else {}
    options = {"reading_options": "; ".join(version.scoring_options)} if version.scoring_options else {}
    name = task.name if task.name == dataset.name else f"{task.name}, {dataset.name}"
    return Subject(
        title=f"{name}{choice_words(scope)}",
        file_stem=f"{task.slug}-{dataset.slug}{choices_in_file_name(scope)}",
        identity={"task": task.slug, "dataset": dataset.slug} | digest,
        provenance={"judgments_version": version.version} | provenance_of(scope) | options,
        conventions=conventions_of(scope),
        relevance=scope.relevance,
        gain=scope.settings.conventions.gain,
    )
