import contextlib
import sys

from django.http import HttpRequest, HttpResponse, UnreadablePostError

from leaderboard.common.faults import is_disk_full, outage
from leaderboard.web.middleware import plain_refusal, unavailable


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, UnreadablePostError):
        return plain_refusal(
            request, 400, "cut_off", "The upload was cut off", "The upload was cut off, and nothing was stored."
        )
    # A client that is still sending would see a broken connection in place of the answer.
    with contextlib.suppress(OSError):
        while request.read(1 << 20):
            pass
    if is_disk_full(error):
        message = "The server's disk is full, so nothing was stored. Tell the site's admin, and try again later."
        return plain_refusal(request, 507, "disk_full", "The disk is full", message)
    if cause := outage(error):
        return unavailable(request, f"{cause.capitalize()}. Try again shortly.")
    return plain_refusal(
        request, 500, "server_error", "Something went wrong", "The fault is on the server, and its log has the details."
    )
