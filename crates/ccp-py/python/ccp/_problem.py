"""Problems."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import index as as_integer
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _laws, _reuse
from ._arrays import Path, Vector, read_only, require_counts, row_list, triplets, vector
from ._parts import Factor, Work

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator

MATRICES = ("N", "M", "D", "compliance")
# Whether a matrix's rows and its columns follow the problem's rows.
BY_ROW = {"N": (True, True), "M": (False, False), "D": (False, True), "compliance": (True, True)}
# Plain cones are pickled as version 1.
PICKLE_VERSION = 2


def native_arrays(arrays: dict[str, Any]) -> dict[str, Any]:
    convert = {name: triplets if name in MATRICES else vector for name in arrays}
    return {name: None if value is None else convert[name](name, value) for name, value in arrays.items()}


def reordered(parts: dict[str, Any], file_rows: NDArray[np.intp]) -> dict[str, Any]:
    """Vectors and triplets in the native problem's row order, from the caller's."""
    rows, moved = len(file_rows), dict(parts)
    own_rows = np.argsort(file_rows).astype(np.uintp)
    for name in (name for name in ("r", "b") if parts[name] is not None):
        if len(parts[name]) != rows:
            raise ValueError(f"{name}: expected {rows} values, one per row, found {len(parts[name])}")
        moved[name] = parts[name][file_rows]
    for name in (name for name in MATRICES if parts[name] is not None):
        shape, *indices, entries = parts[name]
        if any(moves and length != rows for length, moves in zip(shape, BY_ROW[name], strict=True)):
            raise ValueError(f"{name}: its shape {shape} does not fit the problem's {rows} rows")
        places = (own_rows[index] if moves else index for index, moves in zip(indices, BY_ROW[name], strict=True))
        moved[name] = (shape, *places, entries)
    return moved


def either(ours: tuple[str, Any], theirs: tuple[str, Any]) -> Any:
    if ours[1] is not None and theirs[1] is not None:
        raise ValueError(f"{theirs[0]} is another name for {ours[0]}; give one of them")
    return theirs[1] if ours[1] is None else ours[1]


class Problem:
    """One time step: M v = k + D γ and u = Dᵀv + b + Cγ = Nγ + r, with γ in the friction cones.

    Give `N` and `r`; or `M`, `D`, `k` and `b`; or `M`, `D` and `r`. A matrix is dense or from SciPy, and a
    vector stands for a diagonal one. Rows run contacts first (`dim` each, normal first), then unilateral,
    then bilateral rows. `mu` is one number or one per contact. A problem copies its arrays and never changes.

    `mu_s` and `mu_r` give each contact a spinning row and rolling rows after its tangents, and `cohesion` lets it
    pull. `lower` and `upper` bound the last rows. Or `constraints` lists any laws in any order, as JSON files do.
    `normal_last` takes Pinocchio's row order, whose names `G`, `g` and `mus` stand for `N`, `r` and `mu`; `G` or `g`
    implies it. `mirror` says whether a matrix with one triangle is half of a symmetric one. By default, that of `M` or
    `compliance` is mirrored, and that of `N` is refused.

    A loaded problem keeps its file's row order in every array; `contact_rows` tells where the contacts are.
    Its attributes and their arrays are read-only: `replace` makes a problem with other data.
    """

    # The file that it was loaded from, and the JSON of the keywords that this took.
    _path: str | None = None
    _read_with = "{}"
    # What `replace` has changed since, beyond what those keywords can say.
    _replaced: tuple[str, ...] = ()

    def __init__(
        self,
        *,
        mu: ArrayLike | None = None,
        N: Any = None,
        r: ArrayLike | None = None,
        M: Any = None,
        D: Any = None,
        k: ArrayLike | None = None,
        b: ArrayLike | None = None,
        compliance: Any = None,
        dim: int = 3,
        unilaterals: int = 0,
        bilaterals: int = 0,
        model: str | None = None,
        title: str = "",
        mu_r: ArrayLike | None = None,
        mu_s: ArrayLike | None = None,
        cohesion: ArrayLike | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        intervals: int | None = None,
        constraints: Sequence[Mapping[str, Any]] | None = None,
        normal_last: bool | None = None,
        mirror: bool | None = None,
        G: Any = None,
        g: ArrayLike | None = None,
        mus: ArrayLike | None = None,
    ) -> None:
        require_counts(0, unilaterals=unilaterals, bilaterals=bilaterals)
        require_counts(2, dim=dim)
        N, r, mu = either(("N", N), ("G", G)), either(("r", r), ("g", g)), either(("mu", mu), ("mus", mus))
        if normal_last is None:
            normal_last = G is not None or g is not None
        arrays = {"N": N, "r": r, "M": M, "D": D, "k": k, "b": b, "compliance": compliance}
        parts = native_arrays(arrays)
        rows = next((len(parts[name]) for name in ("r", "b") if parts[name] is not None), 0)
        others = {"mu_r": mu_r, "mu_s": mu_s, "cohesion": cohesion, "lower": lower, "upper": upper}
        has_laws = any(value is not None for value in (*others.values(), intervals, constraints))
        laws, file_rows = None, None
        if has_laws or normal_last or mu is None:
            counts = {
                "dim": None if dim == 3 else dim,
                "unilaterals": unilaterals or None,
                "bilaterals": bilaterals or None,
            }
            named = others | counts | {"mu": mu, "intervals": intervals}
            laws, file_rows = _laws.arrange(rows, named, constraints, bool(normal_last))
        _reuse.refuse_file_order(arrays, parts, file_rows)
        if file_rows:
            parts = reordered(parts, np.array(file_rows))
        each = vector("mu", () if mu is None else mu)
        parts["mu"] = np.repeat(each, max(rows - unilaterals - bilaterals, 0) // dim) if len(each) == 1 else each
        parts |= {"dim": dim, "unilaterals": unilaterals, "bilaterals": bilaterals, "model": model, "title": title}
        parts["mirror"] = mirror
        self._adopt(
            _core.Problem(parts | {"laws": laws, "file_rows": file_rows, "friction": None, "normal_estimate": None})
        )
        defaults: dict[str, Any] = {"compliance": None, "model": None}
        defaults |= {"dim": 3, "unilaterals": 0, "bilaterals": 0} if constraints is None else {}
        unnamed = {key: default for key, default in defaults.items() if parts[key] == default}
        _reuse.warn_of_losses(arrays, unnamed | {"friction": "cone"} | ({} if has_laws else {"laws": None}))

    def replace(
        self,
        *,
        N: Any = None,
        r: ArrayLike | None = None,
        M: Any = None,
        D: Any = None,
        k: ArrayLike | None = None,
        b: ArrayLike | None = None,
        compliance: Any = None,
        mu: ArrayLike | None = None,
        model: str | None = None,
        title: str | None = None,
        mu_r: ArrayLike | None = None,
        mu_s: ArrayLike | None = None,
        cohesion: ArrayLike | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        mirror: bool | None = None,
    ) -> Problem:
        """A problem with these in place of its own, given in the row order of its attributes.

        It keeps all else, and reuses M's factor unless M is replaced. `mu` is one number or one per contact,
        and so are `mu_r`, `mu_s` and `cohesion`; `lower` and `upper` are one number or one per interval.
        """
        parts = native_arrays({"N": N, "r": r, "M": M, "D": D, "k": k, "b": b, "compliance": compliance})
        parts = reordered(parts, self._file_rows)
        others = {"mu_r": mu_r, "mu_s": mu_s, "cohesion": cohesion, "lower": lower, "upper": upper}
        changes = {name: value for name, value in others.items() if value is not None}
        parts["laws"] = _laws.replaced(self._own_laws, changes) if changes else None
        each = None if mu is None else vector("mu", mu)
        parts["mirror"] = mirror
        changed = Problem._of(self._native.replace(parts | {"mu": each, "model": model, "title": title}))
        changed._work, read_with = self._work, json.loads(self._read_with)
        if each is not None:
            read_with["mu"] = each.item() if len(each) == 1 else None
        changed._path, changed._read_with = self._path, json.dumps(read_with)
        untold = [name for name in (*MATRICES, "r", "k", "b") if parts[name] is not None] + list(changes)
        untold += ["mu"] if each is not None and len(each) != 1 else []
        changed._replaced = tuple(dict.fromkeys([*self._replaced, *untold]))
        return changed

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and hasattr(Problem, name):
            raise AttributeError(
                f"a problem never changes, so {name} is read-only; problem.replace(...) makes a new one"
            )
        super().__setattr__(name, value)

    def _adopt(self, native: _core.Problem) -> Problem:
        self._native, self._layout, self._work = native, native.layout(), Work()
        self._handed_out: list[_reuse.Shuffled] = []
        order = self._layout["file_rows"]
        self._file_rows = np.arange(self.rows) if order is None else np.array(order)
        return self

    @classmethod
    def _of(cls, native: _core.Problem) -> Problem:
        return cls.__new__(cls)._adopt(native)

    def __getstate__(self) -> dict[str, Any]:
        state = self._layout | {name: self._native.array(name) for name in (*MATRICES, "k", "b")}
        state |= {"path": self._path, "read_with": self._read_with, "replaced": self._replaced}
        state |= {"version": 1} if state["plain"] else {"version": PICKLE_VERSION, "laws": self._native.laws()}
        return state | {"r": self._native.array("r") if state["k"] is None else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > PICKLE_VERSION:
            raise ValueError("a later release of ccp pickled this problem; update ccp")
        self._adopt(_core.Problem({"laws": None, "mirror": False} | state))
        self._path, self._read_with = state.get("path"), state.get("read_with", "{}")
        self._replaced = state.get("replaced", ())

    def __repr__(self) -> str:
        kind = "local" if self.k is None else "global"
        return f"<ccp.Problem {self.title!r}: {kind}, {self.dim}D, {self.contacts} contacts, {self.rows} rows>"

    def _inward(self, name: str, values: ArrayLike) -> Vector:
        array = vector(name, values)
        if len(array) != self.rows:
            raise ValueError(f"{name}: expected {self.rows} values, one per row, found {len(array)}")
        return array[self._file_rows]

    def _outward(self, values: Vector) -> Vector:
        moved = np.empty_like(values)
        moved[self._file_rows] = values
        return moved

    def _hand_out(self, name: str, array: Any) -> Any:
        """For an array that follows the rows: has the constructor recognise it if their order is the file's."""
        if self._layout["file_rows"] is not None:
            self._handed_out.append(_reuse.Shuffled(name, array, self._file_rows))
            _reuse.HANDED_OUT.add(self._handed_out[-1])
        return read_only(array)

    def _matrix(self, name: str, parts: Any) -> csr_array | None:
        from scipy.sparse import csr_array  # slow to import, and most runs of a suite never need it

        if parts is None:
            return None
        shape, *indices, entries = parts
        places = (
            self._file_rows[index] if moves else index for index, moves in zip(indices, BY_ROW[name], strict=True)
        )
        matrix = csr_array((entries, tuple(index.astype(np.intp) for index in places)), shape)
        if name == "M":
            return read_only(matrix)
        self._work.has_matrix |= name != "compliance"
        origin = {key: self._layout[key] for key in ("dim", "unilaterals", "bilaterals", "friction")}
        origin["model"] = None if self.model == "relaxed" else self.model
        origin["compliance"] = (name == "D" and self._layout["has_compliance"]) or None
        origin["laws"] = not self._layout["plain"] or None
        setattr(matrix, _reuse.MARK, origin | {"file_rows": self._layout["file_rows"]})
        return self._hand_out(name, matrix)

    @property
    def title(self) -> str:
        """Its name; it may be empty."""
        return self._layout["title"]

    @property
    def model(self) -> str:
        """The friction law that a solve uses unless told otherwise."""
        return self._layout["model"]

    @property
    def friction(self) -> str:
        """The contacts' set, such as `cone`."""
        return self._layout["friction"]

    @property
    def dim(self) -> int:
        """Rows per contact, without those of rolling and spinning."""
        return self._layout["dim"]

    @property
    def mu(self) -> Vector:
        """Each contact's coefficient of sliding friction; the largest, if it is anisotropic."""
        return read_only(self._layout["mu"] if self._layout["plain"] else _laws.values(self._own_laws, "mu"))

    @cached_property
    def _own_laws(self) -> list[_laws.Law]:
        return [_laws.Law(*parts) for parts in self._native.laws()]

    def _turning(self, name: str) -> Vector | None:
        present = any(law.group(name) is not None for law in self._own_laws)
        return read_only(_laws.values(self._own_laws, name)) if present else None

    @property
    def mu_r(self) -> Vector | None:
        """Each contact's coefficient of rolling friction, if any contact has such rows."""
        return self._turning("mu_r")

    @property
    def mu_s(self) -> Vector | None:
        """Each contact's coefficient of spinning friction, if any contact has such a row."""
        return self._turning("mu_s")

    @property
    def cohesion(self) -> Vector:
        """The impulse with which each contact can pull."""
        return read_only(_laws.values(self._own_laws, "cohesion"))

    @property
    def lower(self) -> Vector:
        """Each interval's lower end."""
        return read_only(_laws.values(self._own_laws, "lower"))

    @property
    def upper(self) -> Vector:
        """Each interval's upper end."""
        return read_only(_laws.values(self._own_laws, "upper"))

    @property
    def intervals(self) -> int:
        """The number of bounded rows that are neither unilateral nor bilateral."""
        return self._layout["intervals"]

    def _placed_laws(self) -> list[tuple[_laws.Law, NDArray[np.intp]]]:
        ends = np.cumsum([law.rows for law in self._own_laws], dtype=np.intp)
        placed = zip(self._own_laws, np.split(self._file_rows.copy(), ends)[:-1], strict=True)
        return sorted(placed, key=lambda each: each[1][0])

    @property
    def constraints(self) -> list[dict[str, Any]]:
        """Each constraint's law as the constructor takes it, in the order of the arrays' rows."""
        return [law.as_dict() for law, _ in self._placed_laws()]

    @property
    def constraint_rows(self) -> list[NDArray[np.intp]]:
        """The rows of each of `constraints`, normal first."""
        return [rows for _, rows in self._placed_laws()]

    @property
    def contacts(self) -> int:
        """The number of contacts."""
        return len(self._layout["mu"])

    @property
    def unilaterals(self) -> int:
        """The number of unilateral rows."""
        return self._layout["unilaterals"]

    @property
    def bilaterals(self) -> int:
        """The number of bilateral rows."""
        return self._layout["bilaterals"]

    @property
    def rows(self) -> int:
        """The number of impulses."""
        return self._layout["rows"]

    @property
    def contact_rows(self) -> NDArray[np.intp]:
        """Each contact's rows, normal first: `impulses[problem.contact_rows]` has a row per contact."""
        if self._layout["plain"] or not self.contacts:
            return self._file_rows[: self.dim * self.contacts].reshape(-1, self.dim).copy()
        each = [rows for law, rows in self._placed_laws() if law.kind == "contact"]
        if len({len(rows) for rows in each}) > 1:
            raise ValueError("the contacts have different numbers of rows; constraint_rows lists them")
        return np.array(each)

    @cached_property
    def N(self) -> csr_array:
        """N with the compliance, formed on first use if need be."""
        return self._matrix("N", self._native.assemble_n())

    @cached_property
    def r(self) -> Vector:
        """The constraint velocities at zero impulse."""
        return self._hand_out("r", self._outward(self._native.array("r")))

    @cached_property
    def M(self) -> csr_array | None:
        """The mass matrix, if it was given."""
        return self._matrix("M", self._native.array("M"))

    @cached_property
    def D(self) -> csr_array | None:
        """The constraints' directions, a column per row of the problem, if it was given."""
        return self._matrix("D", self._native.array("D"))

    @cached_property
    def k(self) -> Vector | None:
        """A global problem's momenta at zero impulse."""
        values = self._native.array("k")
        return None if values is None else read_only(values)

    @cached_property
    def b(self) -> Vector | None:
        """A global problem's constraint velocities at rest."""
        values = self._native.array("b")
        return None if values is None else self._hand_out("b", self._outward(values))

    @cached_property
    def compliance(self) -> csr_array | None:
        """The compliance beside M and D, unless it is zero."""
        return self._matrix("compliance", self._native.array("compliance"))

    def residual(
        self, impulses: ArrayLike, model: str | None = None, kind: str = "scaled", velocities: ArrayLike | None = None
    ) -> float:
        """The measure that every solver is judged by. With the body `velocities`, it is the verdict on both."""
        own = None if velocities is None else vector("velocities", velocities)
        return self._native.evaluate(self._inward("impulses", impulses), model, kind, own)[0]

    def objective(self, impulses: ArrayLike) -> float:
        """½γᵀNγ + rᵀγ."""
        self._work.products += 1
        return self._native.evaluate(self._inward("impulses", impulses), None, "scaled")[1]

    def project(self, impulses: ArrayLike) -> Vector:
        """The nearest admissible impulses."""
        return self._outward(self._native.project(self._inward("impulses", impulses)))

    def gradient(self, impulses: ArrayLike, model: str | None = None) -> Vector:
        """û: Nγ + r without forming N, and under Coulomb's model with μ‖u_t‖ added to each normal."""
        self._work.products += 1
        return self._outward(self._native.gradient(self._inward("impulses", impulses), model))

    @cached_property
    def _operator(self) -> _core.Operator:
        return _core.Operator(self._native)

    def multiply(self, impulses: ArrayLike) -> Vector:
        """Nγ, on the tuned kernels. In a solver it counts as one product, as `gradient` and `objective` do."""
        self._work.products += 1
        return self._outward(self._operator.multiply(self._inward("impulses", impulses)))

    @property
    def operator(self) -> LinearOperator:
        """`multiply` as SciPy's iterative methods take it, and for `problem.operator @ x`."""
        from scipy.sparse.linalg import LinearOperator

        return LinearOperator((self.rows, self.rows), matvec=self.multiply, dtype=np.float64)

    def factor(self, rho: float) -> Factor:
        """Factors N + ρI, where ρ > 0, over the bodies or the contacts, whichever is cheaper."""
        self._work.factorizations += 1
        return Factor(self._operator.factor(rho), self._work, self._inward, self._outward)

    def project_derivative(self, impulses: ArrayLike) -> csr_array:
        """The derivative of `project` there, with a block for each constraint. On a kink it is that of one side."""
        from scipy.sparse import csr_array

        *indices, entries = _core.project_derivative(self._native, self._inward("impulses", impulses))
        return csr_array((entries, tuple(self._file_rows[places] for places in indices)), (self.rows, self.rows))

    def scaled(self) -> tuple[Problem, Vector]:
        """The same problem in the variables x = γ/s, where N has a unit diagonal, and the factors s."""
        native, factors = _core.scaled(self._native)
        scaled = Problem._of(native)
        scaled._work = self._work
        return scaled, self._outward(factors)

    def count(self, *, products: int = 0, factorizations: int = 0) -> None:
        """In a solver, reports work that it did with matrices of its own."""
        require_counts(0, products=products, factorizations=factorizations)
        self._work.products += as_integer(products)
        self._work.factorizations += as_integer(factorizations)
        self._work.is_reported = True

    def info(self) -> dict[str, str]:
        """Sizes, structure and conditioning in words, as `ccp info` prints them."""
        return dict(self._native.facts())

    def save(self, path: Path, *, normal_last: bool | None = None) -> None:
        """Writes it in the format of the extension, as `ccp convert` does, by default with the normals in place."""
        for note in self._native.save(path, normal_last):
            warnings.warn(note, stacklevel=2)


def load(
    path: Path,
    *,
    mu: float | None = None,
    dim: int | None = None,
    unilaterals: int | None = None,
    bilaterals: int | None = None,
    unilateral_rows: Sequence[int] | None = None,
    normal_last: bool | None = None,
    mirror: bool | None = None,
) -> Problem:
    """Reads a problem in any format. The keywords supply what an export lacks; the reader's notes are warnings."""
    require_counts(0, dim=dim, unilaterals=unilaterals, bilaterals=bilaterals)
    native, notes, read_with = _core.load(
        path, mu, (dim, unilaterals, bilaterals), row_list(unilateral_rows), normal_last, mirror
    )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    problem = Problem._of(native)
    problem._path, problem._read_with = os.path.abspath(path), read_with
    return problem
