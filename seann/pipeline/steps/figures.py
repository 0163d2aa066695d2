"""Draw the figures."""

from collections.abc import Callable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from tqdm import tqdm

from seann import store
from seann.pipeline.steps.settings import FigureSettings
from seann.report import charts, tables
from seann.report.gallery import gallery
from seann.report.panels import STYLE
from seann.report.results import Results


def draw(
    summary: str,
    pairs: str,
    png: list[str],
    pdf: list[str],
    receipt: str,
    settings: FigureSettings,
    **artifacts: list[str],
) -> None:
    results, means, style = Results(settings.outline, **artifacts), tables.read_csv(summary), settings.style
    makers: dict[str, Callable[[], Figure]] = {
        "gallery": lambda: gallery(results, style.gallery, style.colormap),
        "scores": lambda: charts.scores(results, means),
        "curves": lambda: charts.curves(results),
        "losses": lambda: charts.losses(results),
        "cost": lambda: charts.cost(results, means),
        "differences": lambda: charts.differences(results, means, tables.read_csv(pairs)),
        "agreement": lambda: charts.agreement(results, means),
    }
    with rc_context(STYLE):
        for paths in tqdm(list(zip(png, pdf, strict=True)), "figures"):
            figure = makers[Path(paths[0]).stem]()
            for path in paths:
                with store.atomic(path) as partial:
                    figure.savefig(partial, dpi=style.dpi)
                figure.set_layout_engine("none")  # the layout is half the time, and holds for both formats
    store.write_text(receipt, settings.receipt)
