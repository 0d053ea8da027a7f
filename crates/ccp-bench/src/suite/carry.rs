//! Carries impulses from one time step to the next. Files do not say which contact is which.

use std::collections::HashMap;

use ccp_core::Problem;
use ccp_core::sprs::{CsMat, CsVecView};

/// The cosine between two normal rows of D above which they may be one contact.
const ALIKE: f64 = 0.9;

/// A start for `next` from the impulses of `previous`, if their contacts can be matched.
///
/// With D, a contact follows the most similar one on the same bodies. Without it, only the order is left
/// to go by, and the steps must have the same rows.
pub(super) fn carry_over(previous: &Problem, impulses: &[f64], next: &Problem) -> Option<Vec<f64>> {
    let (old, new) = (previous.cones(), next.cones());
    let same_joints = (old.unilaterals(), old.bilaterals()) == (new.unilaterals(), new.bilaterals());
    let (from, to) = match (previous.d(), next.d()) {
        _ if old.dim() != new.dim() => return None,
        (Some(from), Some(to)) if from.rows() == to.rows() => (from, to),
        _ => return (same_joints && old.rows() == new.rows()).then(|| impulses.to_vec()),
    };
    let dim = new.dim();
    // A degree of freedom of the contact's normal row → the old contacts whose normal is strongest there.
    let mut by_freedom: HashMap<usize, Vec<usize>> = HashMap::new();
    for contact in 0..old.contacts() {
        let normal = column(from, dim * contact);
        if let Some((freedom, _)) = normal.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
            by_freedom.entry(freedom).or_default().push(contact);
        }
    }
    let (mut start, mut taken) = (vec![0.0; new.rows()], vec![false; old.contacts()]);
    for contact in 0..new.contacts() {
        let (first, normal) = (dim * contact, column(to, dim * contact));
        let candidates = normal.indices().iter().filter_map(|freedom| by_freedom.get(freedom)).flatten();
        let scored = candidates
            .filter(|&&other| !taken[other])
            .map(|&other| (other, cosine(normal, column(from, dim * other))));
        // Bodies may be listed the other way round, which flips the tangents but never the normal row.
        let Some((twin, _)) = scored.filter(|(_, cosine)| *cosine > ALIKE).max_by(|a, b| a.1.total_cmp(&b.1))
        else {
            continue;
        };
        taken[twin] = true;
        start[first] = impulses[dim * twin];
        let push = |row: usize| {
            (1..dim)
                .map(|t| impulses[dim * twin + t] * column(to, row).dot(column(from, dim * twin + t)))
                .sum()
        };
        fit_tangents(to, first + 1, push, &mut start[first + 1..first + dim]);
    }
    if same_joints {
        start[new.contact_rows()..].copy_from_slice(&impulses[old.contact_rows()..]);
    }
    start.iter_mut().filter(|impulse| !impulse.is_finite()).for_each(|impulse| *impulse = 0.0);
    Some(start)
}

fn column(d: &CsMat<f64>, row: usize) -> CsVecView<'_, f64> {
    d.outer_view(row).expect("D has a column for each row")
}

fn cosine(a: CsVecView<f64>, b: CsVecView<f64>) -> f64 {
    a.dot(b) / (a.l2_norm() * b.l2_norm())
}

/// Least squares for the tangent impulses from row `first` on, since tangents turn freely between steps.
/// `push` gives a tangent row's product with the old friction's impulse on the bodies.
fn fit_tangents(d: &CsMat<f64>, first: usize, push: impl Fn(usize) -> f64, out: &mut [f64]) {
    let gram = |a: usize, b: usize| column(d, first + a).dot(column(d, first + b));
    match out {
        [only] => *only = push(first) / gram(0, 0),
        [a, b] => {
            let (p, q, determinant) =
                (push(first), push(first + 1), gram(0, 0) * gram(1, 1) - gram(0, 1).powi(2));
            (*a, *b) = (
                (gram(1, 1) * p - gram(0, 1) * q) / determinant,
                (gram(0, 0) * q - gram(0, 1) * p) / determinant,
            );
        }
        _ => unreachable!("a contact has one or two tangents"),
    }
}

#[cfg(test)]
mod tests {
    use ccp_core::Cones;
    use ccp_core::sprs::TriMat;

    use super::*;

    /// Particles on a floor. Each contact is its particle and the angle of its first tangent.
    fn particles(contacts: &[(usize, f64)]) -> Problem {
        let mut d = TriMat::new((9, 3 * contacts.len()));
        for (i, &(body, angle)) in contacts.iter().enumerate() {
            let (sin, cos) = angle.sin_cos();
            for (freedom, row, value) in [(2, 0, 1.0), (0, 1, cos), (1, 1, sin), (0, 2, -sin), (1, 2, cos)] {
                d.add_triplet(3 * body + freedom, 3 * i + row, value);
            }
        }
        let cones = Cones::new(3, vec![0.5; contacts.len()]).unwrap();
        Problem::global(CsMat::eye(9), d.to_csc(), vec![0.0; 9], vec![0.0; 3 * contacts.len()], cones)
            .unwrap()
    }

    #[test]
    fn contacts_are_followed_through_reordering_and_turned_tangents() {
        let before = particles(&[(0, 0.0), (1, 0.0)]);
        let after = particles(&[(2, 0.0), (1, std::f64::consts::FRAC_PI_2), (0, 0.0)]);
        let start = carry_over(&before, &[1.0, 0.1, 0.2, 2.0, 0.3, 0.4], &after).unwrap();
        let expected = [0.0, 0.0, 0.0, 2.0, 0.4, -0.3, 1.0, 0.1, 0.2];
        assert!(start.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-14), "{start:?}");
    }

    #[test]
    fn local_steps_of_different_sizes_give_no_start() {
        let local = |n: usize| {
            Problem::local(CsMat::eye(3 * n), vec![0.0; 3 * n], Cones::new(3, vec![0.5; n]).unwrap()).unwrap()
        };
        assert_eq!(carry_over(&local(1), &[1.0, 0.0, 0.5], &local(1)), Some(vec![1.0, 0.0, 0.5]));
        assert_eq!(carry_over(&local(1), &[1.0, 0.0, 0.5], &local(2)), None);
    }
}
