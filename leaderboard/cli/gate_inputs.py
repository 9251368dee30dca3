"""The two runs that a gate compares, from files or from a site."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import click

from leaderboard.cli.offline import score_files
from leaderboard.client import Client, Run
from metrics.measures.names import parse_metrics
from metrics.model.arrays import Floats
from metrics.model.conventions import check_choice, parse_threshold
from metrics.readers.detect import opened
from metrics.readers.io.containers import archived_runs, run_name
from rankboard._escaping import terminal_text

_NO_ARCHIVES = "A gate takes one baseline and one run, not an archive of several."


class Pair(NamedTuple):
    scores: dict[str, list[tuple[str, Floats]]]  # For each metric: the baseline's name and values, then the run's.
    queries: list[str]
    warnings: list[str]
    url: str = ""  # Of the page that compares them.


def from_files(inputs: Sequence[str], metrics: Sequence[str], threshold: str | None, **reading: Any) -> Pair:
    scored = score_files(inputs[0], inputs[1:], metrics or ["ndcg@10"], [threshold] if threshold else [], **reading)
    if len(scored.runs) != 2:
        raise click.ClickException(_NO_ARCHIVES)
    scores = {metric.name: scored.at_first_threshold(metric) for metric in scored.metrics}
    return Pair(scores, scored.judgments.query_ids.to_list(), scored.warnings)


def from_site(
    client: Client,
    board: str,
    inputs: Sequence[str],
    system: str | None,
    metrics: Sequence[str],
    threshold: str | None,
    reading: Mapping[str, Any],
) -> Pair:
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
                f"The new run would take the place of {baseline.system}, and a second try would pass. "
                f"Pin run {baseline.id}, name the baseline by that id, or give another --system."
            )
        run = client.submit(board, inputs[1], system=system, **reading).wait()
    elif (run := _find_run(client, board, inputs[1])).id == baseline.id:
        raise click.ClickException(f"The baseline and the run are both run {run.id}.")
    version = client.request("GET", f"/tasks/{board.replace('/', '/datasets/')}/leaderboard", params={"limit": 0})[
        "version"
    ]
    frames = [
        (f"{one.system} (run {one.id})", client.per_query(one.id, threshold=level, version=version))
        for one in (baseline, run)
    ]
    view = {"runs": f"{run.id},{baseline.id}", "metric": names[0]} | ({"threshold": threshold} if threshold else {})
    return Pair(
        {name: [(label, frame[name].cast(float).to_numpy()) for label, frame in frames] for name in names},
        frames[0][1]["query"].to_list(),
        [
            f"{one.system}: {text}"
            for one in (baseline, run)
            for text in client.request("GET", f"/runs/{one.id}").get("warnings", [])
        ],
        f"{client.url}/tasks/{board}/v{version}/compare/?{urlencode(view)}",
    )


def _find_run(client: Client, board: str, name: str) -> Run:
    if name.isdecimal():
        run = client.run(int(name))
        if run.dataset != board:
            raise click.ClickException(f"Run {name} is on {run.dataset}, not on {board}.")
        return run.wait()
    systems = client.board(board).select("system", "run").rows()
    ids = [run_id for system, run_id in systems if system == name]
    if not ids:
        known = terminal_text(", ".join(system for system, _ in systems[:20])) or "none"
        raise click.ClickException(f'There is no file "{name}", nor such a system on {board}, which has {known}.')
    if len(ids) > 1:
        raise click.ClickException(f'{len(ids)} systems on {board} are named "{name}". Give a run\'s id.')
    return client.run(ids[0])
