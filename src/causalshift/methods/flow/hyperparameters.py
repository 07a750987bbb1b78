"""Step counts, rates and thresholds that only `flow` uses. Step counts are at `effort=1`."""

from dataclasses import dataclass, field

from causalshift.methods.hyperparameters import CandidateStage
from causalshift.optim.loop import Stage


@dataclass(frozen=True)
class ProjectionHyperparameters:
    """`fit_projection`. Row counts are per environment."""

    max_component_count: int = 128  # the principal components from which it is learned
    min_relative_variance: float = 1e-10  # of a component, below which it is rounding error
    whitening_floor: float = 0.1  # relative to the standard deviation of the top components
    min_class_row_count: int = 32
    class_rows_per_feature: int = 5
    statistics_row_count: int = 300  # for the starting points and the validation loss
    linear: Stage = Stage("projection: linear", 500, 0.01)
    regression_row_count: int = 8000  # over all environments
    fourier_feature_count: int = 400
    max_unexplained_std: float = 0.04  # up to which no nonlinear projection is trained
    nonlinear: Stage = Stage("projection: nonlinear", 600, 0.01)
    weight_decay: float = 1e-4  # of the nonlinear part
    autoencoder_count: int = 3
    autoencoder_restarts: Stage = Stage("projection: autoencoder restarts", 250, 0.03)
    autoencoding: Stage = Stage("projection: autoencoding", 400, 0.03)
    autoencoding_with_head: Stage = Stage("projection: autoencoding with the head", 300, 0.02)
    reconstruction_weight: float = 0.3  # of the squared error, in units of the top components
    decoder_weight_decay: float = 6e-4
    whitening_weight: float = 0.1
    # A more flexible projection must gain this fraction of its information on the environment,
    # beyond so many standard errors.
    min_relative_gain: float = 0.01
    min_relative_gain_if_injective: float = 0.5  # of one latent's share of that information
    standard_error_multiplier: float = 2
    decoder_width: int = 64
    decoder_row_count: int = 16
    decoder: Stage = Stage("projection: decoder", 400, 0.02)
    image_decoder: Stage = Stage("projection: image decoder", 400, 0.02)
    image_autoencoder: Stage = Stage("projection: image autoencoder", 300, 0.002)
    max_image_error: float = 1e-3  # that autoencoder's median squared error / the total variance
    max_discriminant_error: float = 0.02  # that error in the whitened discriminant projection


@dataclass(frozen=True)
class PretrainingHyperparameters:
    """The stages before any schedule, and the screening of mechanisms."""

    restart_count: int = 3
    independent: CandidateStage = CandidateStage("pretraining: independent latents", 300)
    independent_linear: CandidateStage = CandidateStage("pretraining: independent latents", 100)
    greedy_step_factor: int = 4  # with too many latents for exact search, one restart trains longer
    full_covariance: CandidateStage = CandidateStage("pretraining: full covariance", 250)
    # If the best graph gains this many nats per row and latent over the empty one, mechanisms
    # with less than `min_relative_gain` of that gain are not tried.
    min_screening_gain: float = 0.03
    min_relative_gain: float = 0.6


@dataclass(frozen=True)
class SelectionHyperparameters:
    """Model selection. Values are validation nats per row and latent, unless noted."""

    # The margin by which a more flexible model must be better.
    mechanism_penalties: dict[str, float] = field(
        default_factory=lambda: {"linear": 0.0, "polynomial": 0.003, "mlp": 0.005}
    )
    non_gaussian_penalty: float = 0.005
    edge_penalty: float = 0.005  # nats per row
    pruning_margin: float = 0.008  # schedules this close to the best pilot run continue
    # The final phase is rolled back if it raises the score by more. The likelihood leaves the
    # latents' scale free, and where that has become very small, one step can destabilize training.
    rollback_threshold: float = 0.03
    # How much worse than the best Gaussian pilot the non-Gaussian schedule may score. After its
    # pilot its order may still be wrong. After its main phase, it must be better by as much as a
    # Gaussian schedule would still gain.
    non_gaussian_pilot_margin: float = 0.08
    non_gaussian_main_margin: float = -0.03
    # The negentropy of the residuals, in nats, above which Gamma or Beta noise is tried: with a
    # schedule of its own, or by refitting the noise of the selected model.
    min_schedule_negentropy: float = 0.018
    min_refit_negentropy: float = 0.01
    noise_refit: CandidateStage = CandidateStage("non-Gaussian noise refit", 300)


@dataclass(frozen=True)
class AttemptHyperparameters:
    """`select_best_attempt`. Agreement is the mean correlation between matched latents."""

    max_count: int = 4  # multiplied by an effort below 1
    min_pretraining_agreement: float = 0.98
    min_agreement: float = 0.975
    max_misfit: float = 0.01  # of `estimate_misfit`


@dataclass(frozen=True)
class SharedMechanismHyperparameters:
    """`SharedMechanismSchedule`, and when it is used."""

    search_row_count: int = 30_000  # over all environments
    min_search_row_count: int = 100  # per environment
    screening: CandidateStage = CandidateStage("shared mechanisms: screening", 150)
    # The schedule runs if at most this fraction of the mechanisms changes, and the main targets
    # either explain this fraction of the divergence, or are at most so many per environment.
    max_screening_fraction: float = 0.55
    min_explained_fraction: float = 0.95
    max_target_count: float = 1.5
    max_attempt_count: int = 3  # multiplied by an effort below 1
    restart_count: int = 3
    restarts: CandidateStage = CandidateStage("shared mechanisms: restarts", 250)
    full_covariance: CandidateStage = CandidateStage("shared mechanisms: full covariance", 250)
    max_converged_gain: float = 0.04  # nats per row, in that stage; beyond it, the deep stages run
    deep_layer_count: int = 18  # with 5 latents, the most that the natural gradient supports
    deep_restarts: CandidateStage = CandidateStage("shared mechanisms: deep restarts", 500)
    deep_full_covariance: CandidateStage = CandidateStage("shared mechanisms: deep", 4000)
    basis: Stage = Stage("shared mechanisms: basis", 100, 0.03)
    pilot: CandidateStage = CandidateStage("shared mechanisms: pilot", 250)
    alternative_order_count: int = 3
    main: CandidateStage = CandidateStage("shared mechanisms: main", 250)
    max_weak_cut_gain: float = 0.15  # nats per row and cut, up to which shifts are tried instead
    soft: CandidateStage = CandidateStage("shared mechanisms: soft interventions", 250)
    final: CandidateStage = CandidateStage("shared mechanisms: final", 450)
    nonlinear_penalty: float = 0.003  # nats per row and latent


SHARED = SharedMechanismHyperparameters()
ATTEMPTS = AttemptHyperparameters()
PROJECTION = ProjectionHyperparameters()
PRETRAINING = PretrainingHyperparameters()
SELECTION = SelectionHyperparameters()
