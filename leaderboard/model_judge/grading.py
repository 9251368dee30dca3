"""Grades many pairs, a few at a time."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from leaderboard.model_judge.prompt import Pair, Scale, grade_in, messages
from leaderboard.model_judge.server import Reply, Server, ServerError, Session, StoppedError
from rankboard._escaping import terminal_text

USUAL_CONCURRENCY, MOST_CONCURRENCY = 4, 64
_FAULTS_IN_A_ROW = 10  # Then the server is at fault, and not the pairs.


class Graded(NamedTuple):
    pair: Pair
    grade: float | None
    why_not: str = ""


def grade_pairs(
    server: Server,
    prompt: str,
    scale: Scale,
    pairs: Iterable[Pair],
    concurrency: int = USUAL_CONCURRENCY,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Generator[Graded]:
    """Yields each as it comes. No further request is sent until the caller has taken it, so a kill loses few.

    `is_wanted` is asked while nothing comes. After a `ServerError`, the replies that are under way are yielded first.
    """
    answers, waiting = queue.SimpleQueue[tuple[Pair, Reply | Exception]](), iter(pairs)
    failure: Exception | None = None
    with closing(Session(server)) as session:

        def ask(pair: Pair) -> None:
            try:
                answers.put((pair, session.ask(messages(prompt, pair))))
            except Exception as error:
                answers.put((pair, error))

        def start(count: int) -> int:
            some = list(islice(waiting, count))
            for pair in some:  # Daemons, so that Ctrl-C does not wait for a slow reply.
                threading.Thread(target=ask, args=[pair], name="model", daemon=True).start()
            return len(some)

        under_way, faults = start(concurrency), 0
        while under_way:
            try:
                pair, answer = answers.get(timeout=0.5)
            except queue.Empty:
                if not is_wanted():
                    return
                continue
            under_way -= 1
            if isinstance(answer, Reply):
                yield _graded(pair, answer, scale)
                faults = faults + 1 if answer.fault else 0
                failure = failure or (ServerError(answer.fault) if faults >= _FAULTS_IN_A_ROW else None)
            elif not isinstance(answer, StoppedError):
                failure = failure or answer
            if failure:
                session.stopped.set()
            else:
                under_way += start(1)
    if failure:
        raise failure


def _graded(pair: Pair, reply: Reply, scale: Scale) -> Graded:
    if reply.fault:
        return Graded(pair, None, reply.fault)
    if (grade := grade_in(reply.text, scale)) is None:
        said = terminal_text(reply.text[:80].encode(errors="replace").decode())
        return Graded(pair, None, f'The reply "{said}" is not a grade on the scale.')
    return Graded(pair, grade)
