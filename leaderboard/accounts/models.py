from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.db import models
from django.db.models.functions import Lower


class User(AbstractUser):
    allowance_full_at = models.DateTimeField(null=True, editable=False)  # See allowance.py.

    class Meta:
        # Signing in ignores case, so two names that differ only in case would lock each other out.
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="one_user_per_name",
                violation_error_message="A user with that name already exists.",
            )
        ]

    @property
    def is_admin(self) -> bool:
        return self.is_active and (self.is_staff or self.is_superuser)


Viewer = User | AnonymousUser


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    members = models.ManyToManyField(User, related_name="teams")

    def __str__(self) -> str:
        return self.name


class Token(models.Model):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.prefix}…"
