from pathlib import Path

import numpy as np
import pytest

import ccp


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[3]


@pytest.fixture
def data(root):
    return root / "data"


@pytest.fixture
def sliding():
    """Coulomb gives (1, -0.5, 0) and the relaxation (1.6, -0.8, 0)."""
    return ccp.Problem(N=np.eye(3), r=[-1, 2, 0], mu=0.5)
