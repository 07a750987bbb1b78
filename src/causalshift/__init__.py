"""Recover latent causal variables and their graph from data of several environments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from causalshift.api import fit
    from causalshift.data.motion.cameras import load_h36m_cameras
    from causalshift.data.tabular.reader import read_table
    from causalshift.interactive import assess
    from causalshift.metrics.recovery import score_recovery
    from causalshift.model import Model, load
    from causalshift.transformer import CausalShiftTransformer

__version__ = "0.1.0"
__all__ = [
    "CausalShiftTransformer",
    "Model",
    "assess",
    "fit",
    "load",
    "load_h36m_cameras",
    "read_table",
    "score_recovery",
]

# Imported on first use, so that reading the Snakefile does not import torch.
_LAZY_IMPORTS = {
    "assess": "interactive",
    "CausalShiftTransformer": "transformer",
    "fit": "api",
    "load": "model",
    "Model": "model",
    "load_h36m_cameras": "data.motion.cameras",
    "read_table": "data.tabular.reader",
    "score_recovery": "metrics.recovery",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'causalshift' has no attribute {name!r}")
    return getattr(import_module(f"causalshift.{_LAZY_IMPORTS[name]}"), name)
