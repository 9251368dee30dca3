"""Sends mail after the request, so that neither the answer nor its delay shows whether there was mail to send."""

import logging
import threading
import time
from collections.abc import Sequence

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend

PAUSES_SECONDS = (5, 15, 60, 120, 400)

logger = logging.getLogger(__name__)


class BackgroundBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        for message in email_messages:
            threading.Thread(target=_deliver, args=[message], name="mail", daemon=True).start()
        return len(email_messages)


def _deliver(message: EmailMessage) -> None:
    for pause in (*PAUSES_SECONDS, 0):
        try:
            get_connection(settings.DELIVERING_EMAIL_BACKEND).send_messages([message])
        except Exception as error:
            outcome = f"Trying again in {pause} seconds." if pause else "Giving up."
            logger.warning("Could not send mail to %s: %r. %s", ", ".join(message.to), error, outcome)
            time.sleep(pause)
        else:
            return
