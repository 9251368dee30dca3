"""Does the queued work in this process, for a command that fills a site before it starts it."""

import logging
import time
from collections.abc import Callable

from leaderboard.jobs.attempts import claim_next


def work_until(is_done: Callable[[], bool]) -> None:
    """It waits if another worker has a job, or one is to be tried again."""
    logging.disable(logging.INFO)
    try:
        while not is_done():
            if attempt := claim_next():
                attempt.run()
            else:
                time.sleep(0.1)
    finally:
        logging.disable(logging.NOTSET)
