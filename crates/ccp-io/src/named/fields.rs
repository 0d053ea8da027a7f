//! A problem as named values, ready for a writer.

use std::borrow::Cow;

use ccp_core::{Cones, Friction, Problem, Sites, is_triangular};
use sprs::CsMat;

use super::constraints::{ByRow, constraints_json};
use super::{LAWS_VERSION, PLAIN_VERSION};
use crate::reorder;

pub(super) const POSITIONS: &str = "contact_positions";
pub(super) const FRAMES: &str = "contact_frames";
pub(super) const BODIES: &str = "contact_bodies";
pub(super) const NAMES: &str = "body_names";

pub(crate) enum Field<'a> {
    Text(String),
    /// A list in JSON, and one text of several lines elsewhere.
    Lines(Vec<String>),
    /// Text that a JSON file holds without quotes.
    Json(String),
    Count(usize),
    Number(f64),
    Vector(Cow<'a, [f64]>),
    Matrix(Cow<'a, CsMat<f64>>),
}

pub(crate) type Fields<'a> = Vec<(&'static str, Field<'a>)>;

/// How laws other than plain cones are written.
#[derive(Clone, Copy)]
pub(crate) enum Laws {
    Listed,
    ByRow,
}

/// Where each of the problem's rows is written.
pub(crate) fn written_rows(cones: &Cones, normal_last: bool) -> Vec<usize> {
    let mut places: Vec<usize> = (0..cones.rows()).collect();
    if normal_last {
        reorder::put_normals_last(cones, &mut places);
    }
    places
}

pub(crate) fn problem_fields(problem: &Problem, laws: Laws, normal_last: bool) -> Fields<'_> {
    let cones = problem.cones();
    // A reader takes a triangle for half of a symmetric matrix, unless it is told otherwise.
    let triangular =
        [problem.n(), problem.m(), problem.compliance()].into_iter().flatten().any(is_triangular);
    let version = if cones.is_plain() && !normal_last && !triangular { PLAIN_VERSION } else { LAWS_VERSION };
    let mut fields = vec![
        ("version", Field::Count(version)),
        ("title", Field::Text(problem.title().to_owned())),
        ("model", Field::Text(problem.model().to_string())),
    ];
    fields.extend(normal_last.then_some(("normal_last", Field::Count(1))));
    fields.extend(triangular.then_some(("mirror", Field::Count(0))));
    fields.extend(law_fields(cones, laws));
    fields.extend(friction_fields(cones));

    let order = normal_last.then(|| reorder::inverse(&written_rows(cones, true)));
    let matrix = |matrix, reorder: fn(CsMat<f64>, &[usize]) -> CsMat<f64>| match &order {
        Some(order) => Cow::Owned(reorder(CsMat::clone(matrix), order)),
        None => Cow::Borrowed(matrix),
    };
    let per_row = |values| match &order {
        Some(order) => Field::Vector(reorder::values(values, order).into()),
        None => Field::Vector(Cow::Borrowed(values)),
    };
    let arrays = [
        ("N", problem.n().map(|n| Field::Matrix(matrix(n, reorder::rows_and_columns)))),
        ("M", problem.m().map(|m| Field::Matrix(Cow::Borrowed(m)))),
        ("D", problem.d().map(|d| Field::Matrix(matrix(d, reorder::columns)))),
        ("r", (!problem.is_global()).then(|| per_row(problem.r()))),
        ("k", problem.k().map(|k| Field::Vector(k.into()))),
        ("b", problem.b().map(per_row)),
        (
            "compliance",
            problem.compliance().map(|c| diagonal_or_matrix(matrix(c, reorder::rows_and_columns))),
        ),
    ];
    fields.extend(arrays.into_iter().filter_map(|(name, field)| Some((name, field?))));
    fields.extend(problem.sites().into_iter().flat_map(site_fields));
    fields
}

fn site_fields(sites: &Sites) -> Fields<'_> {
    let numbers = |pairs: &[[usize; 2]]| pairs.as_flattened().iter().map(|&body| body as f64).collect();
    let fields = [
        (POSITIONS, sites.positions().map(|points| Field::Vector(points.as_flattened().into()))),
        (FRAMES, sites.frames().map(|frames| Field::Vector(frames.as_flattened().as_flattened().into()))),
        (BODIES, sites.bodies().map(|pairs| Field::Vector(numbers(pairs)))),
        (NAMES, sites.names().map(|names| Field::Lines(names.to_vec()))),
    ];
    fields.into_iter().filter_map(|(name, field)| Some((name, field?))).collect()
}

fn law_fields(cones: &Cones, laws: Laws) -> Fields<'_> {
    match laws {
        _ if cones.is_plain() => vec![
            ("dim", Field::Count(cones.dim())),
            ("unilaterals", Field::Count(cones.unilaterals())),
            ("bilaterals", Field::Count(cones.bilaterals())),
            ("mu", Field::Vector(cones.mu().into())),
        ],
        Laws::Listed => vec![("constraints", Field::Json(constraints_json(cones)))],
        Laws::ByRow => {
            let ByRow { kinds, mu, mut cohesion, lower, upper } = ByRow::of(cones);
            if cohesion.iter().all(|&cohesion| cohesion == 0.0) {
                cohesion.clear();
            }
            let vectors = [
                ("row_kind", kinds),
                ("row_mu", mu),
                ("cohesion", cohesion),
                ("lower", lower),
                ("upper", upper),
            ];
            let filled = vectors.into_iter().filter(|(_, values)| !values.is_empty());
            filled.map(|(name, values)| (name, Field::Vector(values.into()))).collect()
        }
    }
}

fn diagonal_or_matrix(matrix: Cow<'_, CsMat<f64>>) -> Field<'_> {
    if matrix.iter().any(|(_, (row, column))| row != column) {
        return Field::Matrix(matrix);
    }
    Field::Vector((0..matrix.rows()).map(|row| matrix.get(row, row).copied().unwrap_or(0.0)).collect())
}

/// The friction set and its normal estimate, unless the set is the circular cone.
pub(crate) fn friction_fields(cones: &Cones) -> impl Iterator<Item = (&'static str, Field<'_>)> {
    let set = Some(cones.friction()).filter(|set| *set != Friction::Cone);
    let set = set.map(|set| ("friction", Field::Text(set.to_string())));
    set.into_iter()
        .chain(cones.normal_estimate().map(|values| ("normal_estimate", Field::Vector(values.into()))))
}
