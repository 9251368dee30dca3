from django.conf import settings
from django.http import HttpRequest

from metrics.model import limits


def site(request: HttpRequest) -> dict[str, object]:
    return {
        "signup_open": settings.SIGNUP_OPEN,
        "upload_limit": limits.UPLOAD_BYTES.value,
        "after_sign_in": request.GET.get("next") if request.path.startswith("/accounts/") else request.get_full_path(),
    }
