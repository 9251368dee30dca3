"""The web server's pool of PostgreSQL connections."""

from typing import Any

import psycopg
from django.db import connection


class _Connection(psycopg.Connection[Any]):
    def execute(self, *args: Any, **kwargs: Any) -> Any:
        """The pool checks a connection through this. After a restart all are dead, and it would pause after each."""
        try:
            return super().execute(*args, **kwargs)
        except psycopg.OperationalError:
            connection.pool.drain()  # type: ignore[attr-defined]
            raise


def pool_options(size: int) -> dict[str, Any]:
    return {
        "connection_class": _Connection,
        "min_size": 1,
        "max_size": size,
        "max_idle": 10,  # One spare connection is closed in each such period.
        # There is a connection for each running request, so a wait this long means that the database is down.
        "timeout": 3,
        # The pauses between attempts double, and would outlast an outage. The next request starts them anew.
        "reconnect_timeout": 2,
    }
