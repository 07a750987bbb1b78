"""Import the built-in methods, in a job or in the fork server."""

from functools import cache
from importlib import import_module

from causalshift.experiments.fingerprints import API_MODULE, compute_method_hash
from causalshift.method_registry import METHODS, get_method_spec


@cache
def import_method(method: str) -> str:
    """Import the code of the built-in `method`, and return its hash at that time."""
    import_module(API_MODULE)
    import_module(get_method_spec(method).module)
    return compute_method_hash(method)


def import_methods() -> None:
    """Call `import_method` for every built-in method."""
    for method in METHODS:
        import_method(method)
