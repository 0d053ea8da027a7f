//! A problem and a conflict in it, in words.

use ccp_core::{Certificate, Problem, listing};

use crate::census::{Census, ContactKind};
use crate::range::{Range, range_text};
use crate::report::Cell;

/// The sizes, structure and conditioning of a problem, as names and values for a reader.
pub fn facts(problem: &Problem) -> Vec<(&'static str, String)> {
    let (cones, summary, census) = (problem.cones(), problem.summary(), Census::of(problem.cones()));
    let spread = |range: Range| range.is_some().then(|| range_text(range));
    let layouts: Vec<String> = census.contact_kinds.iter().map(layout).collect();
    let rounded = |value: f64| Cell::digits(value, 3).to_string();
    let kind = match (problem.is_global(), problem.n().is_some()) {
        (true, _) => "global (M, D, k, b)",
        (_, true) => "local (N, r)",
        _ => "local (D, M, r)",
    };
    let matrices =
        [("N", problem.n()), ("M", problem.m()), ("D", problem.d()), ("compliance", problem.compliance())];
    let entries: Vec<String> = matrices
        .iter()
        .filter_map(|(name, matrix)| Some(format!("{} in {name}", (*matrix)?.nnz())))
        .collect();
    let count = |count: usize| (count > 0).then(|| count.to_string());
    let mass =
        |size| if size <= 1 { "diagonal".to_owned() } else { format!("coupled blocks of up to {size} rows") };
    let islands = match summary.islands {
        0 | 1 => summary.islands.to_string(),
        count => format!("{count}, the largest of size {}", summary.largest_island),
    };
    let all = [
        ("kind", Some(if cones.is_plain() { format!("{kind}, {}D", cones.dim()) } else { kind.to_owned() })),
        ("contacts", Some(cones.contacts().to_string())),
        ("their friction rows", (!cones.is_plain() && !layouts.is_empty()).then(|| layouts.join(", "))),
        ("anisotropic contacts", count(census.anisotropic)),
        ("unilateral rows", count(cones.unilaterals())),
        ("bilateral rows", count(cones.bilaterals())),
        ("intervals", count(cones.intervals())),
        ("rows", Some(problem.rows().to_string())),
        ("degrees of freedom", problem.m().map(|m| m.rows().to_string())),
        ("stored entries", Some(entries.join(", "))),
        ("mass matrix", summary.largest_mass_block.map(mass)),
        ("motions without mass", count(summary.free_motions)),
        ("friction", spread(census.friction_range)),
        ("rolling and spinning", spread(census.rolling_range)),
        ("cohesion", spread(census.cohesion_range)),
        ("mass ratio", summary.mass_ratio.map(rounded)),
        (
            "effective mass ratio",
            summary
                .effective_mass_ratio
                .map(|ratio| format!("{} (largest over smallest 1/N_nn)", rounded(ratio))),
        ),
        ("islands", Some(islands)),
        (
            if problem.m().is_some() && summary.asymmetry > 0.0 {
                "asymmetry of M"
            } else {
                "asymmetry of N"
            },
            Some(Cell::scientific(summary.asymmetry).to_string()),
        ),
        ("condition of N", summary.condition.map(|value| format!("at least {}", rounded(value)))),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// As in `2+2 in 100`: the rows of each group, and the number of contacts.
fn layout(ContactKind { groups, count }: &ContactKind) -> String {
    let rows: Vec<String> = groups.iter().map(ToString::to_string).collect();
    format!("{} in {count}", if rows.is_empty() { "none".to_owned() } else { rows.join("+") })
}

/// The contacts' coefficients, as in `mu = 0.1 to 0.5, mu_r = 0.01`, if there are contacts.
pub fn friction_coefficients(problem: &Problem) -> Option<String> {
    let census = Census::of(problem.cones());
    let all =
        [("mu", census.friction_range), ("mu_r", census.rolling_range), ("cohesion", census.cohesion_range)];
    let known = all.into_iter().filter(|(_, range)| range.is_some());
    known.map(|(name, range)| format!("{name} = {}", range_text(range))).reduce(|a, b| format!("{a}, {b}"))
}

/// Names the contacts and joints that contradict each other, the most involved first.
pub fn conflict(certificate: &Certificate) -> String {
    const NAMED: usize = 12;
    format!("no motion satisfies {} (counted from 0)", listing(certificate.conflict().iter(), NAMED))
}

/// Names the first of the files that a search for problems passed over, if there are any.
pub(crate) fn passed_over_note(names: &[String]) -> Option<String> {
    const NAMED: usize = 20;
    (!names.is_empty())
        .then(|| format!("passed over, as hidden or no part of a problem: {}", listing(names.iter(), NAMED)))
}
