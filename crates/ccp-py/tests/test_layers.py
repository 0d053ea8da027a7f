"""`ccp.jax` and `ccp.torch`. Each test runs where its library is installed, and .ci/run sees to both."""

import numpy as np
import pytest

import ccp

RANDOM = np.random.default_rng(3)
D, K = RANDOM.normal(size=(6, 6)), RANDOM.normal(size=(4, 6))
GLOBAL = ccp.Problem(M=np.arange(1.0, 7), D=D, k=K[0], b=np.zeros(6), mu=[0.3, 0.6], model="coulomb")
LOCAL = ccp.Problem(N=D.T @ D + np.eye(6), r=K[0], mu=0.4, normal_last=True)
# A problem and inputs, with and without axes of a batch.
CASES = [
    (GLOBAL, {"k": K, "mu": np.array(0.4), "D": D, "M_data": np.arange(1.0, 7), "compliance": 0.1 * np.eye(6)}),
    (GLOBAL, {"k": K[1], "b": 0.1 * K[:2, None], "mu": np.array([[0.2], [0.5], [0.7]]), "D_data": GLOBAL.D.data}),
    (LOCAL, {"r": K, "N": LOCAL.N.toarray(), "mu": np.array([0.3, 0.6])}),
]


@pytest.mark.parametrize(("problem", "inputs"), CASES)
def test_torch_agrees_with_differences(problem, inputs):
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(array, requires_grad=True) for array in inputs.values()]
    solve = lambda *tensors: ccp.torch.solve(problem, tol=1e-13, **dict(zip(inputs, tensors, strict=True)))  # noqa: E731
    assert torch.autograd.gradcheck(solve, tensors, fast_mode=True, rtol=1e-5)


def test_torch_gives_the_solution_or_an_error():
    torch = pytest.importorskip("torch")
    k = torch.tensor(K, dtype=torch.float32, requires_grad=True)
    velocities, impulses = ccp.torch.solve(GLOBAL, k=k)
    np.testing.assert_allclose(velocities[2].detach(), ccp.solve(GLOBAL.replace(k=K[2])).velocities, atol=1e-6)
    impulses.sum().backward()
    assert k.grad.dtype == torch.float32 and k.grad.abs().sum() > 0
    with pytest.raises(RuntimeError, match=r"at \(0,\) ended as iteration_limit"):
        ccp.torch.solve(GLOBAL, k=k, max_iter=0)
    with pytest.raises(ValueError, match=r"k: expected the shape \(6,\)"):
        ccp.torch.solve(GLOBAL, k=k.T)
    with pytest.raises(ValueError, match="this problem has no r"):
        ccp.torch.solve(GLOBAL, r=k)


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    return jax


@pytest.mark.parametrize(("problem", "inputs"), CASES)
def test_jax_agrees_with_differences(jax, problem, inputs):
    from jax.test_util import check_grads

    solve = jax.jit(lambda inputs: ccp.jax.solve(problem, tol=1e-13, **inputs))
    check_grads(solve, (inputs,), 1, modes=["rev"], eps=1e-6, atol=1e-5, rtol=1e-5)


def test_jax_vectorizes_solves_and_their_jacobians(jax):
    velocities = lambda k: ccp.jax.solve(GLOBAL, k=k, mu=0.5)[0]  # noqa: E731
    jacobians = jax.vmap(jax.jacrev(velocities))(K)
    for k, found, jacobian in zip(K, jax.vmap(velocities)(K), jacobians, strict=True):
        problem = GLOBAL.replace(k=k, mu=0.5)
        solution = ccp.solve(problem)
        np.testing.assert_allclose(found, solution.velocities, atol=1e-7)
        np.testing.assert_allclose(jacobian @ K[0], ccp.derivative(problem, solution).jvp(k=K[0]).velocities, atol=1e-7)
    jax.config.update("jax_enable_x64", False)
    with pytest.raises(RuntimeError, match="needs double precision"):
        velocities(K[0])
