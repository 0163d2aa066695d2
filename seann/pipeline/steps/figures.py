"""Draw one experiment's figures."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from io import BytesIO
from multiprocessing import get_context

from matplotlib import rc_context
from matplotlib.figure import Figure

from seann import store
from seann.modalities.drawing import STYLE
from seann.modalities.fonts import make_legible
from seann.pipeline.steps.result_settings import FigureSettings
from seann.report import FIGURES, charts
from seann.report.gallery import columns, gallery
from seann.report.outline import RunFiles
from seann.report.results import Results
from seann.report.tables import of_experiment, read_csv


def draw(tables: str, files: RunFiles, bundle: str, settings: FigureSettings, threads: int = 1) -> None:
    # matplotlib can't draw in threads, and a forked process needn't import it again.
    with ProcessPoolExecutor(threads, get_context("fork")) as pool:
        drawn = pool.map(partial(_drawn, tables, files, settings), FIGURES)
        store.write_bundle(bundle, {name: content for own in drawn for name, content in own.items()})


def _drawn(tables: str, files: RunFiles, settings: FigureSettings, name: str) -> dict[str, bytes]:
    """One figure's files, by name."""
    stored, style = store.read_bundle(tables, "summary.csv", "comparisons.csv"), settings.style
    means, pairs = (of_experiment(read_csv(content), settings.experiment) for content in stored.values())
    results = Results(settings.outline, files, settings.all_methods)
    makers: dict[str, Callable[[], Figure]] = {
        "gallery": lambda: gallery(results, style.gallery, style.colormap),
        "columns": lambda: columns(results),
        "scores": lambda: charts.scores(results, means),
        "curves": lambda: charts.curves(results, means),
        "losses": lambda: charts.losses(results),
        "cost": lambda: charts.cost(results, means),
        "differences": lambda: charts.differences(results, means, pairs),
        "agreement": lambda: charts.agreement(results, means),
    }
    drawn = {}
    with rc_context(STYLE):
        figure = makers[name]()
        make_legible(figure)
        for kind in ("png", "pdf"):
            figure.savefig(content := BytesIO(), format=kind, dpi=style.dpi)
            drawn[f"{settings.folder}/{name}.{kind}"] = content.getvalue()
            figure.set_layout_engine("none")  # the layout is half the time, and holds for both formats
    return drawn
