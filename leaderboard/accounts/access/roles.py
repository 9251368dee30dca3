"""The choices that a task makes about access."""

from django.db import models


class Visibility(models.TextChoices):
    PUBLIC = "public", "Public: anyone can read it"
    SIGNED_IN = "signed-in", "Signed-in users"
    PRIVATE = "private", "Private: its organisers, participants and viewers"


class Uploaders(models.TextChoices):
    ANYONE = "anyone", "Any signed-in user who can see the task"
    ORGANISERS = "organisers", "Only its organisers"


class Role(models.TextChoices):
    ORGANISER = "organiser"
    PARTICIPANT = "participant"
    VIEWER = "viewer"


INVITED_ROLES = (Role.PARTICIPANT.value, Role.VIEWER.value)  # Those that a link can give.
