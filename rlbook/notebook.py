"""What every chapter uses: a common set-up, claims that are checked, and sliders."""

import io
import os
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt

__all__ = ["claim", "setup", "slider"]

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
_STYLE = {
    "axes.prop_cycle": f"cycler('color', {_COLOURS})",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "figure.dpi": 90,
    "figure.figsize": (7, 3.6),
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "savefig.bbox": "tight",
}


def setup() -> int:
    """Apply the book's plot style, give torch one thread, and return the chapter's seed.

    The seed is the environment variable RLBOOK_SEED, or 0.
    """
    import torch

    seed = os.environ.get("RLBOOK_SEED", "").strip() or "0"
    if not seed.isdecimal():
        raise ValueError(f"RLBOOK_SEED must be a whole number of at least 0, not {seed!r}")
    torch.set_num_threads(1)  # the book's networks are so small that more threads only wait for each other
    plt.style.use(_STYLE)
    return int(seed)


def claim(statement: str, holds: Any) -> None:
    """Show whether a result that the text states is true of this run.

    With RLBOOK_STRICT=1, as in the tests, a false claim raises AssertionError.
    """
    holds = holds.item() if getattr(holds, "ndim", None) == 0 else holds  # NumPy's and torch's scalars
    if not isinstance(holds, bool):  # a number or an Interval would always count as true
        raise TypeError(f"a claim needs one True or False, not {type(holds).__name__}: {statement}")
    print("✓" if holds else "✗", statement)
    if not holds and os.environ.get("RLBOOK_STRICT") == "1":
        raise AssertionError(f"the claim is false: {statement}")


def slider(draw: Callable[[Any], Any], label: str, values: Iterable[Any], start: Any = None) -> None:
    """Show a slider over `values`, and below it the figure that `draw(value)` makes with pyplot.

    Args:
        draw: Makes a new figure, and does not show it.
        label: Shown beside the slider.
        values: The slider's stops.
        start: The first value drawn. By default, the first stop.
    """
    import ipywidgets
    from IPython.display import display

    def picture(value: Any) -> bytes:
        draw(value)
        figure = plt.gcf()
        file = io.BytesIO()
        figure.savefig(file, format="png")
        plt.close(figure)
        return file.getvalue()

    stops = list(values)
    control = ipywidgets.SelectionSlider(
        options=stops, value=stops[0] if start is None else start, description=label, continuous_update=False
    )
    image = ipywidgets.Image(value=picture(control.value), layout={"max_width": "100%"})
    control.observe(lambda change: setattr(image, "value", picture(change["new"])), "value")
    display(ipywidgets.VBox([control, image], layout={"align_items": "flex-start"}))
