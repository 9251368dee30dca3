"""The wording of every note and refusal.

Sites store codes with their data, so a released code keeps its name and asks for no new field.
"""

from .features import FEATURES
from .reading import READING
from .refusals import REFUSALS

MESSAGES = REFUSALS | READING | FEATURES
