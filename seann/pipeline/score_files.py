"""Which file holds each score of a shard. Scores that a stored file has stay there, and one new file takes the rest."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from seann import store
from seann.pipeline.digests import digest

if TYPE_CHECKING:
    from seann.pipeline.stages import Score


@dataclass
class ScoreFile:
    label: str
    holds: set[str]  # the scores' keys
    wanted: dict[str, Score] = field(default_factory=dict)  # those in use, which are all that a rerun computes


class ScoreFiles:
    def __init__(self, folder: str) -> None:
        self.stored: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(Path(folder).glob("*/[0-9]*.npz")):
            self.stored[path.stem].append(path)
        self.of_shard: dict[str, list[ScoreFile]] = {}

    def place(self, shard: str, scores: Mapping[str, Score]) -> list[str]:
        """The labels of the files for `scores`, which are by key."""
        if shard not in self.of_shard:
            self.of_shard[shard] = self._read(shard)
        files, left, labels = self.of_shard[shard], dict(scores), []
        for file in sorted(files, key=lambda file: (-len(file.holds & scores.keys()), file.label)):
            if own := {key: left.pop(key) for key in scores if key in file.holds and key in left}:
                file.wanted |= own
                labels.append(file.label)
        if left:
            files.append(ScoreFile(f"all-{digest(sorted(left))}", set(left), left))
            labels.append(files[-1].label)
        return sorted(labels)

    def _read(self, shard: str) -> list[ScoreFile]:
        files = []
        for path in self.stored[shard]:
            with suppress(store.Damaged):  # then it is computed anew, or the job that reads it names it
                files.append(ScoreFile(path.parent.name, set(store.Artifact(path))))
        return files
