from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from leaderboard.accounts.allowance import TooManyUploadsError
from leaderboard.catalog.access import NotAllowedError, SignInRequiredError
from leaderboard.catalog.receipts import ConflictError
from leaderboard.web.middleware import plain_refusal
from metrics import InputError


class RefusalMiddleware(MiddlewareMixin):
    """Turns a page's refusal into the sign-in form or an explanation."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, SignInRequiredError):
            response = redirect_to_login(request.get_full_path())
            return HttpResponseClientRedirect(response.url) if request.headers.get("HX-Request") else response
        if isinstance(error, NotAllowedError):
            return render(request, "error.html", {"title": "Not allowed", "message": error}, status=403)
        if isinstance(error, ConflictError):
            came_from = request.headers.get("Referer", "")
            came_from = came_from if url_has_allowed_host_and_scheme(came_from, request.get_host()) else ""
            shown = {"title": "This cannot be done now", "message": error, "came_from": came_from}
            return render(request, "error.html", shown, status=409)
        if isinstance(error, TooManyUploadsError):
            refusal = plain_refusal(request, 429, "Too many uploads", str(error))
            refusal["Retry-After"] = error.seconds
            return refusal
        if isinstance(error, InputError):
            context = {"title": "This view cannot be shown", "message": error, "back": request.path}
            return render(request, "error.html", context, status=400)
        return None
