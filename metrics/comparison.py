"""`compare`: several runs' means, intervals and tests as one result."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rankboard._escaping import markdown_text, terminal_text
from rankboard._latex import Cell, Column, latex_table

from .analysis.ordering import places
from .evaluation import Evaluator
from .measures.names import DEFAULT_METRICS, parse_metric
from .model.conventions import ANY_GRADE, check_choice, choose_conventions, show_threshold
from .model.notes import InputError, refusal, warn

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_TEST = ("difference", "difference_low", "difference_high", "p", "p_holm", "wins", "ties", "losses")


@dataclass(frozen=True, repr=False)
class Comparison:
    """`rows` has a dict for each run and metric: `run`, `metric`, `mean`, and its 95% interval in `low` and `high`.

    Against the baseline it has `difference`, `difference_low`, `difference_high`, `p`, `p_holm`, `wins`, `ties` and
    `losses`. A figure is None for the baseline itself, and where there are too few queries.
    """

    rows: list[dict[str, Any]]
    baseline: str
    notes: list[str]
    _conventions: str = field(default="", compare=False)

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """`means[run][metric]`."""
        found: dict[str, dict[str, float]] = {}
        for row in self.rows:
            found.setdefault(row["run"], {})[row["metric"]] = row["mean"]
        return found

    def to_frame(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.rows, infer_schema_length=None)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows)

    def to_markdown(self, digits: int = 4) -> str:
        head, *body = self._table(markdown_text, "**{}**".format, r"\*", digits)
        lines = [head, ["---", *["--:"] * (len(head) - 1)], *body]
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return text + "".join(f"\n{markdown_text(part)}\n" for part in (self._caption, *self.notes))

    def to_latex(self, digits: int = 4) -> str:
        """A table that fits an `article` page. Its first line names the packages that it needs."""
        columns = [Column("Run", list(map(Cell, self.means)), is_text=True, names_rows=True)]
        columns += [Column(label, [cell for cell, _ in cells]) for label, cells in self._columns(digits)]
        return "".join(latex_table(columns, "The mean scores of each run.", [self._caption, *self.notes]))

    def _repr_html_(self) -> str:
        head, *body = self._table(html.escape, "<b>{}</b>".format, "*", 4, intervals=True)
        lines = ["".join(f"<th>{cell}</th>" for cell in head)]
        lines += [f"<th>{name}</th>" + "".join(f"<td>{cell}</td>" for cell in cells) for name, *cells in body]
        paragraphs = (f"<p>{html.escape(text)}</p>" for text in (self._caption_with_intervals, *self.notes))
        return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{''.join(paragraphs)}"

    def __repr__(self) -> str:
        rows = self._table(terminal_text, str, "*", 4, intervals=True)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([*lines, "", *map(terminal_text, (self._caption_with_intervals, *self.notes))])

    @property
    def _caption(self) -> str:
        test = f"* marks a significant difference from {self.baseline} "
        test += "(paired t-test at 0.05, Holm-corrected in each column). "
        return test * any(row["p"] is not None for row in self.rows) + self._conventions

    @property
    def _caption_with_intervals(self) -> str:
        return f"Means, with their 95% intervals. {self._caption}"

    def _columns(self, digits: int) -> Iterator[tuple[str, list[tuple[Cell, str]]]]:
        """Each metric's label, and each run's cell and interval."""
        for metric in map(parse_metric, dict.fromkeys(row["metric"] for row in self.rows)):
            rows, cells = [row for row in self.rows if row["metric"] == metric.name], []
            ranks = places(metric.scale.sign * np.array([row["mean"] for row in rows]))
            for row, rank in zip(rows, ranks, strict=True):
                mark = "*" * (row["p_holm"] is not None and row["p_holm"] < 0.05)
                interval = "" if row["low"] is None else f" ({row['low']:.{digits}f} to {row['high']:.{digits}f})"
                cells.append((Cell(f"{row['mean']:.{digits}f}", rank == 1 < ranks.max(), mark=mark), interval))
            yield metric.label, cells

    def _table(
        self, text: Callable[[str], str], bold: Callable[[str], str], star: str, digits: int, *, intervals: bool = False
    ) -> list[list[str]]:
        lines = [["Run"], *([text(run)] for run in self.means)]
        for label, cells in self._columns(digits):
            lines[0].append(text(label))
            for line, (cell, interval) in zip(lines[1:], cells, strict=True):
                line.append(
                    (bold(cell.text) if cell.bold else cell.text) + star * bool(cell.mark) + interval * intervals
                )
        return lines


def compare(
    judgments: Any,
    runs: Mapping[str, Any],
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    *,
    baseline: str | None = None,
    **options: Any,
) -> Comparison:
    """Score named runs, and test each against the baseline, which is the first unless it is named.

    The tests are paired t-tests, Holm-corrected for the number of runs. `options` are those of `evaluate`.
    """
    if not isinstance(runs, Mapping) or not runs:
        raise refusal("runs_need_names")
    named = {str(name): run for name, run in runs.items()}
    baseline = check_choice("baseline", next(iter(named)) if baseline is None else str(baseline), tuple(named))
    evaluator, notes = Evaluator(judgments, metrics, **options), dict[str, list[str]]()
    scores: dict[str, dict[str, Any]] = {}
    for name, run in named.items():
        try:
            found = evaluator._evaluate_quietly(run)
        except InputError as error:
            raise InputError(fault.about(name) for fault in error.faults) from None
        warn(f"{name}: {text}" for text in found.warnings)
        for metric, values in found.per_query.items():
            scores.setdefault(metric, {})[name] = np.fromiter(values.values(), np.float64)
        for text in found.notes:
            notes.setdefault(text, []).append(name)
    texts = [text if len(names) == len(named) else f"{', '.join(names)}: {text}" for text, names in notes.items()]
    return comparison_of(scores, baseline, texts, options)


def comparison_of(
    scores: Mapping[str, Mapping[str, Any]], baseline: str, notes: list[str], options: Mapping[str, Any]
) -> Comparison:
    """From `scores[metric][run]`, each an array over the queries, and the `options` that they were scored with."""
    rows = [row for metric, of_runs in scores.items() for row in _rows(metric, of_runs, baseline)]
    return Comparison(rows, baseline, notes, _conventions(scores, options))


def _rows(metric: str, scores: Mapping[str, Any], baseline: str) -> Iterator[dict[str, Any]]:
    from .analysis.differences import against_baseline  # These load SciPy.
    from .analysis.statistics import estimate, known

    scale, others = parse_metric(metric).scale, [pair for pair in scores.items() if pair[0] != baseline]
    tests = (
        {row.run: row for row in against_baseline(metric, [(baseline, scores[baseline]), *others])} if others else {}
    )
    found = estimate(np.array(list(scores.values())), scale)
    for at, (name, values) in enumerate(scores.items()):
        row = {"run": name, "metric": metric, "mean": scale.mean(values)}
        row |= {"low": known(found.low[at]), "high": known(found.high[at])}
        test = tests.get(name)
        yield row | {key: test and getattr(test, key.removeprefix("difference_")) for key in _TEST}


def _conventions(metrics: Iterable[str], options: Mapping[str, Any]) -> str:
    parsed = list(map(parse_metric, metrics))
    chosen = choose_conventions(options.get("preset", "default"), options.get("gain"), options.get("no_positive"))
    sentences = {
        f"The gain is {chosen.gain}.": any(metric.uses_gain for metric in parsed),
        "A query with no relevant document is left out of the mean.": chosen.no_positive == "skip",
        f"Relevant from {show_threshold(options.get('threshold', ANY_GRADE))}.": any(
            m.follows_threshold for m in parsed
        ),
    }
    return " ".join(text for text, applies in sentences.items() if applies)
