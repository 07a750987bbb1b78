"""The plot `convergence`: the validation loss of the published recipe against the step."""

import pandas as pd
from matplotlib.figure import Figure

from causalshift.reporting.figures.page import Plot
from causalshift.reporting.figures.style import FIGURE_WIDTH, build_method_styles

MAX_EXCESS_LOSS = 2  # nats per row; the first steps are far above it


def plot_convergence(table: pd.DataFrame) -> Plot:
    """Plot a score `table` of the published recipe: one panel per method, and one line per fit."""
    styles = build_method_styles(table)
    figure = Figure((FIGURE_WIDTH, 2.2), layout="constrained")
    axes = figure.subplots(1, len(styles), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (method, style) in zip(axes, styles.items(), strict=True):
        fits = table[table["method"] == method]
        for steps, losses in zip(fits["validation_steps"], fits["validation_losses"], strict=True):
            excess = (values := pd.Series(losses, dtype=float)) - values.min()
            ax.plot(steps[1:], excess[1:], color=style.color, linewidth=0.5, alpha=0.5)
        ax.set(title=style.label, xlabel="step")
    axes[0].set_ylabel("validation loss above its minimum,\nnats per row")
    axes[0].set_ylim(0, MAX_EXCESS_LOSS)
    return Plot(figure, [], ["Each line is one fit, and ends where it stopped."])
