"""Write report.html."""

import json
from pathlib import Path

from seann import store
from seann.basics.errors import blame
from seann.pipeline.steps.settings import FigureSettings
from seann.report import page, tables
from seann.report.results import Results


def write(
    summary: str,
    run: str,
    png: list[str],
    bits: list[str],
    html: str,
    receipt: str,
    settings: FigureSettings,
    **artifacts: list[str],
) -> None:
    with blame(f"{run} (delete it to rebuild it)"):
        record = json.loads(Path(run).read_text(encoding="utf-8"))
    record["config"]["figures"] = settings.style.model_dump()  # changing these doesn't rewrite the record
    figures = {Path(path).stem: path for path in png if Path(path).stem not in ("gallery", "scores", "losses")}
    results, means = Results(settings.outline, **artifacts), tables.read_csv(summary)
    store.write_text(html, page.render(results, means, record, figures, bits, settings.style.colormap))
    store.write_text(receipt, settings.receipt)
