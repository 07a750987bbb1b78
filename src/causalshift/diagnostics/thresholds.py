"""The thresholds and status strings of an assessment. Imports no torch."""

MIN_STABLE_CORRELATION = 0.95  # of a stable latent with its matches in the replicates
MIN_EDGE_FREQUENCY = 0.8  # the fraction of replicates that have a stable edge
MAX_MISFIT = 0.05  # Kolmogorov-Smirnov statistic, beyond its critical value
MAX_DEPENDENCE = 0.2  # correlation between noises
MIN_LIKELIHOOD_GAIN = 0.1  # nats per row, for another latent count to be suggested

STATUS_STABLE = "stable"
STATUS_UNSTABLE = "unstable"
STATUS_REPLICATES_ONLY = "only in other fits"
STATUS_IDENTIFIABLE = "assumption (iii) holds"
STATUS_INTERVENTIONS_SUFFICE = "interventions suffice"
STATUS_NO_GUARANTEE = "no guarantee"
STATUS_UNIDENTIFIABLE = "not identifiable"

INTERVENTION_PERFECT = "perfect"
INTERVENTION_SOFT = "soft"
INTERVENTION_UNKNOWN = "perfect or soft"
INTERVENTION_NONE = "none"


def classify_identifiability(rank: int, latent_count: int, noises_fit: bool = True) -> str:
    """Return the verdict on assumption (iii).

    One direction per latent can still identify the latents, as changes of variance alone do.

    Args:
        rank: The number of directions in which the environments' noises differ.
        latent_count: The number of latents.
        noises_fit: Whether every noise passes the goodness-of-fit tests.
    """
    if rank >= 2 * latent_count and noises_fit:
        return STATUS_IDENTIFIABLE
    return STATUS_NO_GUARANTEE if rank >= latent_count else STATUS_UNIDENTIFIABLE


# In the table of explained variance.
OWN_COMPONENTS = "causalshift"
ALL_COMPONENTS = "all"
