"""Who may make an account for themselves."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.urls import Resolver404, resolve

from leaderboard.campaigns.selectors import is_from_organisers
from leaderboard.common.hosts import is_loopback


def may_sign_up(request: HttpRequest) -> bool:
    """Unless the operator has decided, it takes an invitation on any site that other machines can reach."""
    if settings.SIGNUP_OPEN is not None:
        return bool(settings.SIGNUP_OPEN)
    return _is_local(request) or _is_invited(request)


def _is_local(request: HttpRequest) -> bool:
    """The settings know nothing of another web server or of a tunnel, so the request is checked too."""
    is_forwarded = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
    return settings.ONLY_ON_LOOPBACK and is_loopback(request.META.get("REMOTE_ADDR", "")) and not is_forwarded


def _is_invited(request: HttpRequest) -> bool:
    """Whether the visitor is on the way to an invitation."""
    if not request.path.startswith("/accounts/"):
        return False
    try:
        page = resolve(urlsplit(request.POST.get("next") or request.GET.get("next", "")).path)
    except (Resolver404, ValueError):
        return False
    return page.url_name == "invitation" and is_from_organisers(page.kwargs["token"])
