"""Names that are the same whatever their case.

Databases disagree on the case of letters outside ASCII, so Python folds each name and the database keeps the result
unique. Releases up to 0.3.0 let in pairs such as "Émile" and "émile". Both keep their names: the later one is a
*namesake*, and has a number above 0 beside its key.
"""

import hashlib
import unicodedata
from typing import Any

from django.db import models


def name_key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return hashlib.sha256(folded.encode(errors="replace")).hexdigest()  # Folding can make a name many times longer.


class NameKeyField(models.CharField):
    """The key of the name in another field, kept in step with it on every save."""

    def __init__(self, source: str) -> None:
        self.source = source
        super().__init__(max_length=64, blank=True, editable=False)

    def deconstruct(self) -> Any:
        return *super().deconstruct()[:2], [], {"source": self.source}

    def pre_save(self, model_instance: models.Model, add: bool) -> str:
        key = name_key(getattr(model_instance, self.source))
        setattr(model_instance, self.attname, key)
        return key
