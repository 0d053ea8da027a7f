//! The numbers behind `auto`'s choices, and what each group was fitted on.

/// A stage ends after `most_steps`, or after `patience` steps that do not halve its residual.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub(super) most_steps: usize,
    pub(super) patience: usize,
}

const fn limits(most_steps: usize, patience: usize) -> Limits {
    Limits { most_steps, patience }
}

const ENDLESS: usize = usize::MAX;

/// Declares `Tuning` and its one value, `TUNING`, so that each number stands beside its reason.
macro_rules! tuning {
    ($($(#[$reason:meta])* $name:ident: $type:ty = $value:expr,)+) => {
        pub(super) struct Tuning {
            $($(#[$reason])* pub(super) $name: $type,)+
        }

        pub(super) const TUNING: Tuning = Tuning { $($name: $value,)+ };
    };
}

tuning! {
    // Newton on the velocities. Fitted on the seven scenes of `mujoco_race.py` and the tests' random problems.

    /// Up to this many degrees of freedom, a step is so cheap that it is tried on rigid problems too.
    dense_dofs: usize = 64,
    /// The same where M couples more than those of one rigid body. Fitted on the robots of `step_race.py`.
    robot_dofs: usize = 256,
    rigid_body_dofs: usize = 6,
    /// Beyond that it needs a definite compliance, and at most so many.
    compliant_dofs: usize = 12_000,
    /// A factor that takes more products of tiles for each constraint gives way to conjugate gradients.
    products_per_constraint: usize = 30,
    /// Here progress is a fall by a tenth.
    velocity_newton: Limits = limits(50, 12),

    // Soft bodies. Fitted on the eight problems of `deformable_race.py` and the tests' planted ones.

    /// The stages go first if B has at most this many times the entries of D, as it has for rigid bodies, plus half
    /// those of M's factor, and if forming it costs at most so many solves.
    rigid_fill: usize = 3,
    solves_to_form_b: usize = 30,
    /// With a singular M they go first only beyond so many rows.
    rows_for_proximal: usize = 600,
    /// Up to so many degrees of freedom, the next attempt is cheap enough to make even if a body has come loose.
    dofs_to_chase: usize = 300,
    /// The share of the tolerance that is left to rigid islands beside soft ones.
    rigid_share: f64 = 0.1,
    /// The first and the least proximal weight. A step that gains less than this factor lowers it by as much.
    proximal_weights: [f64; 2] = [1e-3, 2e-7],
    proximal_gain: f64 = 0.1,
    proximal_patience: usize = 8,

    // From sweeps to factorizations. Fitted on the races `relaxed` and `coulomb`.

    /// The factorizations that an island typically needs.
    typical_factorizations: f64 = 9.0,
    /// The sweeps run for between these shares of their cost, whatever their rate suggests.
    least_sweep_share: f64 = 0.08,
    most_sweep_share: f64 = 1.0,
    /// Their rate falls as they go on, so they also give way once it foresees this share in all.
    most_foreseen_share: f64 = 1.5,
    /// Their rate is taken over at least this many iterations, and followed no further than to this residual.
    shortest_review: usize = 16,
    least_foreseen_residual: f64 = 1e-14,
    /// Joints alone are factored in the more accurate dual space, unless it couples this many times more pairs.
    dual_bias: usize = 50,

    // The opening's stages. Fitted on the Chrono exports and Siconos's test files.

    /// A stage makes progress when its residual falls to this share.
    progress: f64 = 0.5,
    direct: Limits = limits(100, 12),
    sweeps: Limits = limits(ENDLESS, 20_000),
    convex_ipm: Limits = limits(100, 12),
    coulomb_ipm: Limits = limits(1000, 120),
    polish: Limits = limits(40, 15),
    /// The polish's first proximal weight.
    polish_epsilon: f64 = 1e-3,
    /// A stage that fails below this residual has rarely met a conflict.
    least_suspect_residual: f64 = 1e-7,

    // The end game. Fitted on dry brick walls that are settling, as in `against_release.py`.

    end_game: Limits = limits(300, 80),
    /// The residual below which it runs, and its first proximal weight.
    end_game_below: f64 = 1e-5,
    end_game_epsilon: f64 = 1e-6,

    // The rounds. Fitted on the same with more friction. A list gives one value to each round in turn.

    rounds: usize = 12,
    /// A value that a round has used before is multiplied by this, so that no round repeats another.
    variation: f64 = 1.3,
    smoothed_newton: Limits = limits(400, 100),
    smoothed_weights: [f64; 4] = [30.0, 100.0, 10.0, 3.0],
    round_ipm: Limits = limits(1000, 200),
    /// Factors on the interior point's first damping.
    round_dampings: [f64; 3] = [1.0, 0.1, 10.0],
    round_sweeps: [Limits; 2] = [limits(ENDLESS, 15_000), limits(ENDLESS, 200)],
    convex_newton: Limits = limits(100, 60),
    coulomb_newton: Limits = limits(100, 20),
    newton_epsilons: [f64; 2] = [1e-2, 1e-5],
    /// The last serves all later rounds.
    round_apgd: [Limits; 3] = [limits(ENDLESS, 2000), limits(ENDLESS, 4000), limits(ENDLESS, 8000)],

    // Piles under Coulomb's model. Fitted on the twelve problems of the race `large`, and on the
    // Chrono exports of `against_release.py`.

    /// An island is a pile if a factorization costs this many sweeps.
    sweeps_per_pile_factorization: f64 = 100.0,
    /// `least_sweep_share` on a pile, where the rate is erratic and factorizing seldom ends the solve.
    least_pile_sweep_share: f64 = 0.6,
    gentle_pile_ipm: Limits = limits(1000, 100),
    brisk_pile_ipm: Limits = limits(1000, 200),
    /// How far its start may move, in each round in turn.
    pile_shifts: [f64; 2] = [1.0, 0.02],
    pile_polish: Limits = limits(40, 5),
    /// One in this many of a pile's rounds tries every method.
    pile_rounds_per_full_round: usize = 3,
    /// Off a pile, sweeps join a stage that has made no progress in this many steps.
    steps_before_sweeps_join: usize = 10,
    /// A stage that has made progress within this many steps is gaining.
    gaining_steps: usize = 2,
    /// The sweeps' work for each unit of a stage's, while it gains and while it does not.
    share_beside_gaining_stage: f64 = 0.3,
    share_beside_searching_stage: f64 = 2.5,
    /// Their work once they have levelled off: so many of them, and this share of all, have made no progress.
    share_of_levelled_sweeps: f64 = 0.2,
    levelled_sweeps: f64 = 5000.0,
    levelled_share: f64 = 0.6,
    /// Sweeps with this many times the best residual start again from the best iterate.
    fallen_behind: f64 = 2.0,
    /// Smoothing an iterate costs less than the sweeps that it saves from this one on, and below this rate.
    smoothed_from: usize = 128,
    smoothed_below_rate: f64 = 0.04,

    // Giving up without a time limit. Fitted on the race `large` and on `against_release.py`.

    /// The solve ends once it has made no progress for all of these: so many modelled nanoseconds, so many
    /// sweeps, and so many times the work that it took to get there.
    least_idle_work: f64 = 12e9,
    least_idle_sweeps: f64 = 20_000.0,
    least_idle_ratio: f64 = 2.0,

    // Islands. Chosen by reasoning.

    /// An island is done at the split if its residual is this share of what its size allows.
    settled_share: f64 = 0.5,
    /// When the islands are done but the judge disagrees, they aim lower by this factor, so many times.
    tightening: f64 = 0.3,
    most_tightenings: usize = 4,
    /// The same where the verdict is on the velocities too, which the islands know nothing of.
    most_tightenings_for_pairs: usize = 16,
    /// Nanoseconds of work in one step from which islands are shared among threads.
    parallel_work: f64 = 50_000.0,
    /// Blocks from which memory matters more than building B a second time.
    many_blocks: usize = 50_000,

    // The cost model, in nanoseconds on one thread. Fitted on the benchmark `costs`.

    /// What any first-order iteration costs, and what it adds for each block.
    per_iteration: f64 = 80.0,
    per_block: f64 = 4.0,
    /// What it adds for each piece of B, or for each block of a matrix.
    per_piece: f64 = 2.0,
    per_entry: f64 = 0.9,
    /// A Newton-type step's own work on each block, and its products, in first-order iterations.
    per_newton_block: f64 = 200.0,
    products_per_newton_step: f64 = 4.0,
    /// A factorization is first guessed to cost this many first-order iterations, times the root of the
    /// blocks. That is low for a pile, and high only for a chain, on which sweeps soon give up anyway.
    guessed_factorization: f64 = 0.7,

    // The GPU. These are estimates for a large card, not yet fitted; the benchmark `gpu` measures them.

    /// What any iteration costs there, and how many times as fast as the model's thread it does the rest.
    per_gpu_iteration: f64 = 60_000.0,
    gpu_speed_up: f64 = 30.0,
    /// The processor sweeps an island of fewer blocks sooner than the GPU's dispatches can start.
    least_gpu_blocks: usize = 5000,
}
