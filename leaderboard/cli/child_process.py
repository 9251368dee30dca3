"""Runs a command for `rankboard serve`, as `python -m leaderboard.cli` would.

The worker's processes import their parent's main module again, unless it is named `__main__`. They need that import,
because `leaderboard.cli` is what keeps a user's metrics.py from hiding ours.
"""

from leaderboard.cli import main

if __name__ == "__main__":
    main(prog_name="rankboard")
