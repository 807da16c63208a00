# Python runs this at its start, after the .pth files. It has whatever would be
# imported from the user's checkout come from ralph's workspace.
import os
import sys

# Importing typing would slow every start of Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

SETTINGS: "tuple[list[str], list[str], str]" = ([], [], "")  # ralph fills these in
CHECKOUTS, KEPT, WORKSPACE = SETTINGS


def within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def twin(path: str) -> str:
    if not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    checkout = max([c for c in CHECKOUTS if within(real, c)] + [""], key=len)
    if not checkout or any(within(real, kept) and within(kept, checkout) for kept in KEPT):
        return path
    return WORKSPACE + real[len(checkout):]


def divert(finder: "Any") -> None:
    """Wraps a finder such as those that editable installs add."""
    original = finder.find_spec

    def find_spec(name: str, *args: object, **kwargs: object) -> "ModuleSpec | None":
        spec: ModuleSpec | None = original(name, *args, **kwargs)
        if spec is None:
            return None
        if spec.has_location and spec.origin and twin(spec.origin) != spec.origin:
            from importlib.util import spec_from_file_location

            origin = twin(spec.origin)
            return spec_from_file_location(name, origin) if os.path.exists(origin) else None
        if isinstance(spec.submodule_search_locations, list):
            spec.submodule_search_locations[:] = map(twin, spec.submodule_search_locations)
        return spec

    finder.find_spec = staticmethod(find_spec) if isinstance(finder, type) else find_spec


def divert_hook(hook: "Callable[[str], Any]") -> "Callable[[str], Any]":
    """Wraps a maker of finders, by which editable installs provide namespace packages."""

    def make_finder(path: str) -> "Any":
        finder = hook(path)
        if is_added(finder):
            divert(finder)
        return finder

    return make_finder


def is_added(part: object) -> bool:
    module = getattr(part, "__module__", None) or ""
    return not module.startswith(("_frozen_importlib", "importlib", "zipimport", "_distutils_hack", "_virtualenv"))


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [twin(path) for path in sys.path if os.path.abspath(path) != here]
    for finder in sys.meta_path:
        if is_added(finder) and hasattr(finder, "find_spec"):
            divert(finder)
    sys.path_hooks[:] = [divert_hook(hook) if is_added(hook) else hook for hook in sys.path_hooks]

    # This file has taken the place of any other by its name.
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


main()
