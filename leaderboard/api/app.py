from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, ValidationError

from leaderboard.api import boards, campaigns, datasets, overall, runs, tasks
from leaderboard.api.auth import TokenAuth
from leaderboard.api.common import FormError
from leaderboard.catalog.access import NotAllowedError, SignInRequiredError
from leaderboard.catalog.receipts import ConflictError
from metrics import InputError

api = NinjaAPI(
    title="Rankboard",
    version="1",
    description='Every error is `{"detail": "..."}`. Every list is `{"count", "rows"}`, paged by `limit` and `offset`.',
    urls_namespace="api",
    auth=TokenAuth(),
    docs=Swagger(settings={"validatorUrl": None, "deepLinking": False}),
)
for _routes in (tasks, datasets, runs, boards, overall, campaigns):
    api.add_router("", _routes.router)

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
