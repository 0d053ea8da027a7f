//! A run's summary, the plots of its series, and the page that holds them.

use ccp_dynamics::{Record, Warning};
use serde_json::{Value, json};

use super::Run;
use crate::plot::{Axis, Figure, Series};
use crate::range::range_text;
use crate::report::{Cell, Page};
use crate::{Error, OutputFolder};

const SUMMARY_VERSION: u32 = 1;

fn largest(run: &Run, value: fn(&Record) -> f64) -> f64 {
    run.records().iter().map(value).fold(0.0, f64::max)
}

fn total(run: &Run, count: fn(&Record) -> usize) -> usize {
    run.records().iter().map(count).sum()
}

fn warning(warning: &Warning) -> Value {
    json!({
        "kind": warning.kind().name(),
        "step": warning.step(),
        "steps": warning.steps(),
        "bodies": warning.bodies(),
        "suggested_step": warning.suggested_step(),
        "message": warning.to_string(),
    })
}

pub(super) fn summary(run: &Run) -> Value {
    let (simulation, options) = (run.simulation(), run.simulation().options());
    json!({
        "format": "ccp-run",
        "version": SUMMARY_VERSION,
        "scene": simulation.scene().name(),
        "finished": simulation.is_finished(),
        "steps": run.records().len(),
        "accuracy": simulation.scene().accuracy(),
        "substeps": total(run, |record| record.substeps),
        "impacts": total(run, |record| record.impacts),
        "resumed_at": run.resumed_at,
        "solver": simulation.solver(),
        "model": options.model.unwrap_or_default().name(),
        "tolerance": options.tolerance,
        "residual_kind": options.residual.name(),
        "friction": options.friction.unwrap_or_default().to_string(),
        "friction_range": simulation.scene().friction_range(),
        "missed": run.missed(),
        "max_residual": largest(run, |record| record.residual),
        "max_contacts": largest(run, |record| record.contacts as f64) as u64,
        "max_penetration": largest(run, |record| record.penetration),
        "max_joint_error": largest(run, |record| record.joint_error),
        "warnings": simulation.warnings().iter().map(warning).collect::<Vec<_>>(),
        "seconds": run.seconds,
        "processor_seconds": run.processor_seconds,
        "notes": run.notes,
    })
}

pub(super) fn facts(run: &Run) -> Vec<(&'static str, String)> {
    let (simulation, options) = (run.simulation(), run.simulation().options());
    let (scene, steps) = (simulation.scene(), run.records().len());
    let free = simulation.bodies().iter().filter(|body| body.is_free()).count();
    let iterations = total(run, |record| record.iterations);
    let missed = format!("missed by {} of {steps} steps", run.missed());
    let tolerance = match scene.has_budget() {
        true => "none; each step had a fixed budget".to_owned(),
        false if simulation.solves_to_accuracy() => format!("what the accuracy needs, {missed}"),
        false => format!("{:e}, {missed}", options.tolerance),
    };
    let accuracy = match scene.accuracy() > 0.0 {
        true => format!("{:e}, in {} substeps", scene.accuracy(), total(run, |record| record.substeps)),
        false => "none; the steps were fixed".to_owned(),
    };
    let per_step = Cell::seconds(run.seconds / (steps - run.resumed_at).max(1) as f64);
    let faults: Vec<_> = simulation.warnings().iter().map(|warning| warning.kind().name()).collect();
    vec![
        (
            "scene",
            format!("{} ({free} free)", if scene.name().is_empty() { "unnamed" } else { scene.name() }),
        ),
        ("steps", format!("{steps} of {}, each {} s", scene.steps(), scene.step())),
        ("solver", format!("{}, {}", simulation.solver(), options.model.unwrap_or_default())),
        (
            "friction",
            format!(
                "{}, mu = {}",
                options.friction.unwrap_or_default(),
                range_text(Some(scene.friction_range()))
            ),
        ),
        ("accuracy", accuracy),
        ("tolerance", tolerance),
        (
            "residual",
            format!("{:.1e} at most ({})", largest(run, |record| record.residual), options.residual),
        ),
        ("iterations", format!("{:.1} a step", iterations as f64 / steps.max(1) as f64)),
        ("contacts", format!("{} at most", largest(run, |record| record.contacts as f64))),
        ("penetration", format!("{:.1e} m at most", largest(run, |record| record.penetration))),
        ("joint error", format!("{:.1e} m or rad at most", largest(run, |record| record.joint_error))),
        ("warnings", if faults.is_empty() { "none".into() } else { faults.join(", ") }),
        ("time", format!("{}, {per_step} a step", Cell::seconds(run.seconds))),
    ]
}

/// Each plot with its name and its caption.
pub(super) fn figures(run: &Run) -> Vec<(&'static str, Figure, &'static str)> {
    let curve = |label: &str, value: &dyn Fn(&Record) -> f64| {
        Series::line(label, run.records().iter().map(|record| (record.time, value(record))))
    };
    let figure = |axis: Axis| Figure::new(Axis::linear("time").unit("s"), axis);
    let one = |axis: Axis, value: fn(&Record) -> f64| figure(axis).series(curve("", &value));
    let three = |name: &str, unit: &str, value: fn(&Record) -> [f64; 3]| {
        let parts = ["x", "y", "z"].into_iter().enumerate();
        figure(Axis::linear(name).unit(unit))
            .all_series(parts.map(|(axis, label)| curve(label, &|record| value(record)[axis])))
    };
    let energy = figure(Axis::linear("energy").unit("J")).all_series([
        curve("total", &|record| record.energy),
        curve("kinetic", &|record| record.kinetic_energy),
    ]);
    vec![
        (
            "position",
            three("position", "m", |record| record.position),
            "The first free body's centre of mass.",
        ),
        ("velocity", three("velocity", "m/s", |record| record.velocity), "Its velocity."),
        (
            "angular-velocity",
            three("angular velocity", "rad/s", |record| record.angular_velocity),
            "Its spin.",
        ),
        ("energy", energy, "All bodies and springs."),
        (
            "container-force",
            three("force on the container", "N", |record| record.container_force),
            "On all fixed and prescribed bodies.",
        ),
        (
            "contacts",
            one(Axis::linear("contacts"), |record| record.contacts as f64),
            "In each step's problem.",
        ),
        (
            "iterations",
            one(Axis::linear("iterations"), |record| record.iterations as f64),
            "Of each step's solves.",
        ),
        (
            "residual",
            one(Axis::log(format!("{} residual", run.simulation().options().residual)), |record| {
                record.residual
            }),
            "Of the impulses that were applied.",
        ),
        (
            "penetration",
            one(Axis::linear("penetration").unit("m"), |record| record.penetration),
            "The deepest overlap.",
        ),
        (
            "complementarity",
            one(Axis::log("complementarity error").unit("J"), |record| record.complementarity),
            "The largest product of a normal impulse and its contact's separation speed.",
        ),
    ]
}

/// Writes `plots/` and `report.html`.
pub(super) fn save(run: &Run, out: &mut OutputFolder) -> Result<(), Error> {
    let warnings = run.simulation().warnings().iter().map(|warning| format!("Warning: {warning}"));
    let remarks: Vec<String> = warnings.chain(run.notes().iter().cloned()).collect();
    let mut page = Page::new(format!("Simulation {}", run.simulation().scene().name()));
    page.facts(run.facts())
        .list(&remarks)
        .link("A picture of the final state", "scene.png")
        .link("The series", "series.csv");
    let figures = figures(run);
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let named: Vec<_> = figures.iter().map(|(name, figure, _)| (format!("plots/{name}"), figure)).collect();
    out.draw_all(&named, run.simulation().options().threads.unwrap_or_else(cores))?;
    for (_, figure, caption) in &figures {
        page.figure(figure, caption);
    }
    out.write("report.html", page.to_html())
}
