//! Every instruction set's kernels against the problem's own scalar code.

use ccp_core::Residual;
use ccp_tests::{assert_close, localized, pile, rolling_pile};

use super::{GradientStep, Order, Packed, Product, Update};
use crate::Operator;
use crate::support::Isa;
use crate::support::small::{self, Vec3};
use crate::system::cases::{Case, cases, chunked_cases, oracle, plus, same, small_cases};

#[test]
fn the_portable_path_is_always_among_those_tested_and_on_arm_so_is_neon() {
    assert_eq!(Isa::available()[0].0, "portable");
    assert_eq!(Isa::available().iter().any(|(name, _)| *name == "neon"), cfg!(target_arch = "aarch64"));
}

#[test]
fn products_and_residuals_match_the_scalar_ones() {
    for case in cases() {
        let (Case { problem, system, x, .. }, mut u) = (&case, case.system.zeros());
        Product::new(case.setup()).velocities(system, x, &mut u);
        same(&u, &oracle(problem, system, x), 1e-11);

        let [mut impulses, mut tuned, mut plain] = [0; 3].map(|_| vec![0.0; problem.rows()]);
        system.write(x, &mut impulses);
        let judged = problem.residual(&impulses, problem.model(), Residual::Scaled);
        assert_close(&[system.residual(x, &u)], &[judged], 1e-10);
        problem.multiply(&impulses, &mut plain);
        Operator::on(problem, &case.machine).multiply(&impulses, &mut tuned);
        assert_close(&tuned, &plain, 1e-11);
    }
}

#[test]
fn a_fused_step_matches_its_definition() {
    for case in cases() {
        let (Case { problem, system, x, .. }, packed) = (&case, Packed::new(case.setup(), Order::Any));
        let previous: Vec<Vec3> = x.iter().map(|x| Vec3([x[0] * x[0], -x[1], 0.5 * x[2]])).collect();
        let points = [x, &previous].map(|x| packed.point(packed.pack(|block| x[block])));
        let [current, before] = &points;
        let step =
            GradientStep { current, previous: before, momentum: 0.7, length: 0.3, test_gradient: false };
        let (mut next, mut found) = (current.clone(), system.zeros());
        let sums = packed.gradient_step(step, &mut next, &mut Default::default());
        packed.unpack(&next.x, &mut found);

        let y = plus(x, 0.7, &plus(x, -1.0, &previous));
        let u = oracle(problem, system, &y);
        let mut gradient = u.clone();
        system.add_slip(&mut gradient);
        let mut expected = plus(&y, -0.3, &gradient);
        system.project(&mut expected);
        same(&found, &expected, 1e-11);
        let (d, response) = (plus(&expected, -1.0, &y), plus(&oracle(problem, system, &expected), -1.0, &u));
        let uphill = -small::inner(&d, &plus(&expected, -1.0, x));
        assert_close(&[sums.square, sums.uphill], &[small::inner(&d, &d), uphill], 1e-10);
        if problem.unsymmetric_columns().is_none() {
            assert_close(&[sums.curvature], &[small::inner(&d, &response)], 1e-9);
        }
    }
}

/// Sweeps one constraint after another with the problem's own matrix, and compares.
fn assert_sweep_is_sequential(case: &Case, order: Order) {
    let (Case { problem, system, x: start, .. }, packed) = (case, Packed::new(case.setup(), order));
    let (mut point, mut found) = (packed.point(packed.pack(|block| start[block])), system.zeros());
    let steps = vec![super::Lanes([0.4; 8]); packed.len()];
    packed.sweep(Update::Projected { steps: &steps, lambda: 0.9 }, &mut point);
    packed.unpack(&point.x, &mut found);

    let mut sequence: Vec<usize> =
        (0..packed.len()).flat_map(|pack| packed.members(pack)).map(|(_, block)| block).collect();
    if order == Order::Given {
        sequence.sort_unstable();
    }
    let (n, mut x, mut impulses) = (problem.assemble_n(), start.clone(), vec![0.0; problem.rows()]);
    let (mut velocities, spans) = (problem.r().to_vec(), Vec::from_iter(problem.cones().constraints()));
    let constraint_of: std::collections::HashMap<usize, usize> =
        system.constraints().enumerate().map(|(index, (_, span))| (span.blocks.start, index)).collect();
    system.write(&x, &mut impulses);
    for first in sequence.into_iter().filter(|first| constraint_of.contains_key(first)) {
        for row in spans[constraint_of[&first]].1.clone() {
            let products =
                n.outer_view(row).unwrap().iter().map(|(at, entry)| entry * impulses[at]).sum::<f64>();
            velocities[row] = problem.r()[row] + products;
        }
        let law = &system.blocks[first].law;
        let own = first..first + law.blocks();
        let mut u: Vec<Vec3> = own.clone().map(|block| system.read_velocity(block, &velocities)).collect();
        u[0][0] += if system.coulomb { law.slip_term_of_rows(&u) } else { 0.0 };
        let mut target = plus(&x[own.clone()], -0.4, &u);
        law.map_rows(false, &mut target);
        for (block, target) in own.zip(target) {
            x[block] = x[block] + 0.9 * (target - x[block]);
            system.write_block(block, x[block], &mut impulses);
        }
    }
    same(&found, &x, 1e-11);
}

#[test]
fn a_sweep_matches_one_constraint_after_another() {
    for case in small_cases() {
        assert_sweep_is_sequential(&case, Order::Given);
        assert_sweep_is_sequential(&case, Order::Coloured);
    }
}

#[test]
fn a_sweep_over_several_chunks_on_threads_does_too() {
    chunked_cases()
        .chain(cases_with_bars())
        .for_each(|case| assert_sweep_is_sequential(&case, Order::Coloured));
}

#[test]
fn a_sweep_with_momentum_is_one_from_the_extrapolated_point() {
    for case in cases() {
        let (x, packed) = (&case.x, Packed::new(case.setup(), Order::Coloured));
        let previous: Vec<Vec3> = x.iter().map(|x| Vec3([x[0] * x[0], -x[1], 0.5 * x[2]])).collect();
        let ahead = plus(x, 0.7, &plus(x, -1.0, &previous));
        let [current, mut fused, mut plain] =
            [x, &previous, &ahead].map(|x| packed.point(packed.pack(|block| x[block])));
        let steps = vec![super::Lanes([0.4; 8]); packed.len()];
        let update = Update::Projected { steps: &steps, lambda: 0.9 };
        let squares = packed.sweep_ahead(update, 0.7, &current, &mut fused);
        let change = packed.sweep(update, &mut plain);

        let (mut found, mut expected) = (case.system.zeros(), case.system.zeros());
        packed.unpack(&fused.x, &mut found);
        packed.unpack(&plain.x, &mut expected);
        same(&found, &expected, 1e-10);
        let step = plus(&expected, -1.0, x);
        assert_close(&squares, &[change, small::inner(&step, &step)], 1e-9);
    }
}

/// Piles just large enough for their slabs to be cut into bars.
fn cases_with_bars() -> impl Iterator<Item = Case> {
    let piles = [pile(23, 1), localized(&pile(23, 2)), rolling_pile(23, 3)];
    piles.into_iter().map(|problem| Case::new(&problem, Isa::best(), 0))
}

#[test]
fn a_pile_of_a_hundred_thousand_contacts_keeps_sixteen_threads_busy() {
    let case = Case::new(&pile(32, 1), Isa::best(), 0);
    for order in [Order::Any, Order::Coloured] {
        let packed = Packed::new(case.setup(), order);
        assert!(packed.parallelism() >= 16.0, "{}", packed.parallelism());
        let empty_lanes = super::LANES * packed.len() - case.system.len();
        assert!(empty_lanes < case.system.len() / 20, "{empty_lanes}");
    }
}

#[test]
fn threads_change_no_bit_of_a_step_or_a_sweep() {
    for case in cases_with_bars() {
        let packed = Packed::new(case.setup(), Order::Coloured);
        assert!(packed.layout.phases.len() >= 4);
        let passes = || {
            let start = packed.point(packed.pack(|block| case.x[block]));
            let step = GradientStep {
                current: &start,
                previous: &start,
                momentum: 0.0,
                length: 0.3,
                test_gradient: false,
            };
            let (mut next, steps) = (start.clone(), vec![super::Lanes([0.4; 8]); packed.len()]);
            let curvature = packed.gradient_step(step, &mut next, &mut Default::default()).curvature;
            let change = packed.sweep(Update::Projected { steps: &steps, lambda: 0.9 }, &mut next);
            (curvature, change, next.x)
        };
        let on =
            |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(passes);
        assert!(on(1) == on(9));
    }
}

/// The kernels' unchecked sharing between threads rests on this.
#[test]
fn the_chunks_of_a_phase_and_the_lanes_of_a_sweep_share_nothing() {
    for case in chunked_cases().filter(|case| case.machine.isa == Isa::best()).chain(cases_with_bars()) {
        let (packed, pattern) = (Packed::new(case.setup(), Order::Coloured), &case.system.pattern);
        assert!(packed.layout.phases.iter().any(|phase| phase.len() > 1));
        let disjoint = |groups: Vec<Vec<usize>>| {
            let mut writer = std::collections::HashMap::new();
            for (group, blocks) in groups.iter().enumerate() {
                writer.extend(blocks.iter().flat_map(|&block| pattern.written(block)).map(|at| (at, group)));
            }
            for (group, blocks) in groups.iter().enumerate() {
                let mut reads = blocks.iter().flat_map(|&block| pattern.reads().get(block));
                assert!(reads.all(|at| writer.get(at).is_none_or(|&writer| writer == group)));
            }
        };
        let blocks = |pack: usize| packed.members(pack).map(|(_, block)| block);
        for phase in &packed.layout.phases {
            disjoint(phase.iter().map(|packs| packs.clone().flat_map(blocks).collect()).collect());
        }
        (0..packed.len()).for_each(|pack| disjoint(blocks(pack).map(|block| vec![block]).collect()));
    }
}

#[test]
fn each_node_is_opened_by_its_first_chunk_and_closed_by_its_last() {
    let packed = Packed::new(Case::new(&pile(23, 1), Isa::best(), 0).setup(), Order::Any);
    let super::packed::PackedCoupling::Bodies(bodies) = &packed.coupling else { panic!("a pile has bodies") };
    assert!(bodies.phases.len() > 1);
    let mut open = vec![None; bodies.node_count];
    for chunk in bodies.phases.iter().flatten() {
        let used: std::collections::HashSet<usize> = bodies.right().rigid[chunk.packs.clone()]
            .iter()
            .flat_map(|pack| pack.nodes.as_flattened())
            .map(|&offset| offset as usize / super::simd::LANES)
            .collect();
        assert!(chunk.opened.clone().all(|node| used.contains(&node) && open[node].replace(true).is_none()));
        assert!(used.iter().all(|&node| open[node] == Some(true)));
        let mut closed = chunk.closed.iter().cloned().flatten();
        assert!(closed.all(|node| used.contains(&node) && open[node].replace(false) == Some(true)));
    }
    assert!(open.iter().all(|&state| state == Some(false)));
}
