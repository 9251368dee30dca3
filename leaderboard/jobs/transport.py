"""The embedded broker: kombu's filesystem transport, made safe against a process that is killed."""

import contextlib
import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):  # type: ignore[misc]
    # Without fanout, kombu keeps its bindings in memory, not in one more file that a crash could leave empty.
    supports_fanout = False

    def get_table(self, exchange: str) -> Any:
        return self.state.exchanges[exchange]["table"]

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:
        """A half-written message would kill the worker that reads it, so it gets its name only when whole."""
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4().hex}.draft"
        try:
            draft.write_text(dumps(payload))
            draft.rename(draft.with_suffix(f".{queue}.msg"))
        finally:
            draft.unlink(missing_ok=True)


class Transport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel
    # Celery then gives each of its processes a pipe of its own, as it does with Redis. Otherwise they share one under
    # a lock, and an idle process that is killed never frees that lock, so no job starts again.
    implements = filesystem.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        def deliver_messages() -> None:
            with contextlib.suppress(TimeoutError):  # There is no more, or no process is free.
                while True:
                    self.drain_events(connection, timeout=0)

        loop.on_tick.add(deliver_messages)
        loop.on_close.add(lambda _: loop.on_tick.discard(deliver_messages))
        loop.call_repeatedly(self.polling_interval, lambda: None)  # A new file does not wake the loop.
