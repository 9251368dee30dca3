"""The `rankboard` command. Each subcommand imports what it needs only when it runs, so that it starts quickly."""

import click

from leaderboard.cli.agree import agree
from leaderboard.cli.evaluate import compare, evaluate
from leaderboard.cli.fuse import fuse
from leaderboard.cli.gate import gate
from leaderboard.cli.judge import judge
from leaderboard.cli.remote import board, create_task, submit, upload_dataset
from leaderboard.cli.remote_judgments import judge_next, upload_judge, upload_judgments
from leaderboard.cli.site import adduser, backup, check, manage, restore, serve, token, worker
from leaderboard.cli.trec_eval import trec_eval
from leaderboard.cli.view import view
from rankboard._metrics import install_alias

# Gunicorn and Celery put the working folder first on `sys.path`, where a user's metrics.py would hide ours.
install_alias()


@click.group(
    commands=[
        view,
        serve,
        worker,
        evaluate,
        compare,
        gate,
        fuse,
        trec_eval,
        agree,
        judge,
        submit,
        board,
        create_task,
        upload_dataset,
        upload_judgments,
        upload_judge,
        judge_next,
        adduser,
        token,
        backup,
        restore,
        check,
        manage,
    ]
)
@click.version_option(package_name="rankboard", prog_name="rankboard")
def main() -> None:
    """A leaderboard and evaluator for ranking systems, with graded relevance."""
