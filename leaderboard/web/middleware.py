import contextlib
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from metrics.model import limits

Handler = Callable[[HttpRequest], HttpResponse]


def plain_refusal(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    """An error in the form that the caller can show. It needs no session, user or database."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    if request.headers.get("HX-Request"):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    return HttpResponse(render_to_string("error.html", {"title": title, "message": message}), status=status)


def upload_limit(get_response: Handler) -> Handler:
    """Refuses an oversized request by its header, before any of it is read."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length[:30]) > limits.UPLOAD_BYTES.value:
            return plain_refusal(request, 413, "Too large", str(limits.UPLOAD_BYTES.refusal()))
        if not length and "Transfer-Encoding" in request.headers:  # Django would see an empty body.
            return plain_refusal(request, 411, "Length required", "Send the request with a Content-Length.")
        try:
            return get_response(request)
        finally:
            _drop_partial_upload(request)

    return middleware


def _drop_partial_upload(request: HttpRequest) -> None:
    """After an error, Django leaves the file that it was receiving on disk until the next garbage collection."""
    for handler in request.upload_handlers if request.method == "POST" else ():
        with contextlib.suppress(OSError, AttributeError):
            handler.file.close()  # type: ignore[attr-defined]


def api_errors_as_json(get_response: Handler) -> Handler:
    """For the errors that never reach the API's own handlers, such as an unknown path or method."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.path.startswith("/api/") and response.status_code >= 400 and "json" not in response["Content-Type"]:
            allowed = {"Allow": response["Allow"]} if "Allow" in response else {}
            return JsonResponse({"detail": f"{response.reason_phrase}."}, status=response.status_code, headers=allowed)
        return response

    return middleware
