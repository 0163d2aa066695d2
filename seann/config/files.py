"""Where the packaged workflow is."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; in a checkout it lies beside it.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parent


def shipped(path: str) -> str:
    """`path`, or the workflow's own file of that name if it is one of ours and the working directory has none."""
    ours = Path(path).parts[:1] in (("resources",), ("configs",), ("profiles",))
    return str(WORKFLOW / path) if ours and not Path(path).exists() and (WORKFLOW / path).exists() else path
