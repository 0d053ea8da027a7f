"""Independent reader and residuals for frictional contact problems.

Shares no code with the product, so that it can judge the product's answers.
Convention: M v = k + D g, u = D'v + b = N g + r. Contact rows come first,
`dim` to a contact with the normal first; unilateral, then bilateral rows follow.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

if TYPE_CHECKING:
    import h5py

ELLIPSE_STEPS = 8
BISECTIONS = 30


@dataclass
class Problem:
    dim: int
    mu: np.ndarray
    local: tuple[sp.csr_matrix, np.ndarray] | None = None  # N, r
    # A global problem's data, each None in a local one.
    M: Any = None
    D: Any = None
    k: Any = None
    b: Any = None
    compliance: np.ndarray | None = None  # added to the diagonal of N
    unilaterals: int = 0
    file_rows: np.ndarray | None = None  # where each row stands in the file, if elsewhere
    mu_r: np.ndarray | None = None  # with it `dim` is 5, and the last two rows resist rolling

    def from_file_order(self, values: object) -> np.ndarray:
        g = np.asarray(values, dtype=float)
        return g if self.file_rows is None else g[self.file_rows]

    @property
    def contact_rows(self) -> int:
        return self.dim * len(self.mu)

    @cached_property
    def mass_inverse(self) -> sp.csr_matrix:
        """M inverted one connected block at a time."""
        count, label = connected_components(self.M, directed=False)
        order = np.argsort(label, kind="stable")
        sizes = np.bincount(label, minlength=count)
        starts = np.cumsum(sizes) - sizes
        M = self.M.tocsr()
        inverse = sp.csr_matrix(M.shape)
        for size in np.unique(sizes):
            dofs = order[starts[sizes == size][:, None] + np.arange(size)]
            rows = np.repeat(dofs, size, axis=1).ravel()
            cols = np.tile(dofs, size).ravel()
            blocks = np.asarray(M[rows, cols]).reshape(-1, size, size)
            inverse += sp.csr_matrix((np.linalg.inv(blocks).ravel(), (rows, cols)), M.shape)
        return inverse

    @cached_property
    def N(self) -> sp.csr_matrix:
        if self.local:
            return self.local[0]
        N = self.D.T @ self.mass_inverse @ self.D
        return sp.csr_matrix(N if self.compliance is None else N + sp.diags(self.compliance))

    @cached_property
    def r(self) -> np.ndarray:
        return self.local[1] if self.local else self.b + self.D.T @ (self.mass_inverse @ self.k)

    def project(self, g: np.ndarray) -> np.ndarray:
        """Nearest point of the friction cones; bilateral rows are free."""
        cones = g[: self.contact_rows].reshape(-1, self.dim)
        normal, tangent = cones[:, 0], np.linalg.norm(cones[:, 1:], axis=1)
        inside = (tangent <= self.mu * normal) & (normal >= 0)
        height = np.maximum(normal + self.mu * tangent, 0) / (1 + self.mu**2)
        shrink = np.divide(self.mu * height, tangent, out=np.zeros_like(height), where=tangent > 0)
        edge = np.column_stack([height, cones[:, 1:] * shrink[:, None]])
        rest = g[self.contact_rows :].copy()
        rest[: self.unilaterals] = np.maximum(rest[: self.unilaterals], 0)
        return np.concatenate([np.where(inside[:, None], cones, edge).ravel(), rest])

    def velocity(self, g: np.ndarray, model: str) -> np.ndarray:
        """u for the relaxed model; u + (mu |u_t|, 0, 0) for Coulomb's."""
        u = self.N @ g + self.r
        if model == "coulomb":
            cones = u[: self.contact_rows].reshape(-1, self.dim)
            cones[:, 0] += self.mu * np.linalg.norm(cones[:, 1:], axis=1)
        return u

    def residual(self, g: np.ndarray, model: str, kind: str = "scaled") -> float:
        """The `scaled` or the `fclib` residual of docs/cli.md."""
        if kind not in ("scaled", "fclib"):
            raise ValueError(f"this reader has no {kind} residual")
        if self.mu_r is not None:
            return self.rolling_residual(g, model, kind)
        w, size = np.ones(len(g)), np.linalg.norm(self.r)
        if kind == "scaled":
            w, size = self.N.diagonal().copy(), np.linalg.norm(self.project(-self.r)) or size
            cones = w[: self.contact_rows].reshape(-1, self.dim)
            cones[:] = cones.mean(axis=1, keepdims=True)
            w[w <= 0] = 1.0
        gap = w * g - self.project(w * g - self.velocity(g, model))
        return self.floored(gap, w * g, g) / float(size or 1.0)

    def floored(self, gap: np.ndarray, weighted: np.ndarray, g: np.ndarray) -> float:
        """The length of the natural map, but never below what very large impulses or friction could hide."""
        rounding = 4 * np.finfo(float).eps * np.linalg.norm(weighted)
        normal = (self.N @ g + self.r)[: self.contact_rows : self.dim]
        sinking = np.linalg.norm(np.minimum(normal, 0)) / 4
        return float(np.max([np.linalg.norm(gap), rounding, sinking]))

    def rolling_residual(self, g: np.ndarray, model: str, kind: str) -> float:
        """Taken in variables that give each friction row the normal's mobility, by Alart and Curnier's map."""
        if self.mu_r is None or (model, kind) != ("coulomb", "scaled") or min(self.mu.min(), self.mu_r.min()) <= 0:
            raise ValueError("with rolling, this reader needs Coulomb's model, `scaled` and positive coefficients")
        diagonal = self.N.diagonal().reshape(-1, 5)
        stretch = np.sqrt(diagonal[:, :1] / diagonal)
        axes = np.repeat([self.mu, self.mu_r], 2, axis=0).T / stretch[:, 1:]
        x = diagonal[:, :1] * g.reshape(-1, 5) / stretch
        u, r = ((self.N @ g + self.r).reshape(-1, 5) * stretch, self.r.reshape(-1, 5) * stretch)
        size = np.linalg.norm(project_rolling(-r, axes)) or np.linalg.norm(r) or 1.0
        return self.floored(x - clip_groups(x - u, axes, np.maximum(x - u, 0)[:, 0])[0], x, g) / float(size)

    def objective(self, g: np.ndarray) -> float:
        return float(0.5 * g @ (self.N @ g) + self.r @ g)


def clip_groups(z: np.ndarray, axes: np.ndarray, height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows of five numbers: the nearest points with this normal at which the tangents and the rolling rows each
    lie in an ellipse of semi-axes `axes` times the normal, and how hard the two groups pull on that normal."""
    groups, squares, height = z[:, 1:].reshape(-1, 2, 2), axes.reshape(-1, 2, 2) ** 2, height[:, None]
    # A group is z a²h / (a²h + t) for its pull t. Newton's steps on 1/√total = 1 rise to t.
    pull, bent = np.zeros(groups.shape[:2]), squares * np.maximum(height, 1e-60)[:, :, None]
    for _ in range(ELLIPSE_STEPS):
        terms = squares * (groups / (bent + pull[:, :, None])) ** 2
        total, slope = terms.sum(axis=2), (terms / (bent + pull[:, :, None])).sum(axis=2)
        pull += np.divide(total * (np.sqrt(total) - 1), slope, out=np.zeros_like(pull), where=total > 1)
    return np.column_stack([height, (groups * bent / (bent + pull[:, :, None])).reshape(-1, 4)]), pull.sum(axis=1)


def project_rolling(z: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The nearest such points of any normal, by bisection on it."""
    low, high = np.zeros(len(z)), np.linalg.norm(z, axis=1)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_low = middle < z[:, 0] + clip_groups(z, axes, middle)[1]
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return clip_groups(z, axes, low)[0]


def has_rolling(path: Path) -> bool:
    """Whether this is an FCLIB or Siconos file of rolling contacts in three dimensions."""
    if path.suffix in (".hdf5", ".h5"):
        import h5py

        with h5py.File(path) as file:
            return "fclib_global_rolling" in file
    return path.suffix == ".dat" and re.match(r"5\s+\d+\s+[012]\s", path.read_text()) is not None


def load(path: str | Path) -> Problem:
    path = Path(path)
    if path.is_dir():
        return load_chrono(path)
    return {".hdf5": load_fclib, ".h5": load_fclib, ".json": load_json}.get(path.suffix, load_siconos)(path)


def load_json(path: Path) -> Problem:
    data = json.loads(path.read_text())
    dim, unilaterals = data.get("dim", 3), data.get("unilaterals", 0)
    load = np.array(data["r" if "r" in data else "b"], float)
    contacts = (len(load) - unilaterals - data.get("bilaterals", 0)) // dim
    problem = Problem(dim, np.full(contacts, data["mu"], float), unilaterals=unilaterals)
    if "N" in data:
        problem.local = (json_matrix(data["N"]).tocsr(), load)
        return problem
    problem.M, problem.D = json_matrix(data["M"]), json_matrix(data["D"])
    # With r in place of k and b, bodies at rest and b = r give the same impulses.
    problem.k, problem.b = np.array(data.get("k", np.zeros(problem.M.shape[0])), float), load
    compliance = data.get("compliance")
    if np.ndim(compliance) == 1:
        problem.compliance = np.array(compliance, float)
    elif compliance is not None:
        matrix = json_matrix(compliance)
        if (matrix - sp.diags(matrix.diagonal())).count_nonzero():
            raise ValueError("this reader takes only a diagonal compliance")
        problem.compliance = matrix.diagonal()
    return problem


def json_matrix(data: dict | list) -> sp.csc_matrix:
    if isinstance(data, list):
        return sp.csc_matrix(np.array(data, float))
    return sp.csc_matrix((data["values"], (data["rows"], data["cols"])), data["shape"], float)


def load_chrono(folder: Path) -> Problem:
    (stem,) = (str(path).removesuffix("Cq.dat") for path in folder.glob("*Cq.dat"))

    def numbers(name: str) -> np.ndarray:
        return np.array(Path(f"{stem}{name}.dat").read_text().split(), float)

    def matrix(name: str, *shape: int) -> sp.csr_matrix:
        i, j, x = numbers(name).reshape(-1, 3).T
        return sp.csr_matrix((x, (i.astype(int) - 1, j.astype(int) - 1)), shape)

    k, b, code = numbers("f"), numbers("b"), numbers("fric")
    rows = np.concatenate([np.flatnonzero(kind) for kind in (code >= -1, code == -3, code == -2)])
    D = sp.csc_matrix(matrix("Cq", len(b), len(k))[rows].T)
    compliance = abs(matrix("E", len(b), len(b)).diagonal())[rows]
    M = sp.csc_matrix(matrix("H", len(k), len(k)))
    soft = compliance if compliance.any() else None
    return Problem(3, code[code >= 0], None, M, D, k, b[rows], soft, int((code == -3).sum()), rows)


def load_fclib(path: Path) -> Problem:
    import h5py  # slow to import, and an adapter never needs it

    with h5py.File(path) as file:
        if "fclib_local" in file:
            root = file["fclib_local"]
            if "V" in root:
                raise ValueError("this reader takes no local problem with bilateral rows")
            local = (fclib_matrix(root["W"]).tocsr(), root["vectors/q"][:])
            return Problem(int(root["spacedim"][0]), root["vectors/mu"][:], local)
        root = file["fclib_global_rolling" if "fclib_global_rolling" in file else "fclib_global"]
        D, b = fclib_matrix(root["H"]), root["vectors/w"][:]
        if "G" in root:
            D, b = sp.hstack([D, fclib_matrix(root["G"])]), np.concatenate([b, root["vectors/b"][:]])
        M, k = fclib_matrix(root["M"]), root["vectors/f"][:]
        if sp.tril(M, -1).nnz == 0:  # some exporters store the upper triangle alone
            M = sp.csc_matrix(M + sp.triu(M, 1).T)
        mu_r = root["vectors/mu_r"][:] if "mu_r" in root["vectors"] else None
        return Problem(int(root["spacedim"][0]), root["vectors/mu"][:], None, M, sp.csc_matrix(D), k, b, mu_r=mu_r)


def fclib_matrix(group: h5py.Group) -> sp.csc_matrix:
    m, n, nz = (int(group[key][0]) for key in ("m", "n", "nz"))
    p, i, x = group["p"][:], group["i"][:], group["x"][:]
    if nz >= 0:  # real files hold rows in `i` and columns in `p`, as CSparse does
        return sp.csc_matrix((x[:nz], (i[:nz], p[:nz])), (m, n))
    layout = sp.csc_matrix if nz == -1 else sp.csr_matrix
    return sp.csc_matrix(layout((x[: p[-1]], i[: p[-1]], p), (m, n)))


def load_siconos(path: Path) -> Problem:
    text = re.sub(r"(?m)^CSparse Version.*$", "", path.read_text())
    words = iter(text.replace(",", " ").split())
    dim, contacts = int(next(words)), int(next(words))
    first, rows = siconos_matrix(words), dim * contacts
    rest = list(words)
    words = iter(rest)
    if first.shape[0] == rows and len(rest) <= rows + (2 if dim == 5 else 1) * contacts + 1:
        r = take(words, rows)
        problem = Problem(dim, take(words, contacts), (first.tocsr(), r))
    else:
        D = siconos_matrix(words)
        k, b = take(words, first.shape[0]), take(words, rows)
        problem = Problem(dim, take(words, contacts), None, first, D, k, b)
    problem.mu_r = take(words, contacts) if dim == 5 else None
    return problem


def take(words: Iterator[str], count: int, kind: type = float) -> np.ndarray:
    return np.array([kind(next(words)) for _ in range(count)], dtype=kind)


def siconos_matrix(words: Iterator[str]) -> sp.csc_matrix:
    storage, m, n = take(words, 3, int)
    if storage == 0:
        take(words, 2, int)
        return sp.csc_matrix(take(words, m * n).reshape(n, m).T)
    entries = siconos_blocks(words) if storage == 1 else siconos_sparse(words, n)
    i, j, x = np.array(list(entries)).reshape(-1, 3).T
    return sp.csc_matrix((x, (i.astype(int), j.astype(int))), (m, n))


def siconos_blocks(words: Iterator[str]) -> Iterator[tuple[int, int, float]]:
    _, block_rows, block_cols = take(words, 3, int)
    row_edge, col_edge = np.r_[0, take(words, block_rows, int)], np.r_[0, take(words, block_cols, int)]
    pointers, blocks = take(words, 2, int)
    start, column = take(words, pointers, int), take(words, blocks, int)
    for row in range(pointers - 1):
        for col in column[start[row] : start[row + 1]]:
            next(words)
            for j in range(col_edge[col], col_edge[col + 1]):
                for i in range(row_edge[row], row_edge[row + 1]):
                    yield i, j, float(next(words))


def siconos_sparse(words: Iterator[str], columns: int) -> Iterator[tuple[int, int, float]]:
    next(words)
    triplet = next(words) == "triplet:"
    while next(words) != "nnz:":
        pass
    count = int(next(words))
    if triplet:
        for _ in range(count):
            i, j, _, x = take(words, 4, str)
            yield int(i), int(j), float(x)
        return
    take(words, 2, str)
    for j in range(columns):
        header = take(words, 7, str)  # col J : locations FIRST to LAST
        for _ in range(int(header[4]), int(header[6]) + 1):
            i, _, x = take(words, 3, str)
            yield int(i), j, float(x)
