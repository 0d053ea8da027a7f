//! What a solver must survive.

use std::f64::consts::TAU;
use std::fmt;

use crate::case::{Case, Constraint, Row};

/// A way to state a [`Case`] that leaves its physics as it is. The solver must solve each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Property {
    /// The case as it is.
    Answer,
    /// Its constraints and its bodies in another order.
    Permutation,
    /// The tangents of each round cone turned about the normal.
    Rotation,
    /// Masses a thousand times smaller, and speeds a million times.
    SmallUnits,
    /// Masses a million times larger, and speeds a thousand times.
    LargeUnits,
}

impl Property {
    /// All of them, in the order that they are tried.
    #[doc(hidden)]
    pub const ALL: &'static [Self] =
        &[Self::Answer, Self::Permutation, Self::Rotation, Self::SmallUnits, Self::LargeUnits];

    /// Its name in tables, such as `small units`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Permutation => "permutation",
            Self::Rotation => "rotation",
            Self::SmallUnits => "small units",
            Self::LargeUnits => "large units",
        }
    }

    /// The case, stated this way. Its planted solution follows along.
    #[doc(hidden)]
    pub fn restate(self, case: &Case) -> Case {
        let mut case = case.clone();
        match self {
            Self::Answer => case,
            Self::Permutation => {
                case.constraints.sort_by(|a, b| a.lot.total_cmp(&b.lot));
                let reversed: Vec<usize> = (0..case.bodies.len()).rev().collect();
                case.with_bodies(&reversed).with_contacts_first()
            }
            Self::Rotation => {
                case.constraints.iter_mut().for_each(turn_tangents);
                case
            }
            Self::SmallUnits => case.in_units(1e-3, 1e-6),
            Self::LargeUnits => case.in_units(1e6, 1e3),
        }
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

fn turn_tangents(Constraint { law, rows, lot, .. }: &mut Constraint) {
    let (sin, cos) = (TAU * *lot).sin_cos();
    let mut first = 1;
    for group in law.groups() {
        if matches!(group, [a, b] if a == b) {
            let (a, b) = (&rows[first], &rows[first + 1]);
            (rows[first], rows[first + 1]) = (mixed(a, cos, b, sin), mixed(a, -sin, b, cos));
        }
        first += group.len();
    }
}

fn mixed(a: &Row, of_a: f64, b: &Row, of_b: f64) -> Row {
    let mix = |a: f64, b: f64| of_a * a + of_b * b;
    let directions =
        a.directions.iter().zip(&b.directions).map(|(a, b)| std::array::from_fn(|at| mix(a[at], b[at])));
    Row {
        directions: directions.collect(),
        impulse: mix(a.impulse, b.impulse),
        velocity: mix(a.velocity, b.velocity),
    }
}
