"""`rankboard gate`: stops a regression in CI."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from leaderboard.cli import options, wrappers
from leaderboard.escaping import markdown_text

if TYPE_CHECKING:
    from leaderboard.cli.differences import Difference
    from leaderboard.client import Client, Run

REGRESSION = 3  # 1 is an error, and 2 a wrong use of the command.
_NO_ARCHIVES = "A gate takes one baseline and one run, not an archive of several."
_OFFLINE_ONLY = ("preset", "gain", "no_positive", "duplicates")


@click.command()
@click.argument("inputs", metavar="[JUDGMENTS] BASELINE RUN", nargs=-1, required=True)
@click.option("--board", metavar="TASK/DATASET", help="Use a site's scores, and give no JUDGMENTS.")
@click.option("--system", help="With --board, the name under which a RUN file is submitted.")
@options.metrics
@options.threshold
@click.option("--margin", default=0.01, show_default=True, type=click.FloatRange(0), help="The largest drop allowed.")
@click.option(
    "--alpha",
    default=0.05,
    show_default=True,
    type=click.FloatRange(0, 1),
    help="The level at which any significant drop fails too; 0 turns that off.",
)
@options.conventions
@options.columns
@options.server
@wrappers.refusing
def gate(
    inputs: tuple[str, ...],
    board: str | None,
    system: str | None,
    metrics: tuple[str, ...],
    threshold: str | None,
    margin: float,
    alpha: float,
    url: str | None,
    token: str | None,
    **reading: Any,
) -> None:
    """Fail when RUN is worse than BASELINE, and print a Markdown summary.

    With --board, each is a run's id or a system's name, and RUN may be a file, which is submitted. The default metric
    is the task's primary one, or offline ndcg@10. Exits with 0 for a pass, 3 for a regression, and 1 or 2 for an error.
    """
    from leaderboard.cli.differences import against_baseline
    from leaderboard.cli.offline import score_files

    if len(inputs) != (2 if board else 3):
        raise click.UsageError("Give JUDGMENTS BASELINE RUN, or --board TASK/DATASET BASELINE RUN.")
    if margin != margin or alpha != alpha:
        raise click.UsageError("The margin and alpha must be numbers.")
    if board:
        from leaderboard.client import Client

        if any(
            click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT for name in _OFFLINE_ONLY
        ):
            raise click.UsageError("With --board, the task's own conventions apply.")
        scores = _from_site(
            Client(url, token), board.strip("/"), inputs, system, metrics, threshold, reading["columns"]
        )
    else:
        scored = score_files(inputs[0], inputs[1:], metrics or ["ndcg@10"], [threshold] if threshold else [], **reading)
        scores = {metric.name: scored.at_first_threshold(metric) for metric in scored.metrics}
    pair = next(iter(scores.values()))
    if len(pair) != 2:
        raise click.ClickException(_NO_ARCHIVES)
    rows = [against_baseline(metric, runs)[0] for metric, runs in scores.items()]
    if not any(row.wins + row.ties + row.losses and (row.value or row.baseline) for row in rows):
        raise click.ClickException(
            "Both runs score 0 on every query, so the gate could never fail. Check the files and the threshold."
        )
    reasons = _reasons(rows, margin, alpha)
    click.echo(_summary(pair[0][0], rows, reasons, margin, alpha, threshold))
    sys.exit(REGRESSION if any(reasons) else 0)


def _reasons(rows: Sequence["Difference"], margin: float, alpha: float) -> list[str]:
    """Why each metric fails, or nothing. Holm's correction keeps more metrics from meaning more false alarms."""
    import numpy as np

    from metrics.statistics import holm

    adjusted = holm(np.array([1.0 if row.p is None else row.p for row in rows]))
    return [
        "worse by more than the margin"
        if row.difference < -margin - 1e-12
        else "significantly worse" * bool(row.difference < 0 and p < alpha)
        for row, p in zip(rows, adjusted, strict=True)
    ]


def _summary(
    baseline: str,
    rows: Sequence["Difference"],
    reasons: Sequence[str],
    margin: float,
    alpha: float,
    threshold: str | None,
) -> str:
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
    return "\n".join([*lines, "", f"A metric fails on a drop of more than {margin:g}{significance}.{relevance}"])


def _from_site(
    client: "Client",
    board: str,
    inputs: Sequence[str],
    system: str | None,
    metrics: Sequence[str],
    threshold: str | None,
    columns: Sequence[str],
) -> dict[str, list[tuple[str, Any]]]:
    from leaderboard.cli.offline import chosen_columns
    from metrics.conventions import check_choice, parse_threshold
    from metrics.names import parse_metrics
    from metrics.readers.containers import archived_runs, run_name
    from metrics.readers.detect import opened

    level = parse_threshold(threshold) if threshold else None
    baseline = _find_run(client, board, inputs[0])  # First, in case the new run takes its place on the board.
    names = [
        check_choice("metric for this task:", m.name, tuple(baseline.scores))
        for m in parse_metrics(metrics or [*baseline.scores][:1])
    ]
    if Path(inputs[1]).is_file():
        if archived_runs(opened(inputs[1])):
            raise click.ClickException(_NO_ARCHIVES)
        replaces = inputs[0] == baseline.system == (system or run_name(Path(inputs[1]).name))
        if replaces and not client.request("GET", f"/runs/{baseline.id}")["pinned"]:
            raise click.ClickException(
                f"The new run would become the baseline {baseline.system}, and a second try would pass. "
                f"Pin run {baseline.id}, name the baseline by that id, or give another --system."
            )
        run = client.submit(board, inputs[1], system=system, columns=chosen_columns(columns)).wait()
    elif (run := _find_run(client, board, inputs[1])).id == baseline.id:
        raise click.ClickException(f"The baseline and the run are both run {run.id}.")
    version = client.request("GET", f"/tasks/{board.replace('/', '/datasets/')}/leaderboard", params={"limit": 0})[
        "version"
    ]
    frames = [
        (f"{one.system} (run {one.id})", client.per_query(one.id, threshold=level, version=version))
        for one in (baseline, run)
    ]
    return {name: [(label, frame[name].cast(float).to_numpy()) for label, frame in frames] for name in names}


def _find_run(client: "Client", board: str, name: str) -> "Run":
    if name.isdecimal():
        run = client.run(int(name))
        if run.dataset != board:
            raise click.ClickException(f"Run {name} is on {run.dataset}, not on {board}.")
        return run.wait()
    ids = [row["run"] for row in client.board(board).iter_rows(named=True) if row["system"] == name]
    if len(ids) != 1:
        raise click.ClickException(
            f'{len(ids)} systems on {board} are named "{name}". Give a run\'s id, or a file that exists.'
        )
    return client.run(ids[0])
