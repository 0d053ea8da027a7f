//! Each ordering and back end against the matrix that it factors.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;
use crate::kernel::Lanes;
use crate::kernel::simd::Four;
use crate::linear::factorization::Breakdown;
use crate::support::Isa;

/// A number in [−1, 1) that depends on the keys alone.
fn noise(a: usize, b: usize) -> f64 {
    let mixed = (a as u64 * 1_000_003 + b as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 11) as f64 / (1u64 << 52) as f64 - 1.0
}

fn graph(size: usize, is_edge: impl Fn(usize, usize) -> bool) -> Lists {
    let mut graph = Lists::with_capacity(size, 0);
    for a in 0..size {
        let neighbours = (0..size).filter(|&b| a == b || is_edge(a.min(b), a.max(b)));
        graph.items.extend(neighbours.map(|b| b as u32));
        graph.close();
    }
    graph
}

fn lattice(side: usize) -> Lists {
    graph(side.pow(3), |a, b| [1, side, side * side].iter().any(|&step| b - a == step && b / step % side > 0))
}

/// One vertex, none coupled, a chain, a star, a clique, two random parts with loose ends, and a lattice.
fn graphs() -> [Lists; 7] {
    [
        graph(1, |_, _| true),
        graph(9, |_, _| false),
        graph(40, |a, b| b == a + 1),
        graph(30, |a, _| a == 0),
        graph(37, |_, _| true),
        graph(560, |a, b| a % 2 == b % 2 && noise(a, b) > 0.975),
        lattice(7),
    ]
}

/// An entry of the matrix less the identity, which is diagonally dominant. If it is not symmetric,
/// the rows of each block are then rotated, so that the pivots must be searched for.
fn entry(graph: &Lists, Shape { block, symmetric }: Shape, given_row: usize, column: usize) -> f64 {
    let row = if symmetric { given_row } else { given_row / block * block + (given_row + 1) % block };
    if row == column {
        (2 * block * graph.get(row / block).len()) as f64
    } else if symmetric {
        noise(row.min(column), row.max(column))
    } else if given_row == column {
        -1.0
    } else {
        noise(row, column)
    }
}

fn assemble<C: Column, const B: usize>(graph: &Lists, shape: Shape, factor: &mut dyn Factorization<C, B>) {
    let (slots, positions) = (factor.slots(graph), factor.positions().to_vec());
    let matrix = factor.identity();
    for vertex in 0..graph.len() {
        for (&other, &slot) in graph.get(vertex).iter().zip(&slots[graph.range(vertex)]) {
            for (row, column) in (0..B * B).map(|at| (at / B, at % B)) {
                let value = entry(graph, shape, B * vertex + row, B * other as usize + column);
                if positions[vertex] >= positions[other as usize] {
                    matrix.lower[slot as usize][column].entries_mut()[row] += value;
                } else if !shape.symmetric {
                    matrix.upper[slot as usize][row].entries_mut()[column] += value;
                }
            }
        }
    }
}

/// Solves for the right-hand side that a known solution gives, and checks that it comes back.
fn solve<C: Column, const B: usize>(
    graph: &Lists,
    shape: Shape,
    factor: &mut dyn Factorization<C, B>,
    isa: Isa,
) -> Vec<f64> {
    assemble(graph, shape, factor);
    assert_eq!(factor.eliminate(isa, &|| false), Ok(()));
    let (known, positions) = (|row: usize| noise(row, 0), factor.positions().to_vec());
    let mut values = vec![C::default(); graph.len()];
    for row in 0..B * graph.len() {
        let columns =
            graph.get(row / B).iter().flat_map(|&other| (0..B).map(move |at| B * other as usize + at));
        let product: f64 = columns.map(|column| entry(graph, shape, row, column) * known(column)).sum();
        values[positions[row / B] as usize].entries_mut()[row % B] = known(row) + product;
    }
    factor.solve(isa, &mut values);
    let solution: Vec<f64> =
        positions.iter().flat_map(|&at| &values[at as usize].entries()[..B]).copied().collect();
    assert!(solution.iter().enumerate().all(|(row, value)| (value - known(row)).abs() < 1e-12), "{shape:?}");
    solution
}

fn strategies(graph: &Lists, shape: Shape) -> Vec<Strategy> {
    let by_degree = Ordering::minimum_degree(graph, usize::MAX).unwrap();
    let orderings = [by_degree.dissected(graph, usize::MAX), Some(by_degree)];
    let both = |ordering| {
        [Strategy::supernodal(graph, shape, &ordering), Strategy::blocks(shape, Arc::new(ordering))]
    };
    orderings.into_iter().flatten().flat_map(both).collect()
}

fn shapes(block: usize) -> [Shape; 2] {
    [true, false].map(|symmetric| Shape { block, symmetric })
}

#[test]
fn every_back_end_solves_its_system() {
    fn check<C: Column, const B: usize>(graph: &Lists) {
        for strategy in shapes(B).into_iter().flat_map(|shape| strategies(graph, shape)) {
            let mut factor = strategy.build::<C, B>(graph, false, None);
            for (_, isa) in Isa::available() {
                solve(graph, strategy.shape, &mut *factor, isa);
            }
        }
    }
    for graph in graphs() {
        check::<Four, 3>(&graph);
        check::<Lanes, 6>(&graph);
    }
}

#[test]
fn every_back_end_solves_with_the_transpose() {
    fn check<C: Column, const B: usize>(graph: &Lists) {
        for strategy in shapes(B).into_iter().flat_map(|shape| strategies(graph, shape)) {
            let mut factor = strategy.build::<C, B>(graph, false, None);
            solve(graph, strategy.shape, &mut *factor, Isa::best());
            // b·A⁻ᵀa = a·A⁻¹b.
            let [forth, back] = [(true, 1, 2), (false, 2, 1)].map(|(transposed, given, other)| {
                let mut values = vec![C::default(); graph.len()];
                let rows = 0..B * graph.len();
                rows.clone().for_each(|row| values[row / B].entries_mut()[row % B] = noise(row, given));
                factor.set_transposed(transposed);
                factor.solve(Isa::best(), &mut values);
                rows.map(|row| values[row / B].entries()[row % B] * noise(row, other)).sum::<f64>()
            });
            assert!((forth - back).abs() < 1e-12, "{:?}: {forth} and {back}", strategy.shape);
        }
    }
    for graph in graphs() {
        check::<Four, 3>(&graph);
        check::<Lanes, 6>(&graph);
    }
}

#[test]
fn threads_change_no_bit_of_a_factor() {
    fn check<C: Column, const B: usize>(graph: &Lists) {
        for shape in shapes(B) {
            let strategy = Strategy::choose(graph, shape, usize::MAX, None).unwrap();
            assert!(matches!(strategy.back_end, BackEnd::Supernodal(_)));
            let solution = |threads: usize| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| {
                    solve(graph, shape, &mut *strategy.build::<C, B>(graph, true, None), Isa::best())
                })
            };
            let alone = solution(1);
            assert!([2, 7].into_iter().all(|threads| solution(threads) == alone));
        }
    }
    check::<Four, 3>(&lattice(13));
    check::<Lanes, 6>(&lattice(12));
}

#[test]
fn a_bad_pivot_is_reported_and_leaves_no_trace() {
    let graph = lattice(7);
    for strategy in shapes(6).into_iter().flat_map(|shape| strategies(&graph, shape)) {
        let mut factor = strategy.build::<Lanes, 6>(&graph, false, None);
        let singular = (!strategy.shape.symmetric).then_some(0.0);
        for pivot in [f64::NAN, f64::INFINITY].into_iter().chain(singular) {
            let slot = factor.slot(100, 100) as usize;
            factor.identity().lower[slot][4].0[4] = pivot;
            assert_eq!(factor.eliminate(Isa::best(), &|| false), Err(Breakdown::Pivot));
        }
        solve(&graph, strategy.shape, &mut *factor, Isa::best());
    }
}

#[test]
fn a_long_elimination_stops_when_asked() {
    let graph = lattice(14);
    for strategy in strategies(&graph, Shape { block: 3, symmetric: true }) {
        let (mut factor, polls) = (strategy.build::<Four, 3>(&graph, false, None), AtomicUsize::new(0));
        factor.identity();
        let outcome = factor.eliminate(Isa::best(), &|| polls.fetch_add(1, Relaxed) > 0);
        assert_eq!((outcome, polls.into_inner()), (Err(Breakdown::Stopped), 2));
    }
}

#[test]
fn only_a_large_pile_gets_dissection_and_panels() {
    let choice = |graph: &Lists| {
        let strategy =
            Strategy::choose(graph, Shape { block: 6, symmetric: true }, usize::MAX, None).unwrap();
        (strategy.dissected, matches!(strategy.back_end, BackEnd::Supernodal(_)))
    };
    assert_eq!(choice(&lattice(5)), (false, false));
    assert_eq!(choice(&graph(3000, |a, b| b - a < 4)), (false, false));
    assert_eq!(choice(&lattice(16)), (true, true));
}

/// The partitioner would take a pass over the whole graph for each of them.
#[test]
fn loose_parts_and_those_that_hang_on_one_vertex_are_not_dissected() {
    let (core, size) = (lattice(7), 7usize.pow(3));
    let graph = graph(size + 600, |a, b| match b.checked_sub(size) {
        None => core.get(a).contains(&(b as u32)),
        Some(extra) => (a >= size && (a - size) / 3 == extra / 3) || (a == 100 && extra < 300),
    });
    let ordering =
        Ordering::minimum_degree(&graph, usize::MAX).unwrap().dissected(&graph, usize::MAX).unwrap();
    assert!(ordering.order[..600].iter().all(|&vertex| vertex as usize >= size));
}

#[test]
fn a_kept_strategy_respects_the_room_of_each_solve() {
    let (graph, shape, workspace) = (lattice(10), Shape { block: 6, symmetric: false }, Workspace::default());
    let bytes =
        |room, workspace| Strategy::choose(&graph, shape, room, workspace).map(|strategy| strategy.bytes);
    let needed = bytes(usize::MAX, None).unwrap();
    for rooms in [[needed / 10, usize::MAX, needed - 1], [usize::MAX, needed - 1, needed / 10]] {
        let workspace = Workspace::default();
        for room in rooms {
            let found =
                Strategy::choose(&graph, shape, room, Some(&workspace)).map(|strategy| strategy.bytes);
            assert_eq!(found, bytes(room, None));
            assert!(found.is_none_or(|bytes| bytes <= room));
        }
    }
    assert_eq!([(); 2].map(|()| bytes(usize::MAX, Some(&workspace))), [Some(needed); 2]);
    assert_eq!(workspace.reuses(), 1);
}
