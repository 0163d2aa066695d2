"""What a release stored still opens. golden/format_1 is a run of 0.1.0 on made-up pictures: never make it anew."""

import numpy as np
from conftest import GOLDEN

import seann
from seann import store
from seann.pipeline.steps import dsfs
from seann.pipeline.steps.settings import FitSettings
from seann.pipeline.steps.weights import read_state
from seann.report import tables

RUN = GOLDEN / "format_1"


def test_every_array_and_the_weights_are_read_whole():
    paths = list(RUN.rglob("*.npz"))
    assert len(paths) == 16
    for path in paths:
        with np.load(path) as plain:
            np.testing.assert_equal(dict(store.Artifact(path)), dict(plain))
    assert read_state(str(next(RUN.rglob("model.safetensors"))))["4.weight"].shape == (2, 16)


def test_maps_load_by_id_and_the_scores_give_their_summary():
    scores, summary = (tables.read_csv(RUN / f"{name}.csv") for name in ("scores", "summary"))
    for method in summary["method"].unique():
        maps = seann.load_maps(RUN, method)
        assert set(maps) == set(scores["sample"]) and {values.shape for values in maps.values()} == {(16, 24)}
    np.testing.assert_allclose(seann.summarise(scores)["mean"], summary["mean"])


def test_stored_dsfs_give_the_stored_maps(tmp_path):
    heatmaps, (fitted,), (maps,) = (sorted(RUN.glob(f"{s}/*/0-2.npz")) for s in ("heatmaps", "dsfs", "attributions"))
    dsfs.attribute(heatmaps, fitted, tmp_path / "maps.npz", FitSettings(params={}))
    np.testing.assert_allclose(store.Artifact(tmp_path / "maps.npz")["values"], np.load(maps)["values"], atol=1e-6)
