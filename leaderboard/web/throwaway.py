"""Keeps the site of `rankboard view`, which has no accounts, from the other users of its machine."""

import threading

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare, salted_hmac

from leaderboard.web.middleware import Handler, plain_refusal


def single_use_secret() -> str:
    """For the browser's command line, which other users can read for as long as the browser runs."""
    return salted_hmac("rankboard.single-use", settings.THROWAWAY_SECRET, algorithm="sha256").hexdigest()


def require_secret(get_response: Handler) -> Handler:
    """The first address has the secret as `token`, and a cookie has it from then on."""
    if not (secret := settings.THROWAWAY_SECRET):
        raise MiddlewareNotUsed
    single_use = threading.Lock()  # Taken once and never released. The site has one web process.

    def middleware(request: HttpRequest) -> HttpResponse:
        cookie = f"rankboard-view-{request.get_port()}"  # Browsers share a host's cookies among its ports.
        token = _take_token(request)
        is_first_use = constant_time_compare(token, single_use_secret()) and single_use.acquire(blocking=False)
        if is_first_use or constant_time_compare(token, secret):
            response = get_response(request)
            response.set_cookie(cookie, secret, httponly=True, samesite="Lax")
            return response
        if constant_time_compare(request.COOKIES.get(cookie, ""), secret):
            return get_response(request)
        message = "Open the whole address that rankboard view printed, with its token."
        return plain_refusal(request, 403, "not_allowed", "This board is private", message)

    return middleware


def _take_token(request: HttpRequest) -> str:
    """Pages put their query into their links, so the token is removed from it."""
    query = request.GET.copy()
    tokens = query.pop("token", [""])
    request.GET, request.META["QUERY_STRING"] = query, query.urlencode()  # type: ignore[assignment]
    return tokens[-1]
