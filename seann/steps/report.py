"""Write report.html."""

import json
from pathlib import Path
from typing import Any

from seann import store
from seann.errors import blame
from seann.report import page, tables
from seann.report.results import Results


def write(
    summary: str,
    run: str,
    png: list[str],
    bits: list[str],
    html: str,
    receipt: str,
    style: dict[str, Any],
    key: str,
    **artifacts: Any,
) -> None:
    with blame(f"{run} (delete it to rebuild it)"):
        record = json.loads(Path(run).read_text(encoding="utf-8"))
    record["config"]["figures"] = style  # changing these doesn't rewrite the record
    figures = {Path(path).stem: path for path in png if Path(path).stem not in ("gallery", "scores", "losses")}
    store.write_text(
        html, page.render(Results(**artifacts), tables.read_csv(summary), record, figures, bits, style["colormap"])
    )
    store.write_text(receipt, key)
