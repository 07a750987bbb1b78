"""The built-in data sources: one `SourceSpec` each. Imports no torch, SciPy or h5py.

To add a source, write a module with a function that returns a `Dataset`, and add an entry to
`SOURCES`. If it downloads files, list them in resources/manifest.csv.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causalshift.config import Modality
from causalshift.data.mixing import IMAGE_MIXING, MIXINGS

if TYPE_CHECKING:
    from causalshift.data.dataset import Dataset

DEFAULT_SOURCE = "synthetic"  # of an entry of the config's `datasets` that has `options`
GIVEN_MIXING = "given"  # the source's observations are already mixed
COMMON_SETTINGS = frozenset({"source", "latents", "mixing"})  # every data set has these


@dataclass(frozen=True)
class FunctionSpec:
    """A function that is imported when it is called.

    Attributes:
        path: "module:function".
        arguments: Its positional arguments, by name: "download_directory", "seed", "latents",
            "mixing", or another of the data set's settings.
    """

    path: str
    arguments: tuple[str, ...]

    @property
    def module(self) -> str:
        """The import path of the function's module."""
        return self.path.partition(":")[0]

    def call(self, values: Mapping[str, Any], **options: Any) -> Any:
        """Call the function with its `arguments` from `values`, and the keywords `options`."""
        function = pkgutil.resolve_name(self.path)
        return function(*(values[name] for name in self.arguments), **options)


@dataclass(frozen=True, kw_only=True)
class SourceSpec:
    """What validation, the workflow and the claims need to know of a data source.

    Attributes:
        loader: Returns the `Dataset`. Settings that it does not take by position, other than
            `COMMON_SETTINGS`, are passed as keywords.
        mixings: Accepted values of a grid's `mixings`.
        modality: The modality of its observations, unless the mixing renders images.
        download_directories: The top-level directories of the manifest that it reads.
        file_lister: Returns the paths of the input files that are not in the manifest.
        accepts_rows: Whether the loader has the keyword `rows`, which a scale can set.
        group: The name by which the config's `datasets` refer to interchangeable sources. The
            config key GROUP_source selects one. Without a group, they use the source's name.
        config_keys: The top-level config key that supplies each further setting.
        required_keys: Top-level config keys that must be set if its group selects it.
        conflicting_keys: Top-level config keys that must be unset if its group selects it.
        searches_true_signals: Whether scores include the graph search on the true latents.
        matches_papers: Whether the papers used these data, so that their claims are comparable.
        has_targets: Whether its data have a control and `Dataset.targets`.
    """

    loader: FunctionSpec
    mixings: tuple[str, ...] = (GIVEN_MIXING,)
    modality: Modality = Modality.VECTOR
    download_directories: tuple[str, ...] = ()
    file_lister: FunctionSpec | None = None
    accepts_rows: bool = False
    group: str | None = None
    config_keys: Mapping[str, str] = field(default_factory=dict)
    required_keys: tuple[str, ...] = ()
    conflicting_keys: tuple[str, ...] = ()
    searches_true_signals: bool = False
    matches_papers: bool = False
    has_targets: bool = False

    @property
    def is_seeded(self) -> bool:
        """Whether the data depend on the seed."""
        return "seed" in self.loader.arguments

    def get_modality(self, mixing: str) -> Modality:
        """Return the modality of the observations under `mixing`."""
        return Modality.IMAGE if mixing == IMAGE_MIXING else self.modality


@dataclass(frozen=True, kw_only=True)
class _FMRISpec(SourceSpec):
    """Defaults of the sources of fMRI signals, which are mixed after loading."""

    mixings: tuple[str, ...] = tuple(MIXINGS)
    group: str | None = "fmri"
    searches_true_signals: bool = True


def _create_generator_spec(module: str, *arguments: str, has_targets: bool = True) -> SourceSpec:
    """Return the entry of the function `generate` in a `module` of `data.perturbations`."""
    return SourceSpec(
        loader=FunctionSpec(f"causalshift.data.perturbations.{module}:generate", arguments),
        mixings=tuple(MIXINGS) if "mixing" in arguments else (GIVEN_MIXING,),
        accepts_rows=True,
        has_targets=has_targets,
    )


SOURCES: dict[str, SourceSpec] = {
    "synthetic": SourceSpec(
        loader=FunctionSpec(
            "causalshift.data.synthetic:generate", ("family", "latents", "mixing", "seed")
        ),
        mixings=(*MIXINGS, IMAGE_MIXING),
        accepts_rows=True,
        matches_papers=True,
    ),
    "suave": SourceSpec(
        loader=FunctionSpec("causalshift.data.suave:load", ("download_directory",)),
        download_directories=("suave",),
    ),
    "mtlnet": _FMRISpec(
        loader=FunctionSpec(
            "causalshift.data.fmri:load_mtlnet", ("download_directory", "mixing", "seed")
        ),
        download_directories=("mtlnet",),
        conflicting_keys=("fmri_path", "fmri_columns"),
    ),
    "simulated": _FMRISpec(
        loader=FunctionSpec("causalshift.data.fmri:simulate_series", ("mixing", "seed")),
        accepts_rows=True,
    ),
    "files": _FMRISpec(
        loader=FunctionSpec("causalshift.data.fmri:load_user_series", ("path", "mixing", "seed")),
        file_lister=FunctionSpec("causalshift.data.fmri_files:list_series_files", ("path",)),
        config_keys={"path": "fmri_path", "columns": "fmri_columns"},
        required_keys=("fmri_path",),
    ),
    "uiprmd": SourceSpec(
        loader=FunctionSpec("causalshift.data.motion.uiprmd:load", ("download_directory",)),
        modality=Modality.KEYPOINTS,
        download_directories=("uiprmd", "h36m"),  # projected with a camera of Human3.6M
        group="motion",
    ),
    "h36m": SourceSpec(
        loader=FunctionSpec(
            "causalshift.data.motion.h36m.selection:load", ("download_directory", "path", "md5")
        ),
        modality=Modality.KEYPOINTS,
        download_directories=("h36m",),
        file_lister=FunctionSpec(
            "causalshift.data.motion.h36m.locate:list_pose_files", ("download_directory", "path")
        ),
        group="motion",
        config_keys={"path": "h36m_path", "md5": "h36m_md5"},
        matches_papers=True,
    ),
    "perturbations": _create_generator_spec("general", "latents", "mixing", "seed"),
    "contrastive": _create_generator_spec("contrastive", "latents", "seed"),
    "cauca": _create_generator_spec("cauca", "latents", "seed"),
    "gscale": _create_generator_spec("gscale", "latents", "seed"),
    "collider": _create_generator_spec("collider", "seed", has_targets=False),
    "light_tunnel": _create_generator_spec("light_tunnel", "seed"),
}


def get_source_spec(source: str) -> SourceSpec:
    """Return the entry of `SOURCES` for `source`. Raise `ValueError` if there is none."""
    if source not in SOURCES:
        raise ValueError(f"source must be one of {', '.join(SOURCES)}, not {source!r}")
    return SOURCES[source]


def list_source_groups() -> dict[str, list[str]]:
    """Return the names of the sources in each `SourceSpec.group`."""
    groups: dict[str, list[str]] = {}
    for source, spec in SOURCES.items():
        if spec.group:
            groups.setdefault(spec.group, []).append(source)
    return groups


def get_selector_key(group: str) -> str:
    """Return the top-level config key that selects a source of `group`."""
    return f"{group}_source"


def list_config_sources() -> list[str]:
    """Return the accepted values of `source` in the config's `datasets`."""
    names = (spec.group or source for source, spec in SOURCES.items() if source != DEFAULT_SOURCE)
    return sorted(set(names))


def resolve_source(name: str | None, config: Mapping[str, Any]) -> str:
    """Return the key of `SOURCES` that a data set's `source`, `name`, selects under `config`."""
    if name is None:
        return DEFAULT_SOURCE
    return config[get_selector_key(name)] if name in list_source_groups() else name


def list_input_files(settings: Mapping[str, Any], download_directory: str | Path) -> list[Path]:
    """Return the files outside the manifest that `load_dataset` reads for the same arguments."""
    file_lister = get_source_spec(settings["source"]).file_lister
    values = {**settings, "download_directory": download_directory}
    return file_lister.call(values) if file_lister else []


def load_dataset(settings: Mapping[str, Any], download_directory: str | Path, seed: int) -> Dataset:
    """Load or generate a data set.

    Args:
        settings: `source`, `latents`, `mixing` and the further arguments of the source's loader.
        download_directory: The directory that contains the manifest's files.
        seed: The seed, which a source without randomness ignores.

    Returns:
        The data set.

    Raises:
        ValueError: If the source is unknown, or does not have `latents` latents.
    """
    loader = get_source_spec(settings["source"]).loader
    option_names = settings.keys() - COMMON_SETTINGS - set(loader.arguments)
    dataset = loader.call(
        {**settings, "download_directory": download_directory, "seed": seed},
        **{name: settings[name] for name in option_names},
    )
    if dataset.z is not None and dataset.z.shape[1] != settings["latents"]:
        raise ValueError(
            f"{dataset.source} has {dataset.z.shape[1]} latents, not {settings['latents']}"
        )
    return dataset
