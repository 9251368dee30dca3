"""For the errors that never reach the API's own handlers, such as an unknown path or method."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from leaderboard.common.errors import error_body

_CODES = {400: "bad_request", 403: "not_allowed", 404: "not_found", 405: "method_not_allowed"}


def errors_as_json(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        status = response.status_code
        if not request.path.startswith("/api/") or status < 400 or "json" in response["Content-Type"]:
            return response
        body = error_body(f"{response.reason_phrase}.", _CODES.get(status, "server_error"))
        return JsonResponse(body, status=status, headers={"Allow": response["Allow"]} if "Allow" in response else {})

    return middleware
