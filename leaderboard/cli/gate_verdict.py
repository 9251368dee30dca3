"""What a gate decides, and its summary in Markdown."""

from collections.abc import Sequence

import numpy as np

from leaderboard.cli.gate_inputs import Pair
from metrics.analysis.differences import Difference
from metrics.analysis.statistics import holm
from metrics.measures.names import parse_metric
from rankboard._escaping import markdown_text

LISTED_QUERIES = 5


def failures(rows: Sequence[Difference], margin: float, alpha: float) -> list[str]:
    """Why each metric fails, or "" if it passes. With Holm's correction, more metrics do not add false alarms."""
    adjusted = holm(np.array([1.0 if row.p is None else row.p for row in rows]))
    return [
        "worse by more than the margin"
        if row.lead < -margin - 1e-12
        else "significantly worse" * bool(row.lead < 0 and p < alpha)
        for row, p in zip(rows, adjusted, strict=True)
    ]


def summary(
    pair: Pair,
    rows: Sequence[Difference],
    reasons: Sequence[str],
    margin: float,
    alpha: float,
    threshold: str | None,
) -> str:
    baseline = pair.scores[rows[0].metric][0][0]
    lines = [
        f"### {'Regression' if any(reasons) else 'Passed'}: {markdown_text(rows[0].run)} against "
        f"{markdown_text(baseline)}",
        "",
        "| Metric | Baseline | Run | Difference | 95% interval | p | Wins, ties, losses | Result |",
        "|---|--:|--:|--:|--:|--:|--:|---|",
    ]
    for row, reason in zip(rows, reasons, strict=True):
        test = ["-", "-"] if row.p is None else [f"{row.low:+z.4f} to {row.high:+z.4f}", f"{row.p:.3g}"]
        cells = [row.metric, f"{row.baseline:.4f}", f"{row.value:.4f}", f"{row.difference:+z.4f}", *test]
        lines.append(
            f"| {' | '.join(cells)} | {row.wins}, {row.ties}, {row.losses} | {f'**{reason}**' if reason else 'passes'} "
            "|"
        )
    corrected = f", Holm-corrected for {len(rows)} metrics" * (len(rows) > 1)
    significance = f", or one that is significant (paired t-test at {alpha:g}{corrected})" * (alpha > 0)
    relevance = f" A document is relevant from grade {markdown_text(threshold)}." if threshold else ""
    paragraphs = [
        "\n".join(lines),
        f"A metric fails on a drop of more than {margin:g}{significance}.{relevance}",
        *(f"**Check:** {markdown_text(warning)}" for warning in pair.warnings),
        *[_largest_drops(pair, row.metric) for row, reason in zip(rows, reasons, strict=True) if reason][:1],
        *([f"[Compare them query by query]({pair.url})"] if pair.url else []),
    ]
    return "\n\n".join(paragraphs)


def _largest_drops(pair: Pair, metric: str) -> str:
    (_, before), (_, after) = pair.scores[metric]
    gains = parse_metric(metric).scale.sign * (after - before)
    worst = [at for at in np.argsort(gains, kind="stable")[:LISTED_QUERIES] if gains[at] < 0]
    items = (f"- {markdown_text(pair.queries[at])}: {before[at]:.4f} to {after[at]:.4f}" for at in worst)
    return "\n".join([f"The queries whose {metric} dropped most:", "", *items])
