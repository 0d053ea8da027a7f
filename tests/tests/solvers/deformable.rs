//! Problems whose M couples whole bodies, or is singular.

use std::f64::consts::PI;
use std::time::Duration;

use ccp_core::{Cones, Law, Model, Problem, Residual};
use ccp_solvers::{Auto, Cancel, Options, Registry, Session, SolveError, Solver, Status, Workspace};
use ccp_tests::{PlaneBlock, SETS, assert_close, difference, pile, planted_coupled, with_skew_mass};
use sprs::{CsMat, TriMat};

use crate::{converged, dense, read, solve};

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| most.max(value.abs()))
}

#[test]
fn a_static_block_has_its_displacement_on_weak_springs_and_on_none() {
    for name in ["weak-springs", "no-springs"] {
        let block = read(&format!("tests/cases/elastic/{name}.mat"));
        for (solver, &model) in
            ["auto", "splitting"].into_iter().flat_map(|name| Model::ALL.iter().map(move |m| (name, m)))
        {
            let solution = converged(solver, &block, &Options::default().model(model));
            assert_close(&[largest(solution.velocities().unwrap())], &[4.0511e-5], 2e-5);
            let verdict =
                block.evaluate_pair(solution.velocities(), solution.impulses(), model, Residual::Scaled);
            assert_eq!((verdict.residual(), solution.notes()), (solution.residual(), &[][..]));
        }
    }
}

#[test]
fn no_solver_passes_a_wrong_displacement_on_weak_springs() {
    let (block, options) =
        (read("tests/cases/elastic/weak-springs.mat"), Options::default().max_iterations(3000));
    for solver in crate::solvers_for(&block, ccp_core::Friction::Cone) {
        let solution = solve(&solver, &block, &options);
        let error = difference(&[largest(solution.velocities().unwrap())], &[4.0511e-5]);
        assert!(!solution.is_converged() || error < 1e-4, "{solver} is off by {error:e}");
    }
}

#[test]
fn a_long_rod_is_solved_in_little_memory_and_solvers_that_would_fill_it_refuse() {
    let (rod, options) = (read("tests/cases/elastic/rod.mat"), Options::default().memory_limit(100 << 20));
    assert!(converged("auto", &rod, &options).iterations() < 600);
    for solver in ["pgs", "nsgs", "newton", "ipm", "clarabel", "amg:form=dual"] {
        let options = options.clone().friction(ccp_core::Friction::None);
        let refusal = Registry::default().parse(solver).unwrap().solve(&rod, &options).unwrap_err();
        assert!(
            matches!(&refusal, SolveError::Unsupported(cause) if cause.contains("splitting")),
            "{refusal}"
        );
    }
}

/// Two blocks pressed and sheared on each other, with the gap x²/2R. Returns each contact's place, and its
/// pressure and shear stress over Hertz's peak. The half-width of the contact is 1.
fn cylinders(cells: usize, mu: f64, shear_share: f64) -> Vec<[f64; 3]> {
    let (block, radius) = (PlaneBlock::new(cells), 1000.0);
    let (press, dofs) = (PI * 0.5 * PlaneBlock::MODULUS / (4.0 * radius), block.stiffness.rows());
    let touching: Vec<usize> = (0..block.x.len()).filter(|&i| block.x[i].abs() < 2.0).collect();
    // The second block is the first one mirrored. Three rows hold it, and bear no load.
    let mut d = TriMat::new((2 * dofs, 2 * touching.len() + 3));
    for (contact, &i) in touching.iter().enumerate() {
        for (dof, row, value) in [(1, 0, 1.0), (dofs + 1, 0, 1.0), (0, 1, 1.0), (dofs, 1, -1.0)] {
            d.add_triplet(2 * i + dof, 2 * contact + row, value);
        }
    }
    for (row, dof) in [0, 1, 2 * block.x.len() - 1].into_iter().enumerate() {
        d.add_triplet(dofs + dof, 2 * touching.len() + row, 1.0);
    }
    let m = sprs::kronecker_product(CsMat::<f64>::eye_csc(2).view(), block.stiffness.view());
    let k = [1.0, -1.0].map(|sign| block.loads(press, sign * shear_share * mu * press)).concat();
    let gaps = touching.iter().flat_map(|&i| [block.x[i].powi(2) / (2.0 * radius), 0.0]).chain([0.0; 3]);
    let cones = Cones::new(2, vec![mu; touching.len()]).unwrap().with_bilaterals(3);
    let problem = Problem::global(m, d.to_csc(), k, gaps.collect::<Vec<_>>(), cones).unwrap();
    assert_eq!(problem.free_motions(), 6);
    let solution = converged("auto", &problem, &Options::default().model(Model::Coulomb));
    let stress = |i: usize, force: f64| force / block.share(i) / (2.0 * press / PI);
    let contacts = touching.iter().zip(solution.impulses().chunks(2));
    contacts.map(|(&i, own)| [block.x[i], stress(i, own[0]), stress(i, -own[1])]).collect()
}

fn ellipse(x: f64, half_width: f64) -> f64 {
    (half_width * half_width - x * x).max(0.0).sqrt()
}

#[test]
fn the_pressure_under_a_cylinder_converges_to_hertz_s() {
    let errors = [4, 8, 16, 32].map(|cells| {
        let errors =
            cylinders(cells, 0.3, 0.0).into_iter().map(|[x, pressure, _]| (pressure - ellipse(x, 1.0)).abs());
        errors.sum::<f64>() / cells as f64 / (0.5 * PI)
    });
    assert!(errors.windows(2).all(|pair| pair[1] < 0.7 * pair[0]) && errors[3] < 0.01, "{errors:?}");
}

#[test]
fn the_stick_zone_is_that_of_cattaneo_and_mindlin() {
    for share in [0.3f64, 0.75] {
        let (mu, stick) = (0.4, (1.0 - share).sqrt());
        for [x, pressure, shear] in cylinders(32, mu, share) {
            if (x.abs() - stick).abs() > 0.05 && x.abs() < 0.95 {
                assert_eq!(shear < (1.0 - 1e-6) * mu * pressure, x.abs() < stick, "at {x}");
                assert!((shear / mu - ellipse(x, 1.0) + ellipse(x, stick)).abs() < 0.02, "at {x}");
            }
        }
    }
}

#[test]
fn converged_implies_the_planted_velocities_from_a_sound_m_to_a_singular_one() {
    let masses = [1.0, 1e-3, 1e-6, 1e-9, 1e-12, 0.0];
    for (seed, mass) in (0..18).flat_map(|seed| masses.map(|mass| (seed, mass))) {
        let (model, nodes) = (Model::ALL[seed as usize % 2], [9, 17, 90][seed as usize / 6]);
        let (problem, planted) = planted_coupled(seed, model, nodes, mass);
        let problem = problem.with_title(format!("seed {seed}, mass {mass}"));
        let others = [
            "splitting:matrix=bodies",
            "splitting:refactor=never",
            "apgd",
            "pgs",
            "newton",
            "velocity-newton",
        ];
        let attempts = others.into_iter().filter_map(|name| {
            let solver = Registry::default().parse(name).unwrap();
            solver
                .solve(&problem, &Options::default().max_iterations(400))
                .ok()
                .filter(|found| found.is_converged())
        });
        for solution in ["auto", "splitting"]
            .map(|name| converged(name, &problem, &Options::default()))
            .into_iter()
            .chain(attempts)
        {
            let error = difference(solution.velocities().unwrap(), &planted);
            assert!(error < 1e-5, "{} is off by {error:e} on {}", solution.solver(), problem.title());
        }
    }
}

/// A block with mass on a floor, pressed and sheared.
fn on_floor(cells: usize) -> Problem {
    let block = PlaneBlock::new(cells);
    let (dofs, contacts) = (block.stiffness.rows(), block.x.len());
    let d = CsMat::new_csc(
        (dofs, 2 * contacts),
        (0..=2 * contacts).collect(),
        (0..2 * contacts).map(|row| row ^ 1).collect(),
        vec![1.0; 2 * contacts],
    );
    let m = &block.stiffness + &CsMat::eye_csc(dofs).map(|one: &f64| 0.01 * one);
    Problem::global(
        m,
        d,
        block.loads(1.0, 0.2),
        vec![0.0; 2 * contacts],
        Cones::new(2, vec![0.5; contacts]).unwrap(),
    )
    .unwrap()
}

#[test]
fn the_gradient_methods_work_through_solves_and_agree_with_the_splitting() {
    let (problem, options) = (on_floor(32), Options::default().tolerance(1e-7));
    let splitting = converged("splitting", &problem, &options);
    assert_eq!(splitting.factorizations(), Some(1));
    // M has its factor by now, and this leaves no room for L⁻¹D.
    let options = options.memory_limit(1 << 20);
    assert!(Registry::default().parse("pgs").unwrap().solve(&problem, &options).is_err());
    for solver in ["apgd", "apgd-classic", "bb", "cpg", "pgd", "jacobi"] {
        assert_close(
            converged(solver, &problem, &options).velocities().unwrap(),
            splitting.velocities().unwrap(),
            1e-4,
        );
    }
}

#[test]
fn the_splitting_takes_every_friction_set_and_an_unsymmetric_m() {
    let (symmetric, _) = planted_coupled(0, Model::Relaxed, 90, 0.1);
    let cones =
        Cones::new(3, vec![0.3; symmetric.rows() / 3]).unwrap().with_unilaterals(symmetric.rows() % 3);
    let plain = symmetric.replace().cones(cones).build().unwrap();
    let twist = CsMat::new_csc(
        (540, 540),
        (0..=540).map(|column: usize| column.min(539)).collect(),
        (1..540).collect(),
        vec![0.05; 539],
    );
    let skew =
        plain.replace().m(&(plain.m().unwrap() + &twist) - &twist.transpose_view().to_csc()).build().unwrap();
    for (problem, set) in
        [&plain, &skew, &with_skew_mass(&pile(2, 2), 0.1)].into_iter().flat_map(|p| SETS.map(|set| (p, set)))
    {
        let posed = ccp_solvers::pose(problem, &Options::default().friction(set)).unwrap();
        let [ours, newton] =
            ["splitting", "newton"].map(|solver| converged(solver, &posed, &Options::default()));
        let error = ours.velocities().unwrap().iter().zip(newton.velocities().unwrap()).map(|(a, b)| a - b);
        assert!(largest(&error.collect::<Vec<_>>()) < 1e-5 * largest(posed.r()), "{set}");
    }
}

/// Both problems side by side.
fn beside(a: &Problem, b: &Problem) -> Problem {
    let both = |a: &CsMat<f64>, b: &CsMat<f64>| sprs::bmat(&[[Some(a.view()), None], [None, Some(b.view())]]);
    let cones = Cones::from_laws(a.cones().laws().chain(b.cones().laws())).unwrap();
    let (m, d) = (both(a.m().unwrap(), b.m().unwrap()), both(a.d().unwrap(), b.d().unwrap()));
    Problem::global(
        m,
        d,
        [a.k().unwrap(), b.k().unwrap()].concat(),
        [a.b().unwrap(), b.b().unwrap()].concat(),
        cones,
    )
    .unwrap()
}

#[test]
fn auto_gives_rigid_islands_the_sweeps_and_soft_ones_the_splitting() {
    let options = Options::default().history(true);
    let stages = |problem: &Problem| {
        let mut stages: Vec<_> =
            converged("auto", problem, &options).history().iter().map(|record| record.stage).collect();
        stages.dedup();
        stages
    };
    let (soft, rigid) = (on_floor(32), pile(7, 6));
    let (alone, mixed) =
        (converged("auto", &soft, &options), converged("auto", &beside(&soft, &rigid), &options));
    assert_close(&mixed.velocities().unwrap()[..soft.k().unwrap().len()], alone.velocities().unwrap(), 1e-5);
    assert!(mixed.iterations() < 2 * alone.iterations());
    assert_eq!(stages(&soft), ["", "splitting"]);
    // Short fibres are no rigid islands.
    let (fibre, _) = planted_coupled(0, Model::Relaxed, 9, 1e-4);
    let fibres = (0..20).fold(fibre.clone(), |all, _| beside(&all, &fibre));
    assert!(fibres.rigid_part().is_none());
    // A pile with one small soft body, or with a node that has no mass, is still a pile.
    assert!(!stages(&beside(&planted_coupled(0, Model::Relaxed, 12, 1.0).0, &rigid)).contains(&"splitting"));
    assert_eq!(stages(&beside(&tied_node(), &rigid)), ["", "proximal"]);
}

/// A falling body of mass 2, and a node without mass that is tied to it and pulled down.
fn tied_node() -> Problem {
    let (m, d) = (dense(&[&[2.0, 0.0], &[0.0, 0.0]]), dense(&[&[1.0], &[-1.0]]));
    Problem::global(m, d, vec![-1.0, -3.0], vec![0.0], Cones::from_laws([Law::bilateral()]).unwrap()).unwrap()
}

#[test]
fn a_node_without_mass_passes_its_load_on() {
    let (problem, options) = (tied_node(), Options::default());
    assert_close(converged("auto", &problem, &options).velocities().unwrap(), &[-2.0, -2.0], 1e-7);
    assert!(problem.residual(&[-3.0], Model::Relaxed, Residual::Scaled).is_nan());
    for (solver, options) in [
        ("pgs", options.clone()),
        ("auto:form=dual", options.clone()),
        ("auto", options.residual(Residual::Max)),
    ] {
        let refusal = Registry::default().parse(solver).unwrap().solve(&problem, &options).unwrap_err();
        assert!(refusal.to_string().contains("M is singular"), "{refusal}");
    }
}

#[test]
fn a_motion_that_nothing_resists_is_reported_with_its_rows() {
    let (block, options) =
        (read("tests/cases/elastic/no-springs.mat"), Options::default().model(Model::Coulomb));
    let frictionless = block.replace().mu(&[0.0]).build().unwrap();
    let error = Auto::default().solve(&frictionless, &options).unwrap_err().to_string();
    assert!(error.contains("no constraint resists a motion of rows 0, 1, 3, 4, 6,"), "{error}");

    let pulled: Vec<f64> = block.k().unwrap().iter().map(|k| -k).collect();
    for problem in [block.replace().k(&pulled).build().unwrap(), block.replace().mu(&[1e-3]).build().unwrap()]
    {
        let solution = solve("auto", &problem, &options);
        assert!(!solution.is_converged(), "{:?}", solution.velocities());
        assert!(
            solution.notes().iter().any(|note| note.contains("no equilibrium")),
            "{:?}",
            solution.notes()
        );
    }
    let loose = block.replace().k(&vec![0.0; pulled.len()]).b(&vec![1.0; block.rows()]).build().unwrap();
    assert!(converged("auto", &loose, &options).notes()[0].contains("one of many"));
}

#[test]
fn a_large_block_that_friction_cannot_hold_ends_after_the_splitting() {
    let slippery = on_floor(8).replace().m(PlaneBlock::new(8).stiffness).mu(&[0.1]).build().unwrap();
    let solution = solve("auto", &slippery, &Options::default().history(true).model(Model::Coulomb));
    assert!(solution.history().iter().all(|record| record.stage != "proximal"));
    assert!(solution.notes().iter().any(|note| note.contains("no equilibrium")), "{:?}", solution.notes());
}

#[test]
fn joints_that_contradict_each_other_are_infeasible_without_mass_too() {
    let (m, d) = (dense(&[&[1.0, -1.0], &[-1.0, 1.0]]), dense(&[&[1.0, 1.0], &[0.0, 0.0]]));
    let cones = Cones::from_laws([Law::bilateral(), Law::bilateral()]).unwrap();
    let problem = Problem::global(m, d, vec![0.0, 1.0], vec![0.0, 1.0], cones).unwrap();
    assert_eq!(solve("auto", &problem, &Options::default()).status(), Status::Infeasible);
}

#[test]
fn the_limits_cover_the_factorization_of_m_which_alone_finds_it_indefinite() {
    let (problem, cancel) = (on_floor(32), Cancel::default());
    cancel.cancel();
    assert_eq!(solve("auto", &problem, &Options::default().cancel(cancel)).status(), Status::Interrupted);
    let late = solve("auto", &problem, &Options::default().time_limit(Duration::ZERO));
    assert!(late.status() == Status::TimeLimit && late.residual().is_nan());
    let error = Auto::default().solve(&problem, &Options::default().memory_limit(1 << 20)).unwrap_err();
    assert!(error.to_string().starts_with("M: its factor needs"), "{error}");
    converged("auto", &problem, &Options::default());

    let shift = CsMat::eye_csc(problem.k().unwrap().len()).map(|one: &f64| 0.02 * one);
    let indefinite = problem.replace().m(problem.m().unwrap() - &shift).build().unwrap();
    let error = Auto::default().solve(&indefinite, &Options::default()).unwrap_err();
    assert!(error.to_string().contains("nor semidefinite"), "{error}");
}

#[test]
fn a_session_keeps_the_analysis_while_m_changes_and_a_warm_start_pays() {
    let (first, workspace) = (on_floor(32), Workspace::default());
    let mut session =
        Session::new(Box::new(Auto::default()), Options::default().workspace(workspace.clone()));
    let cold = session.solve(&first, None).unwrap().iterations();
    let (reuses, stiffer) = (workspace.reuses(), first.m().unwrap().map(|value| 1.0001 * value));
    let warm = session.solve(&first.replace().m(stiffer).build().unwrap(), None).unwrap();
    assert!(warm.is_converged() && warm.iterations() < cold && workspace.reuses() > reuses);
}
