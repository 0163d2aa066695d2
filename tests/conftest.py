import gc
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from workflow import Project

GOLDEN = Path(__file__).parent / "golden"
torch.set_num_threads(1)


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects, which each full collection would search again


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_heatmaps():
    """64 triples of integrated gradients, saliency and smoothed integrated gradients on Fashion-MNIST."""
    return np.load(GOLDEN / "heatmaps.npz")["heatmaps"]


@pytest.fixture
def cnn():
    """Three classes for (2, 8, 12) images, left in training mode, with every layer that the rewrites touch."""
    torch.manual_seed(1)
    network = nn.Sequential(
        *(nn.Conv2d(2, 6, 3, padding=1), nn.BatchNorm2d(6), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(144, 16), nn.Dropout(0.5), nn.Linear(16, 3)),
    )
    network(torch.randn(16, 2, 8, 12) + 1)
    return network


@pytest.fixture
def images():
    return torch.rand(5, 2, 8, 12, generator=torch.Generator().manual_seed(2))


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small experiment that has run to its report. Tests that change it take `project`."""
    project = Project.with_photos(tmp_path_factory.mktemp("finished") / "a folder")
    project.output = project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "copy")
