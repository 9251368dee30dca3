"""Gives a worker's slot back when its job ends, even if Redis is away at that moment."""

from kombu.transport import redis, virtual


class QoS(redis.QoS):  # type: ignore[misc]
    def ack(self, delivery_tag: str) -> None:
        """kombu frees the slot only once Redis has answered, and a worker with no free slot never reconnects."""
        try:
            super().ack(delivery_tag)
        finally:
            virtual.QoS.ack(self, delivery_tag)


def free_slots_without_redis() -> None:
    """Set on kombu's own channel, since each form of Redis URL chooses its own transport."""
    redis.Channel.QoS = QoS
