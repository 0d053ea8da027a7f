"""Recovers a friction coefficient from a noisy trajectory, by gradient descent through 100 steps.

usage: fit_friction.py FIGURE
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import ccp

STEPS, STEP = 100, 0.01  # s
GRAVITY = np.array([0, 0, -9.81, 0, 0, 0])
THROW = np.array([3.0, 1.0, 0, 0, 0, 0])  # m/s and rad/s
TRUE_MU, NOISE = 0.43, 0.01  # the noise is in m

# A box of 1 kg on its four corners. Each has a normal and two tangents.
corners = [(x, y, -0.05) for x in (-0.2, 0.2) for y in (-0.15, 0.15)]
D = np.array([[*axis, *np.cross(corner, axis)] for corner in corners for axis in np.eye(3)[[2, 0, 1]]]).T
M = np.array([1, 1, 1, 0.0083, 0.0142, 0.0208])
box = ccp.Problem(M=M, D=D, k=np.zeros(6), b=np.zeros(12), mu=TRUE_MU, model="coulomb")


def simulate(mu: float) -> tuple[np.ndarray, list[ccp.Derivative]]:
    """The box's position after each step, and each step's derivative."""
    session, velocities, derivatives = ccp.Session(), [THROW], []
    for _ in range(STEPS):
        problem = box.replace(k=M * (velocities[-1] + STEP * GRAVITY), mu=mu)
        solution = session.solve(problem)
        velocities.append(np.asarray(solution.velocities))
        derivatives.append(ccp.derivative(problem, solution))
    return STEP * np.cumsum(velocities[1:], axis=0)[:, :2], derivatives


def loss_and_slope(mu: float, measured: np.ndarray) -> tuple[float, float]:
    """Half the mean squared distance from the measured positions, and its derivative by mu."""
    positions, derivatives = simulate(mu)
    misses = positions - measured
    by_position, by_velocity, slope = np.zeros(6), np.zeros(6), 0.0
    for miss, derivative in zip(misses[::-1], derivatives[::-1], strict=True):
        by_position[:2] += miss / STEPS
        gradient = derivative.vjp(velocities=by_velocity + STEP * by_position)
        slope += gradient.mu.sum()
        by_velocity = M * gradient.k
    return 0.5 * np.sum(misses**2) / STEPS, slope


measured = simulate(TRUE_MU)[0] + np.random.default_rng(1).normal(0, NOISE, (STEPS, 2))
guesses = [0.1]
for _ in range(20):
    guesses.append(guesses[-1] - 0.15 * loss_and_slope(guesses[-1], measured)[1])
print(f"recovered mu = {guesses[-1]:.3f}; the true one is {TRUE_MU}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
times = STEP * np.arange(1, STEPS + 1)
left.plot(times, measured[:, 0], ".", color="grey", markersize=4, label="measured")
left.plot(times, simulate(guesses[0])[0][:, 0], "--", color="tab:orange", label=f"first guess, μ = {guesses[0]}")
left.plot(times, simulate(guesses[-1])[0][:, 0], color="tab:blue", label=f"fit, μ = {guesses[-1]:.3f}")
left.set(xlabel="time (s)", ylabel="x (m)")
right.axhline(TRUE_MU, color="grey", label="true")
right.plot(guesses, "o-", markersize=3, label="guess")
right.set(xlabel="step of gradient descent", ylabel="μ", xticks=range(0, 21, 5))
left.legend()
right.legend()
figure.savefig(sys.argv[1], dpi=120)
