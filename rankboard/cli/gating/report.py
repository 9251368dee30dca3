"""A gate's decision as Markdown and as JSON."""

import json
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rankboard.cli.gating.decision import Bound, Check, Decision, GateResult
from rankboard.escaping import markdown_text
from rankboard.metrics.analysis.verdict import BY_MODEL, VerdictKind
from rankboard.metrics.measures.names import parse_metric
from rankboard.metrics.model.conventions import parse_threshold
from rankboard.metrics.model.notes import excerpt
from rankboard.metrics.model.segments import SMALL_SEGMENT
from rankboard.metrics.readers.run_extras import FIGURE_LABELS, USAGE_LABELS
from rankboard.params import Flat
from rankboard.tables.printed import PrintedCell, PrintedColumn, markdown_table
from rankboard.tables.table import Style, show

LISTED_QUERIES = 5


_HEADINGS = {Decision.PASSED: "Passed", Decision.REGRESSION: "Regression", Decision.CANNOT_TELL: "Cannot tell"}


def as_json(result: GateResult, threshold: str | None, pairs_file: Path | None) -> str:
    pair = result.pair
    names = ("baseline", "run")
    report = {
        "decision": result.decision.value,
        "passed": result.decision is Decision.PASSED,
        **dict(zip(names, pair.names, strict=True)),
        **result.rule._asdict(),
        "threshold": parse_threshold(threshold) if threshold else None,
        "verdict": pair.verdict,
        "rows": [
            _figures(result, check)
            | {"passed": not (check.failure or check.doubt), "failure": check.failure or None}
            | {"best_case": check.doubt and check.doubt._asdict()}
            for check in result.checks
        ],
        "params": [
            {"condition": str(bound.condition), "value": bound.value, "passed": bound.passed}
            | ({"baseline": bound.baseline} if bound.condition.is_relative else {})
            for bound in result.bounds
        ],
        "usage": {side: _usage(own) for side, own in zip(names, pair.params, strict=True)},
        "judged@10": dict(zip(names, pair.judged_shares, strict=True)) if pair.judged_shares else None,
        "pairs_file": str(pairs_file) if pairs_file else None,
        "warnings": result.unjudged + _other_warnings(result),
        "url": pair.url or None,
    }
    return json.dumps(report, indent=1)


def as_markdown(result: GateResult, threshold: str | None, pairs_file: Path | None) -> str:
    pair, failed = result.pair, [check for check in result.checks if check.failure and not check.doubt]
    baseline, run = map(markdown_text, pair.names)
    heading = f"### {_HEADINGS[result.decision]}: {run} against {baseline}"
    if pair.verdict:
        heading += BY_MODEL[pair.verdict["model_labelled"]]
    is_undecided = result.decision is Decision.CANNOT_TELL
    if result.unjudged and not is_undecided:
        heading += ", with many results unjudged"
    segments = dict.fromkeys(markdown_text(check.segment.label) for check in failed if check.segment)
    relevance = f" A document is relevant from grade {markdown_text(threshold)}." if threshold else ""
    paragraphs = [
        heading,
        *(_why_undecided(result, pairs_file) if is_undecided else []),
        *(f"**Check:** {markdown_text(warning)}" for warning in result.unjudged if not is_undecided),
        f"It regresses on **{'**, **'.join(segments)}**." if segments else "",
        *_past_the_margin(result, failed),
        *map(_bound, result.bounds),
        markdown_text(pair.verdict["text"]) if pair.verdict and not is_undecided else "",
        *([_table(result), _rule(result) + relevance] if result.checks else []),
        _usage_table(result),
        *(f"**Check:** {markdown_text(warning)}" for warning in _other_warnings(result)),
        _largest_drops(result, failed[0]) if failed else "",
        f"[Compare them query by query]({pair.url})" if pair.url else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _past_the_margin(result: GateResult, failed: list[Check]) -> list[str]:
    """Says first why a run fails, where the verdict that follows would seem to say that it does not."""
    if not result.pair.verdict or result.pair.verdict["kind"] != VerdictKind.TOO_CLOSE:
        return []
    return [
        f"{markdown_text(check.row.metric)} is worse by {abs(_figures(result, check)['difference']):.4f}, which is "
        f"more than the margin of {result.rule.margin:g}."
        for check in failed
        if not check.segment and result.rule.is_past_margin(check.row)
    ]


def _why_undecided(result: GateResult, pairs_file: Path | None) -> list[str]:
    why = "No query has been judged yet."
    for check in result.checks:
        if check.doubt:
            loser, winner = result.pair.names[::-1] if check.failure else result.pair.names
            where = f"In {check.segment.label}: " if check.segment else ""
            why = f"{where}{check.doubt.words(loser, winner)} Judging them could reverse the decision."
            break
    how = "upload that file to fill the dataset's gaps" if result.pair.is_on_a_site else "give that file with --fill"
    what_to_do = f"The pairs that would settle it are in {pairs_file}. Fill in their grades and {how}, "
    return [markdown_text(why), markdown_text(what_to_do + "or have a model grade them with --judge-url and --model.")]


def _usage(params: Mapping[str, Flat]) -> dict[str, Flat]:
    names = (f"{kind}.{figure}" for kind, figure in product(USAGE_LABELS, FIGURE_LABELS))
    return {name: params[name] for name in names if isinstance(params.get(name), int | float)}


def _usage_table(result: GateResult) -> str:
    sides = list(map(_usage, result.pair.params))
    if not (names := list(sides[1] | sides[0])):
        return ""
    labels = [
        f"{USAGE_LABELS[kind]}: {FIGURE_LABELS[figure].lower()}" for kind, figure in (n.split(".") for n in names)
    ]
    columns = [PrintedColumn("Over the queries", list(map(PrintedCell, labels)), is_text=True)]
    for heading, own in zip(("Baseline", "Run"), sides, strict=True):
        cells = [show(own.get(name), Style.AMOUNT if name.startswith("cost") else Style.ONE_DECIMAL) for name in names]
        columns.append(PrintedColumn(heading, [PrintedCell(cell or "-") for cell in cells]))
    return "".join(markdown_table(columns)).rstrip()


def _other_warnings(result: GateResult) -> list[str]:
    return [text for text in (*result.pair.warnings, *result.pair.breakdown.notes) if text not in result.unjudged]


def _figures(result: GateResult, check: Check, *, for_table: bool = False) -> dict[str, Any]:
    (_, baseline), (_, run) = result.pair.scores[check.row.metric]
    return result.pair.breakdown.compared(check.row, baseline, run, check.segment, for_table=for_table)


def _bound(bound: Bound) -> str:
    def shown(value: Flat) -> str:
        return "no such parameter" if value is None else markdown_text(excerpt(str(value)))

    against = f", and the baseline {shown(bound.baseline)}" if bound.condition.is_relative else ""
    outcome = "holds" if bound.passed else "**fails**"
    return f"{markdown_text(str(bound.condition))} {outcome}: the run has {shown(bound.value)}{against}."


def _cells(result: GateResult, check: Check) -> dict[str, str]:
    figures, row, breakdown = _figures(result, check, for_table=True), check.row, result.pair.breakdown

    def shown(name: str, form: str = ".4f") -> str:
        return "-" if figures[name] is None else format(figures[name], form)

    cells = {"Metric": row.metric}
    if breakdown.segments:
        cells |= {"Segment": figures["segment"], "Queries": shown("queries", ",")}
    cells |= {"Baseline": shown("baseline"), "Run": shown("value"), "Difference": shown("difference", "+z.4f")}
    if breakdown.weights is not None:
        cells["Weighted"] = f"{shown('weighted_baseline')} to {shown('weighted_value')}"
    cells |= {"95% interval": "-" if row.p is None else f"{row.low:+z.4f} to {row.high:+z.4f}", "p": shown("p", ".3g")}
    if breakdown.segments:
        cells["Corrected p"] = shown("p_holm", ".3g")
    cells["Wins, ties, losses"] = f"{row.wins}, {row.ties}, {row.losses}"
    return cells


def _table(result: GateResult) -> str:
    rows = [_cells(result, check) for check in result.checks]
    columns = [
        PrintedColumn(name, [PrintedCell(row[name]) for row in rows], is_text=name in ("Metric", "Segment"))
        for name in rows[0]
    ]
    results = PrintedColumn("Result", [_result(result, check) for check in result.checks], is_text=True)
    return "".join(markdown_table([*columns, results])).rstrip()


def _result(result: GateResult, check: Check) -> PrintedCell:
    if check.doubt:
        return PrintedCell("cannot tell", bold=True)
    if check.failure:
        return PrintedCell(check.failure, bold=True)
    is_past_margin = result.rule.is_past_margin(check.row)
    return PrintedCell("passes: past the margin, but not significant" if is_past_margin else "passes")


def _rule(result: GateResult) -> str:
    rule, breakdown, metrics = result.rule, result.pair.breakdown, len(result.pair.scores)
    segments = len(breakdown.segments)
    counts = [f"{count} {what}" for count, what in ((metrics, "metrics"), (segments, "segments")) if count > 1]
    test = f"paired t-test at {rule.alpha:g}" + (f", Holm-corrected for {' and '.join(counts)}" if counts else "")
    joint = " that is also" if rule.significant else ", or one that is"
    significance = f"{joint} significant ({test})" if rule.alpha > 0 else ""
    is_alike = rule.significant or rule.strict_segments or not rule.alpha
    where = ", over all queries or in a segment," if segments and is_alike else ""
    sentences = [f"A metric fails{where} on a drop of more than {rule.margin:g}{significance}."]
    if segments and not is_alike:
        sentences.append("In a segment, only a significant drop fails.")
    if any(one.is_small for one in breakdown.segments):
        sentences.append(f"A small segment has under {SMALL_SEGMENT} queries.")
    if breakdown.weights is not None:
        sentences.append("The weighted means do not decide.")
    return " ".join(sentences)


def _largest_drops(result: GateResult, check: Check) -> str:
    pair, metric, segment = result.pair, check.row.metric, check.segment
    (_, before), (_, after) = pair.scores[metric]
    gains = parse_metric(metric).scale.sign * (after - before)
    among = segment.queries if segment else np.arange(len(gains))
    worst = [at for at in among[np.argsort(gains[among], kind="stable")[:LISTED_QUERIES]] if gains[at] < 0]
    items = (f"- {markdown_text(pair.queries[at])}: {before[at]:.4f} to {after[at]:.4f}" for at in worst)
    where = f" of {markdown_text(segment.label)}" if segment else ""
    return "\n".join([f"The queries{where} whose {metric} dropped most:", "", *items])
