"""A model field for JSON that users wrote."""

import json
from typing import Any

from django.db import models


class JSONTextField(models.JSONField):
    """Kept as text, so that it reads back as it was given. PostgreSQL's jsonb sorts keys and makes 1e21 an integer.

    Queries cannot look inside it. A migration imports this class.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)
