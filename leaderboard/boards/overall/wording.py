"""What an overall board says about itself: its method, what it leaves out, and the subject of its exports."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from leaderboard.boards.overall.board import Measure, Overall, by_task_of
from leaderboard.boards.overall.parts import Part
from leaderboard.boards.scores.wording import choice_words, choices_in_file_name, provenance_of, scoring_rules
from leaderboard.common.wording import listing
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.conventions import show_grade
from rankboard.tables.exports import Subject


def _alike(named_texts: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Maps each text to a list of the names that have it, so that 200 tasks do not take 200 sentences."""
    names = defaultdict[str, list[str]](list)
    for name, text in named_texts:
        names[text].append(name)
    return {text: listing(own) for text, own in names.items()}


def usual_part(parts: Sequence[Part]) -> Part:
    """Picks the part of one task that speaks for the others. They share all settings but a threshold of their own."""
    return min(parts, key=lambda part: (not part.counts, part.has_own_threshold, not part.scope))


def relevance(parts: Sequence[Part]) -> str:
    """Gives the words that follow "relevant", for the parts of one task."""
    usual, is_graded = usual_part(parts), any(not part.scope or part.scope.levels.graded for part in parts)
    words = usual.dataset.task.threshold_words(usual.threshold) if is_graded else "if listed"
    others = [part for part in parts if part.has_own_threshold and part.threshold != usual.threshold]
    own = [f"on {part.dataset.name} from grade {show_grade(part.threshold)}" for part in others]
    return f"{words}, but {listing(own)}" if own else words


def measure_words(parts: Sequence[Part], measure: Measure) -> str:
    """Says what the parts of one task are scored by."""
    usual = usual_part(parts)
    metric = measure or usual.settings.primary
    label = f"{metric.label}, relevant {relevance(parts)}" if metric.follows_threshold else metric.label
    return label + (usual.scope.judged_only_words(metric) if usual.scope else "")


def title(board: Overall, measure: Measure) -> str:
    if board.is_benchmark:
        return f"{board.group}, averaged over tasks" if board.group else "averaged over tasks"
    return f"{board.group or 'Overall'}, by {measure_words(board.parts, measure)}"


def method(board: Overall, measure: Measure) -> str:
    if not board.is_benchmark:
        metric, names = measure or board.metrics[0], listing(part.dataset.name for part in board.counted)
        text = f"The mean is the macro average of {metric.label} over {names}: each weighs the same, whatever its size."
        if metric.follows_threshold and any(part.has_own_threshold for part in board.parts):
            return f"{text} A document is relevant {relevance(board.parts)}."
        return text
    datasets = f"in the group {board.group}" if board.group else "that count"
    mean = "the mean is the average of the tasks, so each task weighs the same"
    if groups := _alike((unit.name, unit.group) for unit in board.units if unit.group):
        members = "; ".join(f"{name} has {tasks}" for name, tasks in groups.items())
        others = " and of the other tasks" if not all(unit.group for unit in board.units) else ""
        mean = f"tasks are then averaged within their groups ({members}). The mean is the average of the groups{others}"
    measures = _alike((unit.name, measure_words(unit.parts, measure)) for unit in board.units)
    each = "; ".join(f"{tasks} by {words}" for words, tasks in measures.items())
    scored = f"The tasks are scored as follows: {each}." if len(measures) > 1 else f"All are scored by {min(measures)}."
    return f"A task's score is the macro average over its datasets {datasets}, and {mean}. {scored}"


def why_no_mean(board: Overall, measure: Measure) -> list[str]:
    """Says why no system can have a mean. Empty if some can."""
    metrics: list[tuple[Part, Metric]] = [(part, measure or part.settings.primary) for part in board.counted]
    lacking = _alike((board.name_of(part), metric.label) for part, metric in metrics if not part.has_relevant(metric))
    is_missing = board.scores(measure).is_missing
    empty = [board.name_of(part) for part in board.counted if is_missing[board.positions[part]].all()]
    if empty and board.systems:
        return [f"No system has a rank yet, since there are no scores on {listing(empty)}."]
    return [
        f"No document of {names} reaches the threshold, so {label} has no mean. Choose a lower threshold, or give "
        "that dataset one of its own."
        for label, names in lacking.items()
    ]


def left_out(whole: Overall) -> list[str]:
    """Names the tasks and datasets that are not on the board."""
    with_scores = {part.dataset.task for part in whole.counted}
    reasons = {
        "no dataset counts there yet": [t.name for t in whole.tasks if whole.is_benchmark and t not in with_scores],
        "its primary metric does not run from 0 up to a best of 1": [t.name for t in by_task_of(whole.on_other_scale)],
        "all the scores there are reported": list(map(whole.name_of, whole.only_reported)),
    }
    return [f"Left out, since {reason}: {listing(names)}." for reason, names in reasons.items() if names]


def about_unused_reports(board: Overall, measure: Measure) -> list[str]:
    """Says which reported scores do not hold under the reader's choices or the task's conventions."""
    reasons = _alike(
        (board.name_of(part), reason)
        for part in board.parts
        for reason in part.why_not_reported(measure or part.settings.primary)
    )
    return [f"{reason} That concerns {names}." for reason, names in reasons.items()]


def subject(board: Overall) -> Subject:
    if not board.is_benchmark:
        return _subject_of_task(board.parts)
    of_tasks = {task: _subject_of_task(parts) for task, parts in by_task_of(board.parts).items()}
    measures = (f"{u.slug}: {measure_words(u.parts, None)}, {u.parts[0].settings.preset}" for u in board.units)
    options = [f"{t.slug}: {text}" for t, one in of_tasks.items() if (text := one.provenance.get("reading_options"))]
    conventions = _alike((task.name, one.conventions) for task, one in of_tasks.items())
    gains = {one.gain for one in of_tasks.values()}
    return Subject(
        title=board.about.name,
        file_stem=board.about.slug,
        identity={"benchmark": board.about.slug},
        provenance={"tasks": "; ".join(measures)} | ({"reading_options": " ".join(options)} if options else {}),
        conventions=" ".join(f"{tasks}: {text}" for text, tasks in conventions.items()),
        gain=gains.pop() if len(gains) == 1 else "",
    )


def _subject_of_task(parts: Sequence[Part]) -> Subject:
    usual, scopes = usual_part(parts), [part.scope for part in parts if part.scope]
    task, settings, gain = usual.dataset.task, usual.settings, usual.settings.conventions.gain
    identity = {"task": task.slug, "counted": [part.dataset.slug for part in parts if part.counts]}
    if not scopes:
        conventions = f"The {settings.preset} preset. {settings.conventions.describe()}"
        return Subject(task.name, task.slug, identity, settings.provenance, conventions, relevance(parts), gain)
    scope = usual.scope or scopes[0]
    listed = ", ".join(f"{one.dataset.slug} {one.key.judgments.version}" for one in scopes)
    options = " ".join(
        f"On {one.dataset.slug}, {'; '.join(clauses)}."
        for one in scopes
        if (clauses := one.key.judgments.scoring_options)
    )
    provenance: dict[str, Any] = {"judgments_versions": listed} | provenance_of(scope)
    if len({one.key.judgments.model_labelled for one in scopes}) > 1:
        provenance["model_labelled"] = "some"
    judge = f"Judge: {scope.judge_name}. " if any(len(one.judges) > 1 for one in scopes) else ""
    rules = f"{scoring_rules(scope)} {options}".strip()
    return Subject(
        title=task.name + choice_words(scope),
        file_stem=task.slug + choices_in_file_name(scope),
        identity=identity,
        provenance=provenance | ({"reading_options": options} if options else {}),
        conventions=f"{judge}Judgments versions: {listed}. The {settings.preset} preset. {rules}",
        relevance=relevance(parts),
        gain=gain,
    )
