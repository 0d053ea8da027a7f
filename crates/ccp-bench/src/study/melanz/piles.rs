//! Sections 3.2 to 3.4: filling, compaction, and filling at many sizes.

use ccp_core::Residual;
use ccp_dynamics::{Record, Simulation};

use super::VARIANTS;
use crate::plot::{Axis, Figure, Marker, Series};
use crate::report::{Cell, Table};
use crate::study::lab::{Change, scene};
use crate::study::statistics::{Point, exponent, largest, list, mean, median, over_time, short, smoothed};
use crate::study::{Draft, Lab, Result};

const TOLERANCE: f64 = 1e-5;
/// The force has settled once its means over 50 spans of the run stay this near the weight.
const SETTLED: f64 = 0.05;
/// J: errors below this are left out of the plot.
const ROUNDING: f64 = 1e-12;
const CAPPED: &str = "Steps that end on the iteration limit leave an error of their own, under either model.";

fn describe(draft: &mut Draft, most_iterations: usize) {
    draft
        .given("spheres", "radius 1 m, mass 1 kg, μ = 0.25")
        .given("tolerance", format!("{TOLERANCE:e}, on the projected gradient (Eq. 39)"));
    draft.chosen("solver", format!("apgd, warm-started, with at most {most_iterations} iterations a step"));
    draft
        .chosen("start", "a jittered cubic lattice of spacing 2.5 m, about as high as wide, in a square bin");
    draft.chosen("complementarity error", "the largest product of a normal impulse and its side of Eq. 8");
}

/// The relaxed run and the anti-relaxed one.
fn both(lab: &Lab, name: &str, most_iterations: usize, changes: &[Change]) -> Result<[Simulation; 2]> {
    let [relaxed, exact] = VARIANTS.map(|(model, ..)| {
        let solving: [Change; 5] = [
            ("solver", &"apgd"),
            ("model", &model),
            ("residual", &Residual::ProjectedGradient),
            ("tol", &TOLERANCE),
            ("max_iter", &most_iterations),
        ];
        scene(name, &[&solving, changes].concat())
    });
    Ok([lab.simulate(&relaxed?)?, lab.simulate(&exact?)?])
}

fn curves(points: [Vec<Point>; 2]) -> impl Iterator<Item = Series> {
    VARIANTS
        .into_iter()
        .zip(points)
        .map(|((_, label, color), points)| Series::line(label, points).color(color))
}

fn loaded(run: &Simulation) -> impl Iterator<Item = &Record> {
    run.records().iter().filter(|record| record.container_force[2] != 0.0)
}

fn mean_iterations(run: &Simulation) -> f64 {
    mean(run.records().iter().map(|record| record.iterations as f64))
}

fn missed_share(run: &Simulation) -> f64 {
    mean(run.records().iter().map(|record| f64::from(!record.converged)))
}

fn worst_error(run: &Simulation) -> f64 {
    largest(run.records().iter().map(|record| record.complementarity))
}

fn compare(draft: &mut Draft, runs: &[Simulation; 2]) {
    let runs = runs.each_ref();
    let weight = -runs[0].gravity()[2] * runs[0].bodies().iter().map(|body| body.mass()).sum::<f64>();
    let series = |value: fn(&Record) -> f64| runs.map(|run| over_time(run.records(), value));
    let forces = series(|record| -record.container_force[2]);
    let shares = forces
        .each_ref()
        .map(|force| mean(force[force.len() * 9 / 10..].iter().map(|point| point.1)) / weight);
    let measured = format!("{:.3} (relaxed) and {:.3} of it, over the last tenth", shares[0], shares[1]);
    draft
        .claim(
            "Both models end with the weight on the container, within 5%",
            "both converge to it",
            measured,
            shares.iter().all(|share| (share - 1.0).abs() < 0.05),
        )
        .or_because("The pile is still moving at the end; the paper does not give the height it falls from.");
    let settled = forces.each_ref().map(|force| {
        let unsettled =
            smoothed(force, 50).into_iter().filter(|point| (point.1 / weight - 1.0).abs() > SETTLED);
        largest(unsettled.map(|point| point.0))
    });
    let measured = format!(
        "within 5% of the weight after {} s, against {} s relaxed",
        short(settled[1]),
        short(settled[0])
    );
    draft
        .claim("The anti-relaxed force settles sooner, by a fifth of the time or more", "much sooner", measured, settled[1] <= 0.8 * settled[0])
        .or_because("Warm-started and solved closely, the relaxed pile does not jitter either; both settle when the spheres stop rolling.");
    let errors = runs.map(|run| median(loaded(run).map(|record| record.complementarity)));
    let measured = format!("median {} J, against {} J relaxed", short(errors[1]), short(errors[0]));
    draft
        .claim(
            "Anti-relaxation cuts the complementarity error over 100 times",
            "several orders of magnitude",
            measured,
            errors[0] > 100.0 * errors[1],
        )
        .or_because(CAPPED);

    let figure =
        |axis: Axis, points| Figure::new(Axis::linear("time").unit("s"), axis).all_series(curves(points));
    let force = figure(
        Axis::linear("force on the container").unit("N"),
        forces.each_ref().map(|force| smoothed(force, 200)),
    );
    let mut table = Table::new([
        "model",
        "mean iterations",
        "steps over the tolerance",
        "largest complementarity error (J)",
        "largest penetration (m)",
    ]);
    for ((_, label, _), run) in VARIANTS.into_iter().zip(runs) {
        let deepest = largest(run.records().iter().map(|record| record.penetration));
        table.push([
            label.into(),
            mean_iterations(run).into(),
            Cell::percent(missed_share(run)),
            Cell::scientific(worst_error(run)),
            Cell::scientific(deepest),
        ]);
    }
    draft
        .heading("Results")
        .figure(
            "force",
            force.level(weight, "weight"),
            "The vertical force on the container, averaged over a 200th of the run.",
        )
        .figure(
            "complementarity",
            figure(
                Axis::log("complementarity error").unit("J"),
                series(|record| if record.complementarity < ROUNDING { 0.0 } else { record.complementarity }),
            ),
            "The error in Eq. 8.",
        )
        .figure(
            "kinetic-energy",
            figure(Axis::log("kinetic energy").unit("J"), series(|record| record.kinetic_energy)),
            "How the pile comes to rest.",
        )
        .figure(
            "iterations",
            figure(
                Axis::linear("iterations"),
                series(|record| record.iterations as f64).map(|counts| smoothed(&counts, 200)),
            ),
            "APGD's iterations a step.",
        )
        .table("models", table);
}

pub(in crate::study) fn filling(lab: &Lab, draft: &mut Draft) -> Result<()> {
    let (count, most_iterations) = lab.pick((1000, 5000), (64, 2000));
    describe(draft.sized("count", count, 1000).given("run", "5 s in steps of 0.01 s"), most_iterations);
    compare(draft, &both(lab, "fill", most_iterations, &[("count", &count)])?);
    Ok(())
}

pub(in crate::study) fn compaction(lab: &Lab, draft: &mut Draft) -> Result<()> {
    let (count, step, most_iterations) = lab.pick((1000, 0.001, 1000), (64, 0.01, 2000));
    draft.sized("count", count, 1000).sized("slab (kg)", 4 * count, 4000).sized("time step (s)", step, 0.001);
    describe(
        draft.given("run", "4 s").chosen("slab", "falls freely from just above the lattice"),
        most_iterations,
    );
    compare(draft, &both(lab, "compaction", most_iterations, &[("count", &count), ("step", &step)])?);
    Ok(())
}

pub(in crate::study) fn scaling(lab: &Lab, draft: &mut Draft) -> Result<()> {
    let counts = lab.sizes(&[10, 30, 100, 300, 1000, 4000, 16_000], &[10, 30, 100])?;
    let most_iterations = 1000;
    draft.sized("most spheres", counts[counts.len() - 1], 16_000).given("run", "5 s in steps of 0.01 s");
    describe(draft, most_iterations);
    let mut table = Table::new([
        "spheres",
        "model",
        "contacts",
        "largest complementarity error (J)",
        "mean iterations",
        "steps over the tolerance",
    ]);
    let (mut errors, mut iterations): ([Vec<Point>; 2], [Vec<Point>; 2]) = Default::default();
    for &count in &counts {
        for (variant, run) in both(lab, "fill", most_iterations, &[("count", &count)])?.iter().enumerate() {
            let contacts = run.records().last().map_or(0, |last| last.contacts);
            errors[variant].push((contacts as f64, worst_error(run)));
            iterations[variant].push((contacts as f64, mean_iterations(run)));
            let measures = [
                Cell::scientific(worst_error(run)),
                mean_iterations(run).into(),
                Cell::percent(missed_share(run)),
            ];
            table.push(
                [count.into(), VARIANTS[variant].1.into(), contacts.into()].into_iter().chain(measures),
            );
        }
    }

    let ratios = |over: &[Point], under: &[Point]| {
        over.iter().zip(under).map(|(over, under)| over.1 / under.1).collect::<Vec<_>>()
    };
    let growth = errors.each_ref().map(|errors| exponent(errors));
    let measured =
        format!("as contacts to the power {} (relaxed) and {}", short(growth[0]), short(growth[1]));
    draft
        .claim("The largest complementarity error grows with the contacts, under both models", "Figure 11a", measured, growth.iter().all(|&power| power > 0.0))
        .or_because("Where every step meets the tolerance, the anti-relaxed error is set by that and not by the size.");
    let gains = ratios(&errors[0], &errors[1]);
    let measured = format!("{} times lower, by rising size", list(gains.iter().copied()));
    draft
        .claim(
            "The anti-relaxed error is over 100 times lower at every size",
            "several orders of magnitude",
            measured,
            gains.iter().all(|&gain| gain > 100.0),
        )
        .or_because(CAPPED);
    let costs = ratios(&iterations[1], &iterations[0]);
    let small = &costs[..counts.partition_point(|&count| count < 100)];
    draft
        .claim(
            "Below 100 spheres the iterations are similar, within a factor of 2",
            "similar",
            format!("anti-relaxed over relaxed: {}", list(small.iter().copied())),
            small.iter().all(|cost| (0.5..=2.0).contains(cost)),
        )
        .or_because("The two runs part ways, and a small pile's count depends on its few hardest steps.");
    draft
        .claim("Anti-relaxation costs relatively more iterations on the largest pile: over 1.5 times", "increasingly costly", format!("anti-relaxed over relaxed: {}", list(costs.iter().copied())), costs[costs.len() - 1] > 1.5)
        .or_because("On large piles most steps of both models end on our iteration limit, which hides any difference.");

    let figure = |axis, points| {
        Figure::new(Axis::log("contacts at the end"), axis)
            .all_series(curves(points).map(|curve| curve.marker(Marker::Circle)))
    };
    draft
        .heading("Results")
        .figure(
            "error",
            figure(Axis::log("largest complementarity error").unit("J"), errors),
            "The largest error of the whole run (the paper's Figure 11a).",
        )
        .figure(
            "iterations",
            figure(Axis::log("mean iterations a step"), iterations),
            "APGD's iterations (Figure 11b).",
        )
        .table("sizes", table);
    Ok(())
}
