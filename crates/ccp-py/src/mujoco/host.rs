//! MuJoCo's memory and functions, reached without linking against it.
//!
//! Python says where each field lies in the installed release, after checking that against MuJoCo's own bindings.
//! MuJoCo moves its rows in every step, so each use follows the pointer anew. A call into MuJoCo takes `&mut self`,
//! which ends every borrow of its memory.

#![allow(unsafe_code, non_snake_case)]

use std::ffi::{c_int, c_void};

use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// Declares the offsets of a structure's fields, each with the C type that it must have.
macro_rules! offsets {
    ($name:ident in $structure:literal: $($field:ident $type:literal),+ $(,)?) => {
        struct $name {
            $($field: usize,)+
        }

        impl $name {
            fn read(library: &Bound<PyAny>) -> PyResult<Self> {
                let offset = |field, kind| library.call_method1("offset", ($structure, field, kind))?.extract();
                Ok(Self { $($field: offset(stringify!($field), $type)?,)+ })
            }
        }
    };
}

offsets!(InModel in "mjModel":
    nq "mjtSize", nv "mjtSize", na "mjtSize", nout "mjtSize", njnt "mjtSize", ngeom "mjtSize", nC "mjtSize",
    nD "mjtSize", nsensordata "mjtSize", opt "mjOption",
    jnt_type "int *", jnt_qposadr "int *", jnt_dofadr "int *", jnt_actuatorid "int *", dof_jntid "int *",
    dof_damping "mjtNum *", dof_dampingpoly "mjtNum *", geom_bodyid "int *",
    D_rownnz "int *", D_rowadr "int *", D_colind "int *", mapM2D "int *", mapD2M "int *",
);
offsets!(InOptions in "mjOption":
    timestep "mjtNum", integrator "int", cone "int", jacobian "int", noslip_iterations "int",
    disableflags "int", enableflags "int",
);
offsets!(InData in "mjData":
    ncon "int", nefc "int", nJ "int", time "mjtNum", flg_rnepost "mjtBool", solver_niter "int [20]",
    qpos "mjtNum *", qvel "mjtNum *", act "mjtNum *", act_dot "mjtNum *", qacc "mjtNum *",
    qacc_smooth "mjtNum *", qacc_warmstart "mjtNum *", qfrc_smooth "mjtNum *", qfrc_constraint "mjtNum *", sensordata "mjtNum *",
    actuator_length "mjtNum *", actuator_velocity "mjtNum *", M "mjtNum *", qDeriv "mjtNum *", contact "mjContact *",
    efc_type "int *", efc_id "int *", efc_state "int *", efc_J "mjtNum *", efc_J_rownnz "int *", efc_J_rowadr "int *",
    efc_J_colind "int *", efc_frictionloss "mjtNum *", efc_KBIP "mjtNum *", efc_R "mjtNum *", efc_vel "mjtNum *",
    efc_aref "mjtNum *", efc_b "mjtNum *", efc_force "mjtNum *",
);
offsets!(InContact in "mjContact":
    dist "mjtNum", pos "mjtNum [3]", frame "mjtNum [9]", includemargin "mjtNum", friction "mjtNum [5]",
    geom "int [2]", flex "int [2]", elem "int [2]", vert "int [2]",
);

/// mjNISLAND and mjNPOLY, which Python has checked.
const ISLANDS: usize = 20;
pub(super) const DAMPING_POWERS: usize = 2;
/// mjOBJ_JOINT.
const JOINT: c_int = 3;

/// The options that choose what a step does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Choices([i32; 6]);

#[derive(Debug, Clone, Copy)]
pub(super) struct Contact {
    /// The distance beyond the margin.
    pub(super) gap: f64,
    pub(super) margin: f64,
    pub(super) position: [f64; 3],
    pub(super) frame: [[f64; 3]; 3],
    pub(super) friction: [f64; 5],
    /// The two sides' geoms, flexes, elements and vertices, or −1.
    pub(super) geom: [i32; 2],
    pub(super) flex: [i32; 2],
    pub(super) parts: [[i32; 2]; 2],
}

/// MuJoCo's functions of a model and its data.
#[derive(Debug, Clone, Copy)]
pub(super) enum Stage {
    Step1,
    Actuation,
    Acceleration,
    Constraint,
    SensorAcc,
    CheckAcc,
    CompareInverse,
    Euler,
    Implicit,
}

const STAGES: [&str; 9] = [
    "mj_step1",
    "mj_fwdActuation",
    "mj_fwdAcceleration",
    "mj_fwdConstraint",
    "mj_sensorAcc",
    "mj_checkAcc",
    "mj_compareFwdInv",
    "mj_Euler",
    "mj_implicit",
];

/// Exported functions that Python's bindings lack.
struct Derivatives {
    smooth: unsafe extern "C" fn(*const c_void, *mut c_void, c_int),
    free_bias: unsafe extern "C" fn(*const c_void, *const c_void, c_int, *mut f64),
    actuator_damping: unsafe extern "C" fn(*const c_void, c_int, c_int, *mut f64) -> f64,
}

pub(super) struct Host {
    /// The model's and the data's Python objects, which keep the memory at the two addresses alive.
    pub(super) objects: Py<PyTuple>,
    model: usize,
    data: usize,
    in_model: InModel,
    in_options: InOptions,
    in_data: InData,
    in_contact: InContact,
    contact_size: usize,
    /// These go through the bindings, which turn MuJoCo's errors into exceptions and run users' callbacks.
    stages: Vec<Py<PyAny>>,
    distance: Py<PyAny>,
    derivatives: Derivatives,
}

/// # Safety
/// A `T` lies at the address.
unsafe fn value<T: Copy>(address: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { (address as *const T).read() }
}

/// # Safety
/// A pointer lies at the address. It is null, or leads to `length` values that nothing else uses during `'a`.
unsafe fn array<T>(address: usize, length: usize) -> *mut [T] {
    // SAFETY: the caller's promise.
    let start = std::ptr::NonNull::new(unsafe { value::<*mut T>(address) });
    let (start, length) = start.map_or((std::ptr::NonNull::dangling(), 0), |start| (start, length));
    std::ptr::slice_from_raw_parts_mut(start.as_ptr(), length)
}

/// Declares the sizes of a structure.
macro_rules! sizes {
    ($base:ident $offsets:ident $type:ty: $($name:ident),+) => {$(
        pub(super) fn $name(&self) -> usize {
            // SAFETY: the field has this offset and type.
            unsafe { value::<$type>(self.$base + self.$offsets.$name) }.max(0) as usize
        }
    )+};
}

/// Declares the arrays of a structure, each with the length that MuJoCo's header gives it.
macro_rules! arrays {
    ($base:ident $offsets:ident $type:ty: $($name:ident $(/ $mutable:ident)? [$size:ident $(* $each:expr)?]),+ $(,)?) => {$(
        arrays!(@ $base $offsets $type, $name $($mutable)? [$size 1 $(* $each)?]);
    )+};
    (@ $base:ident $offsets:ident $type:ty, $name:ident [$size:ident $each:expr]) => {
        #[allow(clippy::identity_op)]
        pub(super) fn $name(&self) -> &[$type] {
            // SAFETY: the field has this offset, type and length, and only `&mut self` changes it.
            unsafe { &*array(self.$base + self.$offsets.$name, self.$size() * $each) }
        }
    };
    (@ $base:ident $offsets:ident $type:ty, $name:ident $mutable:ident [$size:ident $each:expr]) => {
        #[allow(dead_code, clippy::identity_op)]
        pub(super) fn $name(&self) -> &[$type] {
            // SAFETY: the field has this offset, type and length, and only `&mut self` changes it.
            unsafe { &*array(self.$base + self.$offsets.$name, self.$size() * $each) }
        }

        #[allow(clippy::identity_op)]
        pub(super) fn $mutable(&mut self) -> &mut [$type] {
            // SAFETY: as above, and no other borrow is left.
            unsafe { &mut *array(self.$base + self.$offsets.$name, self.$size() * $each) }
        }
    };
}

impl Host {
    /// `library` is `ccp._mujoco_library`.
    pub(super) fn new(library: &Bound<PyAny>, model: &Bound<PyAny>, data: &Bound<PyAny>) -> PyResult<Self> {
        let (model_address, data_address) = library.call_method1("addresses", (model, data))?.extract()?;
        let (mujoco, exported) = (library.getattr("mujoco")?, |name| {
            library.call_method1("exported", (name,))?.extract::<usize>()
        });
        // SAFETY: these are the addresses of functions that MuJoCo declares so, and its library stays loaded.
        #[allow(clippy::missing_transmute_annotations)]
        let derivatives = unsafe {
            Derivatives {
                smooth: std::mem::transmute(exported("mjd_smooth_vel")?),
                free_bias: std::mem::transmute(exported("mjd_freeBias_vel")?),
                actuator_damping: std::mem::transmute(exported("mj_actuatorDamping")?),
            }
        };
        Ok(Self {
            objects: PyTuple::new(model.py(), [model, data])?.unbind(),
            model: model_address,
            data: data_address,
            in_model: InModel::read(library)?,
            in_options: InOptions::read(library)?,
            in_data: InData::read(library)?,
            in_contact: InContact::read(library)?,
            contact_size: library.call_method1("size", ("mjContact",))?.extract()?,
            stages: STAGES
                .iter()
                .map(|name| mujoco.getattr(name).map(Bound::unbind))
                .collect::<PyResult<_>>()?,
            distance: mujoco.getattr("mj_geomDistance")?.unbind(),
            derivatives,
        })
    }

    sizes!(model in_model i64: nq, nv, na, nout, njnt, ngeom, nC, nD, nsensordata);
    sizes!(data in_data i32: ncon, nefc, nJ);
    arrays!(model in_model i32:
        jnt_type[njnt], jnt_qposadr[njnt], jnt_dofadr[njnt], jnt_actuatorid[njnt], dof_jntid[nv], geom_bodyid[ngeom],
        D_rownnz[nv], D_rowadr[nv], D_colind[nD], mapM2D[nD], mapD2M[nC],
    );
    arrays!(model in_model f64: dof_damping[nv], dof_dampingpoly[nv * DAMPING_POWERS]);
    arrays!(data in_data f64:
        qpos / qpos_mut[nq], qvel / qvel_mut[nv], act / act_mut[na], act_dot / act_dot_mut[na], qacc / qacc_mut[nv],
        qacc_smooth[nv], qacc_warmstart / qacc_warmstart_mut[nv], qfrc_smooth[nv],
        qfrc_constraint / qfrc_constraint_mut[nv], sensordata / sensordata_mut[nsensordata],
        actuator_length / actuator_length_mut[nout], actuator_velocity / actuator_velocity_mut[nout], M[nC], qDeriv[nD],
        efc_J[nJ], efc_frictionloss[nefc], efc_KBIP[nefc * 4], efc_R[nefc], efc_vel[nefc], efc_aref[nefc],
        efc_b / efc_b_mut[nefc], efc_force / efc_force_mut[nefc],
    );
    // The last three exist only beside a sparse Jacobian.
    arrays!(data in_data i32:
        efc_type[nefc], efc_id[nefc], efc_state / efc_state_mut[nefc],
        efc_J_rownnz[nefc], efc_J_rowadr[nefc], efc_J_colind[nJ],
    );

    pub(super) fn timestep(&self) -> f64 {
        // SAFETY: the field has this offset and type.
        unsafe { value(self.model + self.in_model.opt + self.in_options.timestep) }
    }

    pub(super) fn choices(&self) -> Choices {
        let InOptions { integrator, cone, jacobian, noslip_iterations, disableflags, enableflags, .. } =
            self.in_options;
        let offsets = [integrator, cone, jacobian, noslip_iterations, disableflags, enableflags];
        // SAFETY: the fields have these offsets and this type.
        Choices(offsets.map(|offset| unsafe { value(self.model + self.in_model.opt + offset) }))
    }

    pub(super) fn time_mut(&mut self) -> &mut f64 {
        // SAFETY: the field has this offset and type, and no other borrow is left.
        unsafe { &mut *((self.data + self.in_data.time) as *mut f64) }
    }

    /// Has force sensors compute the bodies' forces anew, and shows the iterations as those of one island.
    pub(super) fn mark_solved(&mut self, iterations: usize) {
        let mut counts = [0; ISLANDS];
        counts[0] = i32::try_from(iterations).unwrap_or(i32::MAX);
        // SAFETY: the fields have these offsets and types, and no other borrow is left.
        unsafe {
            ((self.data + self.in_data.flg_rnepost) as *mut u8).write(0);
            ((self.data + self.in_data.solver_niter) as *mut [i32; ISLANDS]).write(counts);
        }
    }

    /// # Panics
    /// If there is no such contact.
    pub(super) fn contact(&self, index: usize) -> Contact {
        assert!(index < self.ncon(), "MuJoCo's row names a contact that it does not have");
        // SAFETY: the array has `ncon` structures of this size, whose fields have these offsets and types.
        unsafe {
            let (at, fields) = (
                value::<usize>(self.data + self.in_data.contact) + index * self.contact_size,
                &self.in_contact,
            );
            let margin = value(at + fields.includemargin);
            Contact {
                gap: value::<f64>(at + fields.dist) - margin,
                margin,
                position: value(at + fields.pos),
                frame: value(at + fields.frame),
                friction: value(at + fields.friction),
                geom: value(at + fields.geom),
                flex: value(at + fields.flex),
                parts: [value(at + fields.elem), value(at + fields.vert)],
            }
        }
    }

    pub(super) fn run(&mut self, py: Python, stage: Stage) -> PyResult<()> {
        self.stages[stage as usize].bind(py).call1(self.objects.bind(py)).map(drop)
    }

    /// The distance between two geoms, or `most` if it is larger.
    pub(super) fn distance(&mut self, py: Python, [first, second]: [i32; 2], most: f64) -> PyResult<f64> {
        let (model, data): (Bound<PyAny>, Bound<PyAny>) = self.objects.extract(py)?;
        self.distance.bind(py).call1((model, data, first, second, most, py.None()))?.extract()
    }

    /// Sets `qDeriv` to the derivative of the smooth forces by the velocities, as the implicit integrators do.
    pub(super) fn differentiate(&mut self, with_bias: bool) {
        // SAFETY: the data belongs to the model, and no borrow of it is left.
        unsafe { (self.derivatives.smooth)(self.model as _, self.data as _, with_bias.into()) }
    }

    /// The derivative of a free body's bias force by its velocities, by rows.
    pub(super) fn free_bias_derivative(&self, joint: usize) -> [[f64; 6]; 6] {
        assert_eq!(self.jnt_type()[joint], 0, "expected a free joint");
        let mut block = [[0.0; 6]; 6];
        // SAFETY: the joint exists and is free, and the function writes only the 36 values.
        unsafe {
            (self.derivatives.free_bias)(
                self.model as _,
                self.data as _,
                joint as _,
                block.as_mut_ptr().cast(),
            )
        };
        block
    }

    /// The linear damping that actuators give a joint. Their higher powers are added to `powers`.
    pub(super) fn actuator_damping(&self, joint: usize, powers: &mut [f64; DAMPING_POWERS]) -> f64 {
        assert!(joint < self.njnt(), "MuJoCo's degree of freedom names a joint that it does not have");
        // SAFETY: the joint exists, and the function writes only mjNPOLY values.
        unsafe {
            (self.derivatives.actuator_damping)(self.model as _, JOINT, joint as _, powers.as_mut_ptr())
        }
    }
}
