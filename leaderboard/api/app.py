from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from leaderboard.api import runs, tasks
from leaderboard.api.auth import TokenAuth
from leaderboard.api.forms import FormError
from leaderboard.catalog.access import NotAllowedError, SignInRequiredError
from leaderboard.catalog.services import ConflictError
from metrics import InputError

# The interactive docs are off, since they would load from a CDN. The schema is at /api/v1/openapi.json.
api = NinjaAPI(title="Rankboard", version="1", urls_namespace="api", auth=TokenAuth(), docs_url=None)
api.add_router("", tasks.router)
api.add_router("", runs.router)

_STATUS = {NotAllowedError: 403, Http404: 404, ConflictError: 409, InputError: 422, FormError: 422}


def _error(request: HttpRequest, status: int, message: str) -> HttpResponse:
    return api.create_response(request, {"detail": message}, status=status)


def _refused(request: HttpRequest, error: object) -> HttpResponse:
    return _error(request, next(status for kind, status in _STATUS.items() if isinstance(error, kind)), str(error))


def _unauthenticated(request: HttpRequest, error: object) -> HttpResponse:
    response = _error(request, 401, 'Send a valid token as "Authorization: Bearer TOKEN".')
    response["WWW-Authenticate"] = "Bearer"
    return response


def _invalid(request: HttpRequest, error: object) -> HttpResponse:
    assert isinstance(error, ValidationError)
    return _error(request, 422, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors))


for _kind in _STATUS:
    api.add_exception_handler(_kind, _refused)
api.add_exception_handler(AuthenticationError, _unauthenticated)
api.add_exception_handler(SignInRequiredError, _unauthenticated)
api.add_exception_handler(ValidationError, _invalid)
