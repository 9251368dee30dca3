"""Options that several commands share, and `-` for standard input."""

import contextlib
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

BY_NEEDS_QUERIES = "--by names a column of a queries file. Give that file with --queries."
# A site has these as settings of the task or the dataset.
OFFLINE_ONLY = (
    "preset",
    "gain",
    "no_positive",
    "duplicates",
    "grades",
    "chunk_separator",
    "ignore_identical_ids",
    "exclude",
)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda decorated, option: option(decorated), reversed(options), command)


metrics = click.option(
    "-m", "--metric", "metrics", multiple=True, help="Such as ndcg@10, map or P_10; repeat for more."
)
threshold = click.option("-t", "--threshold", metavar="GRADE", help="The grade from which a document is relevant.")
columns = click.option(
    "--columns",
    multiple=True,
    metavar="ROLE=COLUMN,...",
    help="Which column, by name or number, is the query, doc, grade, score or rank, and which sheet or split is the "
    "part to read. Put judgments. or run. before a role to mean that file alone. It also takes the answers that a "
    "refusal offers.",
)
encoding = click.option("--encoding", metavar="NAME", help="The code page of any file that is not Unicode.")
reading = _together(
    columns,
    encoding,
    click.option("--grades", metavar="OLD=NEW,...", help="Give the judgments other grades. OLD may be a word."),
    click.option(
        "--chunk-separator", metavar="TEXT", help="Score documents by their best chunk: cut each id at its last TEXT."
    ),
    click.option("--ignore-identical-ids", is_flag=True, help="Leave out a result that has its query's id."),
    click.option("--exclude", metavar="FILE", help="Pairs that leave the run, such as items seen in training."),
)
_duplicates = functools.partial(
    click.option,
    "--duplicates",
    type=click.Choice(["ask", "resolve", "highest", "raise"]),
    default="ask",
    show_default=True,
)
duplicates = _duplicates(
    help="Where a pair has several grades: stop, keep the first, or keep the highest. raise refuses every repeat."
)
run_duplicates = _duplicates(
    help="raise refuses a run that repeats a document for a query. With the others, its best place counts."
)


def duplicates_in_upload(command: Command) -> Command:
    """A site keeps the answer with the file, among its choices of columns."""

    @click.option("--duplicates", type=click.Choice(["resolve", "highest"]), help="Which of a pair's grades counts.")
    @functools.wraps(command)
    def run(*, duplicates: str | None, columns: tuple[str, ...], **given: Any) -> Any:
        return command(columns=(*columns, f"duplicates={duplicates}") if duplicates else columns, **given)

    return run


conventions = _together(
    click.option("--preset", default="default", metavar="NAME", help="default, trec_eval or workrb."),
    click.option("--gain", metavar="NAME", help="nDCG's gain, in place of the preset's: exponential or linear."),
    click.option("--no-positive", metavar="NAME", help="For a query with no relevant document: zero or skip."),
    duplicates,
)
segments = _together(
    click.option("--queries", metavar="FILE", help="A queries file whose further columns give segments and weights."),
    click.option("--by", multiple=True, metavar="COLUMN", help="Also each segment of this column; repeat for more."),
)
server = _together(
    click.option("--url", help="The site.  [default: RANKBOARD_URL]"),
    click.option("--token", help="An API token. RANKBOARD_TOKEN keeps it out of the process list."),
)


def _json_object(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(fields := json.loads(text or "{}"), dict):
            return fields
    raise click.BadParameter('write it as a JSON object, such as {"reasoning_effort": "low"}')


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
grading = _together(
    click.option("--documents", metavar="FILE", help="Document texts, for those that the runs lack."),
    click.option("--label", "labels", multiple=True, metavar="GRADE=NAME", help="A grade's meaning; repeat for more."),
    click.option("--guidelines", type=_FILE, help="A text to put into the prompt."),
    click.option("--prompt", type=_FILE, help="A prompt to use in place of Rankboard's."),
    click.option("--concurrency", type=click.IntRange(1, 64), default=4, show_default=True, help="Requests at once."),
    click.option(
        "--max-characters",
        type=click.IntRange(1),
        envvar="RANKBOARD_JUDGE_MAX_CHARACTERS",
        metavar="N",
        help="Send no more of a document than this.  [default: 20000]",
    ),
    click.option(
        "--extra",
        envvar="RANKBOARD_JUDGE_EXTRA",
        callback=_json_object,
        metavar="JSON",
        help="Further fields of each request to the model. A null removes one.",
    ),
)


def output_in(*more: str) -> Callable[[Command], Command]:
    formats = click.Choice(["table", "json", "csv", *more])
    return click.option("--format", "output_format", type=formats, default="table", show_default=True)


output = output_in()
use_anyway = click.option("--use-anyway", is_flag=True, help="Take the judgments even if they may be the wrong file.")


NAME = "stdin"


def saved_if_dash(path: str) -> str:
    """For `-`, a copy of standard input that lasts as long as the command, since a run is read more than once."""
    if path != "-":
        return path
    import shutil
    import tempfile

    context = click.get_current_context().find_root()
    if context.meta.get(__name__):
        raise click.UsageError("Only one file can come from standard input (-).")
    context.meta[__name__] = True
    copy = Path(context.with_resource(tempfile.TemporaryDirectory(prefix="rankboard-"))) / NAME
    with copy.open("wb") as stream:
        shutil.copyfileobj(sys.stdin.buffer, stream)
    return str(copy)


def dash_for_run(context: click.Context, argument: click.Parameter, value: Any) -> Any:
    """A callback for an argument that takes one path or many, as text or as `Path`."""
    if isinstance(value, tuple):
        return tuple(dash_for_run(context, argument, one) for one in value)
    return value if context.resilient_parsing else type(value)(saved_if_dash(str(value)))
