"""One curve for each tracker, best first."""

from collections.abc import Sequence
from io import BytesIO

from ultracker.evaluation.scores import Curve


def plot(curves: Sequence[tuple[str, Curve]]) -> bytes:
    """A PNG of labelled curves of one kind."""
    # Imported here because it takes half a second, and most runs write no plot.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 4), dpi=110, layout="constrained")
    first = curves[0][1]
    axes = figure.add_subplot(xlabel=first.x_label, ylabel=first.y_label)
    styles = ("-", "--", "-.", ":")
    lines = [
        axes.plot(curve.x, curve.y, styles[index % len(styles)], linewidth=2)[0]
        for index, (_, curve) in enumerate(curves)
    ]
    for text in axes.legend(lines, [label for label, _ in curves]).get_texts():
        text.set_parse_math(False)  # a name with dollar signs stays a name
    axes.margins(x=0)
    axes.set_ylim(0, 100 if "%" in first.y_label else 1)
    axes.grid(alpha=0.3)
    png = BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
