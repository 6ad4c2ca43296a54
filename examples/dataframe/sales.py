"""Sales figures, worked out by pandas."""

import numpy
import pandas
from numpy.typing import NDArray


def summarize(shops: list[str], takings: NDArray[numpy.float64]) -> dict[str, object]:
    """Describe a table with a row for each day and a column for each shop."""
    frame = pandas.DataFrame(takings, columns=shops)
    weekly = frame.groupby(frame.index // 7).sum()
    return {
        "best": frame.sum().idxmax(),
        "weekly": weekly.to_numpy(),
        "medians": frame.median().to_dict(),
    }
