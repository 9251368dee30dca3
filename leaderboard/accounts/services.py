import hashlib
import secrets

from django.core.exceptions import ValidationError
from django.utils.crypto import get_random_string

from leaderboard.accounts.models import Token, User


def find_user(name: str) -> User | None:
    return User.objects.filter(username__iexact=name).first()


def add_user(name: str, *, admin: bool = False) -> str:
    """Returns the generated password."""
    if find_user(name):
        raise ValidationError(f"There is already a user named {name}.")
    password = get_random_string(20)
    user = User(username=name, is_staff=admin, is_superuser=admin)
    user.set_password(password)
    user.full_clean()
    user.save()
    return password


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue_token(user: User, name: str = "") -> str:
    token = f"rb_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=_digest(token), prefix=token[:8])
    return token


def token_owner(token: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(token), is_active=True).first()
