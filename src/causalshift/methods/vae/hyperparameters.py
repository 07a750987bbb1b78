"""The variants, step counts and rates of the papers' methods. Step counts are at `effort=1`."""

from dataclasses import dataclass

from causalshift.methods.hyperparameters import CandidateStage
from causalshift.optim.early_stopping import EarlyStoppingHyperparameters
from causalshift.optim.loop import Stage


@dataclass(frozen=True)
class Variant:
    """What distinguishes one of the papers' methods from the others.

    Attributes:
        mechanism: "mlp", "polynomial" or "linear"; None for independent latents.
        uses_environment: Whether the prior and the encoder see the environment.
        kl_weight: β, the weight of the KL term.
        full_covariance_steps: The length of the warm-up's first stage.
        gaussian_warmup_multiplier: Scales the warm-up's steps under Gaussian noise. None means
            `ImprovedHyperparameters.warmup_multiplier`.
        prior_steps: The length of the stage that trains only the prior and the posterior head.
        published_l1_weight: γ of Eq. 8 in the published recipe, with Gaussian noise.
    """

    mechanism: str | None = None
    uses_environment: bool = True
    kl_weight: float = 1.0
    full_covariance_steps: int = 450
    gaussian_warmup_multiplier: float | None = None
    prior_steps: int = 100
    published_l1_weight: float = 1.0


VARIANTS = {
    "mlp": Variant("mlp", prior_steps=300, published_l1_weight=3.0),
    "polynomial": Variant("polynomial", full_covariance_steps=300, gaussian_warmup_multiplier=1.0),
    "linear": Variant("linear", full_covariance_steps=150, gaussian_warmup_multiplier=2.0),
    "ivae": Variant(),
    "beta_vae": Variant(uses_environment=False, kl_weight=2.0),
    "vae": Variant(uses_environment=False),
}


@dataclass(frozen=True)
class ObjectiveHyperparameters:
    """The papers' objective, under both recipes."""

    training_row_count: int = 16  # per environment
    image_training_row_count: int = 1
    # Early stopping's tolerance is per column. Over all pixels, it would exceed the KL term.
    max_tolerance_column_count: int = 1000


@dataclass(frozen=True)
class PublishedHyperparameters:
    """The published recipe. `benchmarks/calibration.py` compares alternatives."""

    stage: Stage = Stage("published objective", 2000, 0.001, use_soap=False)
    # The step limit, as a multiple of the stage's. An effort below 1 lowers it in proportion.
    max_length_factor: int = 8
    environment_count: int = 32  # per batch, which then has the 512 rows of the first author's
    non_gaussian_l1_weight: float = 0.3
    plateau: EarlyStoppingHyperparameters = EarlyStoppingHyperparameters(250, 4, 0.0025)


@dataclass(frozen=True)
class ImprovedHyperparameters:
    """The improved recipe."""

    restart_count: int = 2
    l1_weight: float = 0.01
    max_early_stopping_steps: int = 8000
    initialization_row_count: int = 300  # per environment
    unconditional: Stage = Stage("objective", 700, 0.02)  # all the training of VAE and β-VAE
    warmup_multiplier: float = 0.7  # on the step counts of every warm-up stage
    independent: CandidateStage = CandidateStage("warm-up: independent latents", 300)
    independent_greedy: CandidateStage = CandidateStage("warm-up: independent latents", 1000)
    empty_graph: CandidateStage = CandidateStage("warm-up: empty graph", 600)  # iVAE
    output_map: Stage = Stage("warm-up: linear map", 600, 0.045)  # images
    prior_learning_rate: float = 0.03
    final: Stage = Stage("objective", 200, 0.002)
    distillation: Stage = Stage("distillation", 700, 0.01)  # keypoints and images
    distillation_environment_count: int = 32
    noise_estimate_environment_count: int = 256
    final_images: Stage = Stage("objective", 200, 0.0002)


OBJECTIVE = ObjectiveHyperparameters()
PUBLISHED = PublishedHyperparameters()
IMPROVED = ImprovedHyperparameters()
