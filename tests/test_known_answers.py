"""The mosaic, and the planted marker."""

import numpy as np
import pytest
import torch
from workflow import CONFIG, resolve

import seann
from seann.pipeline import preflight


def by_colour(x):
    """Three classes, each as likely as there is of its channel."""
    return 12 * x.mean((2, 3))


def coloured(classes):
    return torch.eye(3)[classes][:, :, None, None] * (0.8 + 0.2 * torch.rand(len(classes), 3, 8, 12))


def mosaic_scores(model, x, background):
    methods = {
        "true": lambda _, inputs, target: inputs[torch.arange(len(inputs)), target],
        "noise": lambda _, inputs, target: 1 + (1e4 * inputs.sum(1)).sin() / 100,
    }
    metrics = {"mosaic": {}, "ranked": {"metric": "mosaic", "params": {"by": "rank"}}}
    scores = seann.evaluate(model, x, methods, by_colour(x).argmax(1), metrics, background=background)
    return scores.set_index(["method", "metric", "sample"])["value"].sort_index()


def test_a_true_map_lies_on_its_tile_and_noise_scores_as_chance():
    x, background = coloured(torch.arange(12) % 3), coloured(torch.arange(9) % 3)
    scores = mosaic_scores(by_colour, x, background)
    np.testing.assert_allclose(scores["true"], 1)
    assert scores["noise", "mosaic"].mean() == pytest.approx(0.25, abs=0.01)
    assert scores["noise", "ranked"].mean() == pytest.approx(0.5, abs=0.06)
    np.testing.assert_allclose(mosaic_scores(by_colour, x[5:6], background), scores.xs(5, level="sample"))


def test_a_mosaic_has_no_score_where_its_answer_is_not_known():
    x = coloured(torch.tensor([0, 1]))
    assert mosaic_scores(by_colour, x, coloured(torch.tensor([0, 0])))["true", "mosaic"].isna().tolist() == [
        True,
        False,
    ]
    assert mosaic_scores(lambda x: by_colour(x) / 100, x, coloured(torch.arange(3))).isna().all()
    with pytest.raises(seann.InputError, match="`background`"):
        mosaic_scores(by_colour, x, None)


def test_a_marker_changes_only_its_square_in_its_class():
    plain, planted = (
        preflight.check(resolve({"data": {"kind": "fashion_mnist", "marker": marker}})).data
        for marker in (None, {"class": "Shirt", "share": 0.5})
    )
    changed, masks = (plain.raw(plain.test) != planted.raw(plain.test))[:, 0], planted.masks(plain.test)
    has_it = masks.any((1, 2))
    assert not changed[~masks].any() and np.array_equal(changed.any((1, 2)), has_it)
    assert set(plain.labels[plain.test][has_it]) == {6} and 35 < has_it.sum() < 65
    assert set(masks[has_it].sum((1, 2))) == {16}
    with pytest.raises(seann.InputError, match=r"data.marker: .*did you mean 'Shirt'"):
        preflight.check(resolve({"data": {"kind": "fashion_mnist", "marker": {"class": "shirt"}}}))


def test_both_run_in_the_pipeline(project):
    marker = {"class": "=a", "side": 0.25}
    project.configure(data=CONFIG["data"] | {"marker": marker}, select="marked", shard_size=6, grid=[16, 24])
    project.configure(explainers={"edges": {"class": "Edges"}}, ensembles={}, metrics=["mask_auc", "mosaic"])
    project.run("metrics")
    found = project.scores().query("metric == 'mask_auc'")
    assert found["value"].notna().all() and sorted(int(sample[2]) for sample in found["sample"]) == [0, 2, 4, 6, 8]
