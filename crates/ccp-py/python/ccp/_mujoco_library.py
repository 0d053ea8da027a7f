"""Where the installed MuJoCo keeps its fields and functions, so that the native module can do without its headers.

The offsets follow from the declarations that MuJoCo ships. Each is checked against what its own bindings read.
"""

from __future__ import annotations

import ctypes
import functools
import math
import sys
from typing import Any

import mujoco
import numpy as np
from mujoco.introspect import ast_nodes, structs

_SCALARS = {
    "char": ctypes.c_char, "mjtByte": ctypes.c_uint8, "mjtBool": ctypes.c_bool, "int": ctypes.c_int,
    "float": ctypes.c_float, "double": ctypes.c_double, "mjtNum": ctypes.c_double, "mjtSize": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64, "size_t": ctypes.c_size_t, "uintptr_t": ctypes.c_size_t,
}  # fmt: skip
# It has an entry in every array that the native module reads.
_PROBE = """<mujoco><option jacobian="sparse" cone="elliptic" integrator="implicit" noslip_iterations="7">
<flag energy="enable" refsafe="disable"/></option><worldbody><geom type="plane" size="1 1 1" margin=".01"/>
<body pos="1 2 .09"><freejoint/><geom size=".1"/>
  <body pos="0 0 1"><joint name="a" frictionloss="1"/><geom name="g" size=".2"/></body></body></worldbody>
<actuator><general joint="a" dyntype="filter"/><motor joint="a"/><motor joint="a"/></actuator>
<sensor><framequat objtype="geom" objname="g"/></sensor></mujoco>"""


def _unknown(what: str) -> ValueError:
    return ValueError(f"ccp.mujoco does not know MuJoCo {mujoco.__version__}: {what}; update ccp")


def _c_type(declared: Any) -> Any:
    if isinstance(declared, ast_nodes.PointerType):
        return ctypes.c_void_p
    if isinstance(declared, ast_nodes.ArrayType):
        return _c_type(declared.inner_type) * math.prod(declared.extents)
    if isinstance(declared, ast_nodes.ValueType):
        return _SCALARS.get(declared.name) or _structure(declared.name)
    base = ctypes.Union if isinstance(declared, ast_nodes.AnonymousUnionDecl) else ctypes.Structure
    return type("Fields", (base,), {"_fields_": [(field.name, _c_type(field.type)) for field in declared.fields]})


@functools.cache
def _structure(name: str) -> Any:
    if name not in structs.STRUCTS:
        raise _unknown(f"it has the type {name}")
    return _c_type(structs.STRUCTS[name])


@functools.cache
def _samples() -> dict[str, tuple[Any, int]]:
    """An object of each structure, with its address."""
    if (mujoco.MJTNUM_BYTES, mujoco.mjNPOLY, int(mujoco.mjtObj.mjOBJ_JOINT)) != (8, 2, 3):
        raise _unknown("its numbers are not doubles, or its constants have changed")
    model = mujoco.MjModel.from_xml_string(_PROBE)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data)
    contacts = _structure("mjData").from_address(data._address).contact
    if contacts + _structure("mjContact").pos.offset != data.contact.pos.ctypes.data:
        raise _unknown("its contacts are not where it declares them")
    return {
        "mjModel": (model, model._address),
        "mjOption": (model.opt, model._address + _structure("mjModel").opt.offset),
        "mjData": (data, data._address),
        "mjContact": (data.contact[0], contacts),
    }


def size(structure: str) -> int:
    return ctypes.sizeof(_structure(structure))


@functools.cache
def offset(structure: str, field: str, c_type: str) -> int:
    """Where a field lies, if it has this type."""
    if not any(each.name == field and str(each.type) == c_type for each in structs.STRUCTS[structure].fields):
        raise _unknown(f"its {structure} has no {c_type} {field}")
    sample, address = _samples()[structure]
    ours, theirs = getattr(_structure(structure).from_address(address), field), getattr(sample, field)
    if c_type in ("int *", "mjtNum *"):
        theirs = theirs.ctypes.data
    # The fields of a structure in it are checked in their turn.
    if c_type not in ("mjOption", "mjContact *") and not np.array_equal(ours, theirs):
        raise _unknown(f"its {structure}.{field} is not where it declares it")
    return int(getattr(_structure(structure), field).offset)


@functools.cache
def exported(function: str) -> int:
    """The address of a function of MuJoCo's library."""
    # Elsewhere than on Windows, a library also answers for those that it is linked against.
    library = ctypes.CDLL("mujoco.dll" if sys.platform == "win32" else mujoco._functions.__file__)
    if not hasattr(library, function):
        raise _unknown(f"its library has no {function}")
    return ctypes.cast(getattr(library, function), ctypes.c_void_p).value or 0


def addresses(model: Any, data: Any) -> tuple[int, int]:
    """Those of the two structures, if they belong together."""
    if not isinstance(model, mujoco.MjModel) or not isinstance(data, mujoco.MjData):
        raise TypeError(f"expected an MjModel and an MjData, found {type(model).__name__} and {type(data).__name__}")
    lengths = {"qpos": model.nq, "qvel": model.nv, "act": model.na, "actuator_length": model.nout, "M": model.nC}
    lengths |= {"qDeriv": model.nD, "sensordata": model.nsensordata, "xpos": model.nbody, "geom_xpos": model.ngeom}
    for name, length in lengths.items():
        if len(getattr(data, name)) != length:
            raise ValueError(
                f"the data is another model's: its {name} has {len(getattr(data, name))} entries, not {length}"
            )
    return model._address, data._address
