"""The folder `metrics/`, under a name that a user's own `metrics.py` cannot take.

Every module in that folder is loaded once, as `rankboard._metrics.x`. The name `metrics.x` is an alias of it.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_FOLDER = Path(__file__).parents[1] / "metrics"

# A module with a `__path__` is a package, and Python looks for its submodules there.
__path__ = [str(_FOLDER)]


class _AliasImporter:
    """Answers `import metrics` with our folder, and `import metrics.x` with the module `rankboard._metrics.x`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == "metrics":
            return PathFinder.find_spec(name, [str(_FOLDER.parent)])
        is_ours = name.startswith("metrics.") and any(Path(folder).is_relative_to(_FOLDER) for folder in path or ())
        if is_ours and PathFinder.find_spec(name, path):
            loader: Any = self  # Deriving from importlib.abc.Loader would slow every command's start.
            return ModuleSpec(name, loader)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = import_module(__name__ + spec.name.removeprefix("metrics"))
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: Any) -> None:
        # The module has already run. Python has just replaced its spec with the alias's, so put its own back.
        module.__spec__ = module.__spec__.loader_state


_IMPORTER = _AliasImporter()


def install_alias() -> None:
    """Make `metrics` mean our library in this process, unless another `metrics` has been imported already."""
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
