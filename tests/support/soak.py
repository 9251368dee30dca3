"""What is shortened on every commit, and runs in full under `make soak`."""

import math
import os

import pytest

IS_SOAK = bool(os.environ.get("RANKBOARD_TESTS_SOAK"))


def examples(full, short=None):
    """How many examples a search tries. The short length is a quarter of the full one, unless it is given."""
    return full if IS_SOAK else short or math.ceil(full / 4)


def usually_on(setup):
    """Gives a test one of the two set-ups as its `backends`, and both under `make soak`."""

    def decorate(test):
        return pytest.mark.soak(test if IS_SOAK else pytest.mark.parametrize("backends", [setup], indirect=True)(test))

    return decorate
