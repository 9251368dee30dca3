"""Sends a `Download`, for pages and the API alike."""

from collections.abc import Iterable, Iterator
from itertools import chain

from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from leaderboard.common.files import Download, open_file

_MADE_AHEAD = 1 << 16


def send(download: Download) -> StreamingHttpResponse:
    if download.stored:
        stream = open_file(download.stored, download.owner)
        return FileResponse(stream, as_attachment=True, filename=download.name, content_type=download.content_type)
    return StreamingHttpResponse(_started(download.blocks), headers=attachment_headers(download))


def _started(blocks: Iterable[bytes | str]) -> Iterator[bytes | str]:
    """Makes the first blocks now, so that a fault in them gives an error and not a file that is cut short."""
    rest, first, size = filter(None, blocks), [], 0
    while size < _MADE_AHEAD and (block := next(rest, None)):
        first.append(block)
        size += len(block)
    return chain(first, rest)


def attachment_headers(download: Download) -> dict[str, str]:
    disposition = content_disposition_header(True, download.name) or ""
    return {"Content-Type": download.content_type, "Content-Disposition": disposition}
