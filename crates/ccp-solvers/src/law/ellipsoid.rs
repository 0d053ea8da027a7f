//! T and its derivative for any contact, in a metric with another weight R on each row.
//!
//! In such a metric every group is an ellipsoid. With c = μ²R/R_n, a group's nearest point at the height h is
//! γ = z·ch/(ch + t), where its pull t ≥ 0 makes q = (c/μ)z/(ch + t) a unit vector, or is 0.
//! Under the relaxed model h = z_n + Σt; under Coulomb's, h = z_n.

use std::ops::Range;

use ccp_core::Law;
use smallvec::SmallVec;

/// Newton's method ends long before this: after one step for each group, if the groups are round.
const MOST_STEPS: usize = 100;
/// A relative change below which those steps have ended.
const SETTLED: f64 = 4.0 * f64::EPSILON;

pub(crate) type Short = SmallVec<[f64; 8]>;
/// Is given the terms of a matrix, each with its row and column.
pub(crate) type Terms<'a> = &'a mut dyn FnMut(usize, usize, f64);

#[derive(Debug, Clone, Copy, Default)]
struct Row {
    mu: f64,
    /// c.
    squared_axis: f64,
    /// (c/μ)z.
    load: f64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Pull {
    t: f64,
    /// Σq²/(ch + t).
    slope: f64,
    /// −dt/dh.
    stiffness: f64,
}

fn pull(rows: &[Row], height: f64) -> Pull {
    let rows = rows.iter().filter(|row| row.load != 0.0);
    let widest = rows.clone().fold(0.0, |most: f64, row| most.max(row.squared_axis));
    let whole = rows.clone().map(|row| row.load * row.load).sum::<f64>().sqrt() - widest * height;
    // Each row alone bounds t from below too, which matters when their axes are far apart.
    let least = rows.clone().fold(whole, |t, row| t.max(row.load.abs() - row.squared_axis * height));
    let mut found = Pull { t: least.max(0.0), ..Pull::default() };
    for _ in 0..MOST_STEPS {
        let (mut length_squared, mut slope, mut weighted) = (0.0, 0.0, 0.0);
        for row in rows.clone() {
            let inverse = (row.squared_axis * height + found.t).recip();
            let part = (row.load * inverse).powi(2);
            length_squared += part;
            slope += part * inverse;
            weighted += part * inverse * row.squared_axis;
        }
        if found.t == 0.0 && length_squared <= 1.0 {
            return Pull::default();
        }
        (found.slope, found.stiffness) = (slope, weighted / slope);
        let excess = f64::sqrt(length_squared) - 1.0;
        if excess.is_nan() || excess <= SETTLED {
            break;
        }
        found.t += excess * length_squared / slope;
    }
    found
}

/// Each group's rows, counted from the normal.
fn groups(law: &Law) -> impl Iterator<Item = Range<usize>> {
    law.groups().scan(1, |first, group| {
        *first += group.len();
        Some(*first - group.len()..*first)
    })
}

/// z ← T(z). `add` is given the terms of W = T′/R.
pub(crate) fn map(law: &Law, coulomb: bool, metric: &[f64], z: &mut [f64], add: Option<Terms>) {
    let (normal, mobility) = (z[0] + law.cohesion(), metric[0].recip());
    let row = |((&mu, weight), z): ((&f64, &f64), &f64)| {
        let lever = mu * weight * mobility;
        Row { mu, squared_axis: mu * lever, load: lever * z }
    };
    let mu = [&0.0].into_iter().chain(law.groups().flatten());
    let rows: SmallVec<[Row; 8]> = mu.zip(metric).zip(&*z).map(row).collect();

    // h − z_n − Σt(h) is concave and rising, so Newton's steps from below never overshoot.
    let (mut height, mut stiffness, mut pulls) = (normal.max(0.0), 1.0, SmallVec::<[Pull; 4]>::new());
    for _ in 0..MOST_STEPS {
        pulls.clear();
        pulls.extend(groups(law).map(|group| pull(&rows[group], height)));
        if coulomb {
            break;
        }
        stiffness = 1.0 + pulls.iter().map(|pull| pull.stiffness).sum::<f64>();
        let rise = (normal + pulls.iter().map(|pull| pull.t).sum::<f64>() - height) / stiffness;
        if rise.is_nan() || rise <= SETTLED * height {
            break;
        }
        height += rise;
    }
    z.iter_mut().zip(&rows).filter(|(_, row)| height == 0.0 || row.mu == 0.0).for_each(|(z, _)| *z = 0.0);
    z[0] = height - law.cohesion();
    if height == 0.0 {
        return;
    }

    // As the height changes, T moves along the ray.
    let (mut ray, mut diagonal): (Short, Short) =
        (smallvec::smallvec![0.0; z.len()], smallvec::smallvec![0.0; z.len()]);
    ray[0] = 1.0;
    for (group, pull) in groups(law).zip(&pulls) {
        for at in group.filter(|&at| rows[at].mu > 0.0) {
            let Row { mu, squared_axis, load } = rows[at];
            let inverse = (squared_axis * height + pull.t).recip();
            diagonal[at] = height * mu * mu * inverse;
            if pull.t > 0.0 {
                z[at] *= squared_axis * height * inverse;
                ray[at] = load * inverse * mu * inverse / pull.slope;
            }
        }
    }
    let Some(add) = add else { return };
    for (group, pull) in groups(law).zip(&pulls) {
        for row in group.clone() {
            add(row, row, mobility * diagonal[row]);
            group.clone().for_each(|column| {
                add(row, column, -mobility * height * pull.slope * ray[row] * ray[column])
            });
        }
    }
    for row in 0..ray.len() {
        for column in 0..if coulomb { 1 } else { ray.len() } {
            add(row, column, mobility * ray[row] * ray[column] / stiffness);
        }
    }
}

/// Coulomb's term Σ‖μ_g u_g‖₂.
pub(crate) fn slip_term(law: &Law, u: &[f64]) -> f64 {
    let slip = |(mu, rows): (&[f64], Range<usize>)| {
        mu.iter().zip(&u[rows]).map(|(mu, u)| (mu * u).powi(2)).sum::<f64>().sqrt()
    };
    law.groups().zip(groups(law)).map(slip).sum()
}
