import os

import numpy as np
import pytest

import ccp


def test_every_way_to_solve_takes_the_device(sliding):
    assert ccp.solve(sliding).adapter is None
    with pytest.raises(ValueError, match="does not run on the device gpu"):
        ccp.solve(sliding, "ipm", device="gpu")
    with pytest.raises(ValueError, match="does not run on the device gpu"):
        ccp.Session("ipm", device="gpu").solve(sliding)
    assert "device gpu" in ccp.compare(sliding, "ipm", device="gpu").errors["ipm"]


def test_a_solve_on_the_gpu_names_its_adapter_and_a_forked_child_is_refused(sliding):
    try:
        solution = ccp.solve(sliding, "pgs", device="gpu")
    except ValueError as error:
        if "--features gpu" not in str(error):
            raise
        pytest.skip("this build has no GPU back end")
    assert solution.converged and solution.adapter
    np.testing.assert_allclose(solution.impulses, [1.6, -0.8, 0], atol=1e-7)
    assert ccp.Session("pgs", device="gpu").solve(sliding).adapter == solution.adapter

    if (child := os.fork()) == 0:
        try:
            ccp.solve(sliding, "pgs", device="gpu")
        except Exception as error:
            os._exit(0 if "forked" in str(error) else 1)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
