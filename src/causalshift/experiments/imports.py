"""Static import analysis: collect the code that a module can run, without importing it."""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from symtable import symtable

PACKAGE_NAME = "causalshift"
SOURCE_ROOT = Path(__file__).parents[2]  # the directory that contains the package
LIBRARY_DIRECTORY_NAMES = frozenset({"site-packages", "dist-packages"})
BLOCK_FIELDS = ("body", "orelse", "finalbody", "handlers", "cases")  # of `ast` statements

# `import a.b` is ("a.b", None), and `from a.b import c` is ("a.b", "c").
type Import = tuple[str, str | None]


@dataclass(frozen=True)
class ParsedModule:
    """The result of parsing a module.

    Attributes:
        code: The source without comments, docstrings or formatting.
        imports: What it imports at run time, inside functions too.
        names: Its global names, or None if `__getattr__` or `import *` can supply more.
    """

    code: str
    imports: frozenset[Import] = frozenset()
    names: frozenset[str] | None = None

    def may_define(self, name: str) -> bool:
        """Return False if the module certainly has no attribute `name`."""
        return self.names is None or name in self.names


def parse_file(path: Path, package: str = "") -> ParsedModule:
    """Parse the Python file at `path`, whose relative imports start from `package`."""
    return _parse_source(path.read_bytes(), path, package)


def parse_module(name: str, spec: ModuleSpec) -> ParsedModule:
    """Parse the module `name`, which `find_module` located at `spec`."""
    if not (spec.origin and spec.has_location):  # a namespace package or a built-in module
        return ParsedModule("", names=frozenset() if spec.submodule_search_locations else None)
    path = Path(spec.origin)
    if path.suffix != ".py":  # a compiled extension
        return ParsedModule(path.read_bytes().hex())
    return parse_file(path, name if spec.submodule_search_locations else name.rpartition(".")[0])


@lru_cache(maxsize=1024)
def _parse_source(source: bytes, path: Path, package: str) -> ParsedModule:
    tree = ast.parse(source, path)
    _remove_docstrings(tree)
    names = frozenset(symtable(decode_source(source), str(path), "exec").get_identifiers())
    # A module with lazy exports declares them under TYPE_CHECKING, and imports them on access.
    has_lazy_exports = "__getattr__" in names
    imports = frozenset(_find_imports(tree, package, include_type_only=has_lazy_exports))
    has_dynamic_names = has_lazy_exports or any(name == "*" for _, name in imports)
    return ParsedModule(ast.unparse(tree), imports, None if has_dynamic_names else names)


def _list_nested_statements(node: ast.AST) -> list[ast.AST]:
    """Skip expressions: they are most of the tree, and contain no import or docstring."""
    return [child for field in BLOCK_FIELDS for child in getattr(node, field, ())]


def _remove_docstrings(node: ast.AST) -> None:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and (
        ast.get_docstring(node, clean=False) is not None
    ):
        del node.body[0]
    for child in _list_nested_statements(node):
        _remove_docstrings(child)


def _find_imports(node: ast.AST, package: str, include_type_only: bool) -> Iterator[Import]:
    children: Iterable[ast.AST] = _list_nested_statements(node)
    match node:
        case ast.Import():
            yield from ((alias.name, None) for alias in node.names)
        case ast.ImportFrom() if package or not node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((module, alias.name) for alias in node.names)
        case ast.If() if not include_type_only and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            children = node.orelse
    for child in children:
        yield from _find_imports(child, package, include_type_only)


def find_module(name: str) -> ModuleSpec | None:
    """Locate a module in the working directory or on `sys.path`, and import nothing.

    Args:
        name: An absolute, dotted module name.

    Returns:
        The module's spec, or None if it does not exist.
    """
    parent_name, _, last_part = name.rpartition(".")
    if parent_name:  # `find_spec` would import the parent
        parent = find_module(parent_name)
        directories = list(parent.submodule_search_locations or ()) if parent else []
        return PathFinder.find_spec(last_part, directories)
    if name == PACKAGE_NAME:
        return PathFinder.find_spec(name, [str(SOURCE_ROOT)])
    local_spec = PathFinder.find_spec(name, [str(Path.cwd())])
    if local_spec and local_spec.origin:
        return local_spec
    try:
        return find_spec(name) or local_spec  # a namespace package has the lowest precedence
    except ValueError:  # an imported module without a spec, such as `__main__`
        return None


def _is_local(top_level_name: str) -> bool:
    """Return whether a module exists outside the standard library and the installed libraries."""
    spec = find_module(top_level_name)
    if spec is None:
        return False
    path = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    if top_level_name in sys.stdlib_module_names:
        return Path.cwd() in (path.parent, path.parent.parent)
    return LIBRARY_DIRECTORY_NAMES.isdisjoint(path.parts)


def _resolve_import(module: str, name: str | None, importer: str) -> list[str]:
    """Return the names of the modules that one import statement executes."""
    is_internal = module.partition(".")[0] == PACKAGE_NAME
    if name and find_module(f"{module}.{name}"):
        module, name = f"{module}.{name}", None
    spec = find_module(module)
    if spec is None:
        if is_internal:
            raise ModuleNotFoundError(f"{importer} imports the unknown module {module}")
        return []  # a user's module may import optional dependencies
    # A name that a package's `__init__` does not define was meant to be a submodule.
    is_package = bool(spec.submodule_search_locations)
    if is_internal and is_package and name and not parse_module(module, spec).may_define(name):
        raise ModuleNotFoundError(f"{importer} imports the unknown module {module}.{name}")
    parts = module.split(".")
    # The root `__init__` only exports names lazily, so it counts only if it is imported itself.
    parents = (".".join(parts[:end]) for end in range(1, len(parts)))
    return [*(parent for parent in parents if parent != PACKAGE_NAME), module]


def collect_imported_code(
    imports: Iterable[Import],
    importer: str,
    *,
    excluded_modules: Collection[str] = (),
    include_local: bool = False,
) -> dict[str, str]:
    """Follow `imports` transitively.

    Args:
        imports: The imports to start from.
        importer: The name of the code that has these imports, for error messages.
        excluded_modules: Modules that are neither collected nor followed.
        include_local: Whether to follow, besides causalshift, the packages of `imports` and all
            modules that are not installed libraries.

    Returns:
        `ParsedModule.code` by module name.

    Raises:
        ModuleNotFoundError: If an imported module of causalshift does not exist.
    """
    pending = [(module, name, importer) for module, name in imports]
    packages = {PACKAGE_NAME}
    if include_local:
        packages |= {module.partition(".")[0] for module, _, _ in pending}
    code: dict[str, str] = {}
    visited: set[Import] = set()
    while pending:
        module, name, importer = pending.pop()
        package = module.partition(".")[0]
        if (module, name) in visited:
            continue
        visited.add((module, name))
        if package not in packages and not (include_local and _is_local(package)):
            continue
        for executed in _resolve_import(module, name, importer):
            if executed in code or executed in excluded_modules:
                continue
            if spec := find_module(executed):
                parsed = parse_module(executed, spec)
                code[executed] = parsed.code
                pending += [(*item, executed) for item in parsed.imports]
    return code
