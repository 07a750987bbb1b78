"""Check the names in a config against the registries. The schema checks only the structure."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from causalshift.config import AUTO_LATENTS, FitConfig
from causalshift.data import sources
from causalshift.data.families import FAMILIES
from causalshift.experiments.external_config import ExternalSpec, parse_external_methods
from causalshift.method_registry import METHODS

EXTERNAL_NAME_PATTERN = re.compile(r"[A-Za-z0-9_]+")  # "-" separates the parts of a fit's path
FIT_CONFIG_KEYS = "method", "recipe", "mechanism", "noise", "seed", "effort"


def validate_config_names(config: dict[str, Any]) -> None:
    """Check that every name in `config` refers to a registry entry or to another config entry.

    Args:
        config: A complete config that conforms to the schema.

    Raises:
        ValueError: For the first unknown name. The message starts with its config key.
    """
    _validate_external_methods(parse_external_methods(config))
    _validate_source_selection(config)
    _validate_datasets(config)
    for name, experiment in config["experiments"].items():
        for index, grid in enumerate(experiment["grids"]):
            _validate_grid(grid, f"experiments.{name}.grids[{index}]", config)
    _validate_figures_and_claims(config)
    for name, dataset_config in config["own"].items():
        _validate_user_dataset(dataset_config, f"own.{name}", config["external_methods"])


def _require_known(names: Iterable[str], choices: Collection[str], key: str) -> None:
    for name in names:
        if name not in choices:
            raise ValueError(f"config.{key}: {name!r} is not one of {', '.join(choices)}")


def _validate_external_methods(external_methods: dict[str, ExternalSpec]) -> None:
    for name, (function_path, _) in external_methods.items():
        key = f"config.external_methods.{name}"
        if not EXTERNAL_NAME_PATTERN.fullmatch(name):
            raise ValueError(
                f"{key}: the name is used in paths, so it must consist of ASCII letters, digits "
                "and underscores"
            )
        if name in METHODS:
            raise ValueError(f"{key}: {name!r} is a built-in method; choose another name")
        module, _, function = function_path.partition(":")
        if not all(map(str.isidentifier, [*module.split("."), function])):
            raise ValueError(
                f"{key}: the value must have the form module:function, such as "
                f"my_module:fit_fastica, not {function_path!r}"
            )


def _validate_source_selection(config: dict[str, Any]) -> None:
    for group, members in sources.list_source_groups().items():
        selector_key = sources.get_selector_key(group)
        source = config[selector_key]
        _require_known([source], members, selector_key)
        spec = sources.get_source_spec(source)
        for key in spec.required_keys:
            if not config[key]:
                raise ValueError(f"config.{key}: is required with {selector_key}={source}")
        for key in spec.conflicting_keys:
            if config[key]:
                readers = [m for m in members if key in sources.SOURCES[m].config_keys.values()]
                raise ValueError(
                    f"config.{key}: {selector_key}={source} does not read it; "
                    f"set {selector_key}={' or '.join(readers)}"
                )


def _validate_datasets(config: dict[str, Any]) -> None:
    for section in ("datasets", "trust_cases"):
        for name, entry in config[section].items():
            key = f"{section}.{name}"
            if "source" in entry:
                _require_known([entry["source"]], sources.list_config_sources(), f"{key}.source")
                spec = sources.get_source_spec(sources.resolve_source(entry["source"], config))
                if entry.get("options") and not spec.accepts_rows:
                    raise ValueError(f"config.{key}.options: {entry['source']!r} has no options")
            else:
                _require_known([entry["options"]["family"]], FAMILIES, f"{key}.options.family")


def _validate_grid(grid: dict[str, Any], key: str, config: dict[str, Any]) -> None:
    _require_known(grid["data"], config["datasets"], f"{key}.data")
    for data in grid["data"]:
        source = sources.resolve_source(config["datasets"][data].get("source"), config)
        mixings = sources.get_source_spec(source).mixings
        _require_known(grid["mixings"], mixings, f"{key}.mixings (for data {data!r})")
    methods = METHODS | config["external_methods"]
    _require_known(grid["methods"], methods, f"{key}.methods")
    choices_by_axis = {
        "recipes": dict.fromkeys(recipe for spec in METHODS.values() for recipe in spec.recipes),
        "noises": dict.fromkeys(noise for spec in METHODS.values() for noise in spec.noises),
    }
    for axis, choices in choices_by_axis.items():
        _require_known(grid.get(axis, ()), choices, f"{key}.{axis}")
    choices_by_filter: dict[str, Collection[str]] = {
        "source": sources.SOURCES,
        "mixing": dict.fromkeys(name for spec in sources.SOURCES.values() for name in spec.mixings),
    }
    for index, target in enumerate(grid.get("targets", ())):
        if "relative_to" in target:
            _require_known([target["relative_to"]], methods, f"{key}.targets[{index}].relative_to")
        for name, value in target.get("where", {}).items():
            if name in choices_by_filter:
                filter_key = f"{key}.targets[{index}].where.{name}"
                _require_known([value], choices_by_filter[name], filter_key)


def _validate_figures_and_claims(config: dict[str, Any]) -> None:
    methods = METHODS | config["external_methods"]
    for name, figure in config["figures"].items():
        key = f"figures.{name}"
        _require_known([figure["experiment"]], config["experiments"], f"{key}.experiment")
        _require_known(figure.get("methods", ()), methods, f"{key}.methods")
        _require_known(figure.get("source_notes", ()), sources.SOURCES, f"{key}.source_notes")
        if name in config["diagrams"]:
            raise ValueError(f"config.{key}: {name} is both a figure and a diagram")
    for name, claim in config["claims"].items():
        _require_known(claim["experiments"], config["experiments"], f"claims.{name}.experiments")


def _validate_user_dataset(
    dataset_config: dict[str, Any], key: str, external_methods: Collection[str]
) -> None:
    if (method := dataset_config.get("method")) in external_methods:
        raise ValueError(
            f"config.{key}.method: {method!r} is an external method, but the assessment needs a "
            f"fitted model; use one of {', '.join(METHODS)}"
        )
    settings = {name: dataset_config[name] for name in FIT_CONFIG_KEYS if name in dataset_config}
    latent_count = 1 if dataset_config["latents"] == AUTO_LATENTS else dataset_config["latents"]
    try:
        FitConfig(latent_count, **settings)
    except ValueError as error:
        raise ValueError(f"config.{key}: {error}") from None
