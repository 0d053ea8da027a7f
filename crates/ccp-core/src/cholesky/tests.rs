use std::sync::Arc;

use sprs::{CsMat, TriMat};

use super::*;
use crate::sparse::scatter;

/// Springs between the neighbours of a cube of nodes with `stride` rows each, plus `mass`, plus a skew part.
fn lattice(side: usize, stride: usize, mass: f64, skew: f64) -> CsMat<f64> {
    let (nodes, irregular) = (side.pow(3), |at: usize| (at as f64 * at as f64).sin());
    let mut matrix = TriMat::new((stride * nodes, stride * nodes));
    for (node, step) in (0..nodes).flat_map(|node| [1, side, side * side].map(|step| (node, step))) {
        if node / step % side + 1 == side {
            continue;
        }
        for (i, j) in (0..stride).flat_map(|i| (0..stride).map(move |j| (i, j))) {
            let stiffness = f64::from(i == j) + irregular(node + step + i) * irregular(node + step + j);
            let [a, b] = [node, node + step].map(|node| stride * node);
            matrix.add_triplet(a + i, a + j, stiffness);
            matrix.add_triplet(b + i, b + j, stiffness);
            matrix.add_triplet(a + i, b + j, skew - stiffness);
            matrix.add_triplet(b + j, a + i, -skew - stiffness);
        }
    }
    (0..stride * nodes).for_each(|row| matrix.add_triplet(row, row, mass));
    matrix.to_csc()
}

fn factored(matrix: &CsMat<f64>, symmetric: bool) -> Result<Cholesky, Breakdown> {
    let sum = Sum { m: matrix, products: None };
    let mut factor = Cholesky::new(Arc::new(Analysis::new(&Graph::of(sum), usize::MAX).unwrap()), symmetric);
    factor.factor(sum, &|_| false).map(|()| factor)
}

#[test]
fn whole_partial_and_sparse_solves_agree_with_the_matrix() {
    for (side, stride, skew) in [(2, 1, 0.0), (7, 1, 0.2), (5, 2, 0.0), (8, 3, 0.0), (7, 3, 0.1)] {
        let matrix = lattice(side, stride, 0.01, skew);
        let (factor, size) = (factored(&matrix, skew == 0.0).unwrap(), matrix.rows());
        let mut unit = vec![0.0; size];
        unit[1] = 1.0;
        for (side, matrix) in [(Side::Right, matrix.clone()), (Side::Left, matrix.transpose_view().to_csc())]
        {
            let (mut solved, mut product) = (unit.clone(), vec![0.0; size]);
            factor.solve_from(side, &mut solved);
            scatter(&matrix, &solved, &mut product);
            assert!(product.iter().zip(&unit).all(|(found, wanted)| (found - wanted).abs() < 1e-12));
        }
        factor.solve(&mut unit);
        let (mut partial, place) = (vec![0.0; size], |row: usize| factor.analysis.position[row] as usize);
        partial[place(1)] = 1.0;
        factor.solve_within(&factor.reach([1, 5].into_iter()), &mut partial);
        assert!((partial[place(5)] - unit[5]).abs() < 1e-12);
        let [left, right] = [Side::Left, Side::Right].map(|side| {
            let mut column = SparseVector::default();
            factor.forward_sparse(side, (&[1], &[1.0]), &mut column);
            column.values
        });
        assert!((crate::norm::dot(&left, &right) - unit[1]).abs() < 1e-12);
    }
}

#[test]
fn a_singular_matrix_has_one_pinned_row_for_each_free_motion_and_an_indefinite_one_none() {
    for stride in 1..=3 {
        assert_eq!(factored(&lattice(7, stride, 0.0, 0.0), true).unwrap().pinned().count(), stride);
        assert!(matches!(factored(&lattice(7, stride, -1e-4, 0.0), true), Err(Breakdown::Indefinite(_))));
    }
    let hidden = CsMat::new_csc((2, 2), vec![0, 1, 3], vec![1, 0, 1], vec![1.0; 3]);
    assert_eq!(factored(&hidden, true).err(), Some(Breakdown::Indefinite(0)));
}
