"""Exceptions and warnings that a fit raises, besides `ValueError`. Imports no torch."""


class Diverged(RuntimeError):
    """No restart has a finite loss."""


class CheckpointMismatchError(ValueError):
    """The file at `checkpoint` is not a checkpoint of the same data, settings and versions."""


class UnsupportedTypeError(TypeError, ValueError):
    """`x` is not an array, a data frame, a tensor, a sparse matrix or an AnnData."""


class CorruptCellWarning(UserWarning):
    """`x` has masked cells, sentinels or gross outliers, which the fit does not use."""


class HintConflictWarning(UserWarning):
    """The data contradict `control` or `targets`. `info["hint_conflicts"]` says where."""


class LatentCountWarning(UserWarning):
    """With `latents="auto"`, the data show no clear number. See `info["latent_estimate"]`."""


class UnusedReferenceWarning(UserWarning):
    """The fit cannot use an environment in `reference`. `info["unused_reference"]` says why."""
