"""Hashes of settings, arrays and code, which determine what the workflow recomputes."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from causalshift.experiments import imports
from causalshift.method_registry import METHODS, get_method_spec

API_MODULE = "causalshift.api"
METHODS_PACKAGE = "causalshift.methods"
METHOD_REGISTRY_MODULE = get_method_spec.__module__
TEMPLATE_PATTERN = "templates/*.html"  # relative to the package that renders them
HASH_LENGTH = 24  # hexadecimal digits


def compute_hash(*values: Any) -> str:
    """Return a hash of `values`, which are JSON-serializable apart from NumPy arrays."""
    text = json.dumps(values, sort_keys=True, default=_serialize_array)
    return hashlib.sha256(text.encode()).hexdigest()[:HASH_LENGTH]


def _serialize_array(array: np.ndarray) -> list[Any]:
    content_hash = hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
    return [array.dtype.str, array.shape, content_hash]


def collect_method_code(method: str) -> dict[str, str]:
    """Return the code, by module name, that a fit of the built-in `method` can run.

    The registry is excluded, so that adding a method or changing a color invalidates no fit.
    """
    return imports.collect_imported_code(
        [(API_MODULE, None), (get_method_spec(method).module, None)],
        f"method {method!r}",
        excluded_modules=[METHOD_REGISTRY_MODULE],
    )


def compute_method_hash(method: str) -> str:
    """Return the code hash in the cache key of the fits of the built-in `method`."""
    return compute_hash(get_method_spec(method).module, collect_method_code(method))


def compute_external_hash(function_path: str) -> str:
    """Return the code hash in the cache key of the fits of an external method.

    Args:
        function_path: The method, as "module:function". The hash covers its module, the local
            modules that it imports, and any part of causalshift that they import.
    """
    module = function_path.partition(":")[0]
    code = imports.collect_imported_code(
        [(module, None)], module, excluded_modules=[METHOD_REGISTRY_MODULE], include_local=True
    )
    return compute_hash(function_path, code, _hash_loadable_methods(code))


def _hash_loadable_methods(code: dict[str, str]) -> list[str]:
    """Hash the methods, which no import statement names, if `code` can load them by name."""
    if API_MODULE not in code and METHODS_PACKAGE not in code:
        return []
    method_by_module = {spec.module: method for method, spec in METHODS.items()}
    return [compute_method_hash(method) for method in method_by_module.values()]


def compute_script_hash(
    script_path: Path,
    trained_methods: Iterable[str] | None = None,
    loaded_modules: Iterable[str] = (),
    excluded_modules: Iterable[str] = (),
) -> str:
    """Hash a rule's script, the modules that it imports transitively, and their templates.

    Args:
        script_path: The script.
        trained_methods: The built-in methods that the job trains, possibly none. The fitting code
            then counts only through their hashes, and the method registry does not count. By
            default the registry counts, and so does every method that the script can load.
        loaded_modules: Modules that the job loads through a registry entry.
        excluded_modules: Modules that are neither hashed nor followed.

    Returns:
        The hash.

    Raises:
        ModuleNotFoundError: If an imported module of causalshift does not exist.
    """
    script = imports.parse_file(script_path)
    method_modules = [] if trained_methods is None else [API_MODULE, METHOD_REGISTRY_MODULE]
    code = imports.collect_imported_code(
        [*script.imports, *((module, None) for module in loaded_modules)],
        script_path.name,
        excluded_modules=[*excluded_modules, *method_modules],
    )
    if trained_methods is None:
        method_hashes = _hash_loadable_methods(code)
    else:
        method_hashes = [compute_method_hash(method) for method in trained_methods]
    templates = {
        f"{module}/{path.name}": path.read_text("utf-8")
        for module in code
        for path in imports.SOURCE_ROOT.joinpath(*module.split(".")).glob(TEMPLATE_PATTERN)
    }
    return compute_hash(script.code, code, method_hashes, templates)
