"""The `rankboard` command. Each subcommand imports what it needs when it runs, so that none pays for another."""

import click

from leaderboard.cli.evaluate import evaluate
from leaderboard.cli.site import adduser, backup, manage, restore, serve, token, worker


@click.group(commands=[serve, worker, evaluate, adduser, token, backup, restore, manage])
@click.version_option(package_name="rankboard", prog_name="rankboard")
def main() -> None:
    """A leaderboard and evaluator for ranking systems, with graded relevance."""
