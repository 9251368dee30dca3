"""Sends a `Download`, for pages and the API alike."""

from django.core.files.storage import default_storage
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from leaderboard.common.files import Download


def send(download: Download) -> StreamingHttpResponse:
    if download.stored:
        stream = default_storage.open(download.stored)
        return FileResponse(stream, as_attachment=True, filename=download.name, content_type=download.content_type)
    return StreamingHttpResponse(filter(None, download.blocks), headers=attachment_headers(download))


def attachment_headers(download: Download) -> dict[str, str]:
    disposition = content_disposition_header(True, download.name) or ""
    return {"Content-Type": download.content_type, "Content-Disposition": disposition}
