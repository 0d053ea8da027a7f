//! The relaxed and the Coulomb answer side by side.

use ccp_core::Residual;
use ccp_solvers::Solution;

use super::Round;
use crate::census::{contacts, sliding_range};
use crate::plate::Plate;
use crate::plot::{Axis, Color, Figure, Marker, Series};
use crate::range::{Range, range_text};
use crate::report::{Cell, Table};
use crate::terms::Terms;

/// The share of the largest impulse, or of the problem's speeds, below which a value counts as zero.
const NEGLIGIBLE_SHARE: f64 = 1e-6;

struct Contact {
    mu: Range,
    normal_impulse: f64,
    /// With the cohesion: what bounds the friction.
    load: f64,
    /// μ‖u_t‖, summed over the groups.
    slip: f64,
    lift_off: f64,
}

struct Answer<'a> {
    solution: &'a Solution,
    residual: f64,
    contacts: Vec<Contact>,
}

impl<'a> Answer<'a> {
    fn of(round: &'a Round) -> Option<Self> {
        let (solution, residual) = round.best()?;
        let (problem, impulses) =
            (&round.problem, round.spread.least.as_deref().unwrap_or(solution.impulses()));
        let speeds =
            problem.fixed_point().slip(impulses).into_iter().zip(problem.relaxed().lift_off(impulses));
        let contact = |((law, rows), (slip, lift_off)): ((ccp_core::Law, std::ops::Range<usize>), _)| {
            let normal_impulse = impulses[rows.start];
            Contact {
                mu: sliding_range(&law),
                normal_impulse,
                load: normal_impulse + law.cohesion(),
                slip,
                lift_off,
            }
        };
        Some(Self {
            solution,
            residual,
            contacts: contacts(problem.cones()).zip(speeds).map(contact).collect(),
        })
    }

    fn largest(&self, value: fn(&Contact) -> f64) -> f64 {
        self.contacts.iter().map(value).fold(0.0, f64::max)
    }

    fn loaded(&self) -> impl Iterator<Item = &Contact> {
        let least = NEGLIGIBLE_SHARE * self.largest(|contact| contact.load);
        self.contacts.iter().filter(move |contact| contact.load > least)
    }

    fn velocities(&self) -> Vec<f64> {
        let constraints = || self.solution.problem().constraint_velocities(self.solution.impulses());
        self.solution.velocities().map_or_else(constraints, <[f64]>::to_vec)
    }
}

/// The most accurate answer under each model.
pub(super) struct SideBySide<'a> {
    relaxed: Answer<'a>,
    coulomb: Answer<'a>,
}

impl<'a> SideBySide<'a> {
    pub fn of(rounds: &'a [Round]) -> Option<Self> {
        let [relaxed, coulomb] = rounds else { return None };
        Some(Self { relaxed: Answer::of(relaxed)?, coulomb: Answer::of(coulomb)? })
    }

    pub fn table(&self) -> Table {
        let problem = self.relaxed.solution.problem();
        let normal_speeds = contacts(problem.cones()).map(|(_, rows)| problem.r()[rows.start]);
        let still = NEGLIGIBLE_SHARE
            * normal_speeds.fold(self.relaxed.largest(|c| c.lift_off), |most, r| most.max(-r));
        let exact = self.coulomb.velocities();
        let norm =
            |values: &mut dyn Iterator<Item = f64>| values.map(|value| value * value).sum::<f64>().sqrt();

        let mut table = Table::new(["best answer", "relaxed", "coulomb"]);
        let mut row = |name: &str, cell: &dyn Fn(&Answer) -> Cell| {
            table.push([name.into(), cell(&self.relaxed), cell(&self.coulomb)]);
        };
        row("scaled residual", &|answer| Cell::scientific(answer.residual));
        row("objective", &|answer| Cell::digits(answer.solution.objective(), 7));
        row("contacts under load", &|answer| answer.loaded().count().into());
        row("of them sliding", &|answer| {
            answer.loaded().filter(|contact| contact.slip > still).count().into()
        });
        row("of them lifting off", &|answer| answer.loaded().filter(|c| c.lift_off > still).count().into());
        row("largest lift-off speed", &|answer| answer.largest(|contact| contact.lift_off).into());
        row("sum of normal impulses", &|answer| {
            answer.loaded().map(|c| c.normal_impulse).sum::<f64>().into()
        });
        row("norm of the velocities", &|answer| norm(&mut answer.velocities().into_iter()).into());
        row("their distance from Coulomb's", &|answer| {
            norm(&mut answer.velocities().into_iter().zip(&exact).map(|(a, b)| a - b)).into()
        });
        Terms::of(Residual::Scaled, problem.cones()).label(table)
    }

    pub fn contacts(&self) -> Table {
        let mut table = Table::new([
            "contact",
            "model",
            "normal_impulse",
            "mu_times_slip_speed",
            "lift_off_speed",
            "mu",
            "residual",
        ]);
        for answer in [&self.relaxed, &self.coulomb] {
            for (index, contact) in answer.contacts.iter().enumerate() {
                let values = [contact.normal_impulse, contact.slip, contact.lift_off].map(Cell::from);
                let values =
                    values.into_iter().chain([range_text(contact.mu).into(), answer.residual.into()]);
                table.push([index.into(), answer.solution.model().name().into()].into_iter().chain(values));
            }
        }
        table.common("residual_kind", Residual::Scaled.name())
    }

    pub fn plates(&self) -> Vec<Plate> {
        let points = |answer: &Answer| {
            Series::scatter(answer.solution.model().name(), answer.loaded().map(|c| (c.slip, c.lift_off)))
                .weight(0.8)
        };
        let lift_off = Figure::new(Axis::linear("μ × sliding speed"), Axis::linear("lift-off speed"))
            .series(points(&self.relaxed).color(Color::nth(1)))
            .series(points(&self.coulomb).color(Color::nth(0)).marker(Marker::Square));
        let pairs = self.coulomb.contacts.iter().zip(&self.relaxed.contacts);
        let largest = self.coulomb.largest(|contact| contact.normal_impulse);
        let impulses =
            Figure::new(Axis::linear("normal impulse, Coulomb"), Axis::linear("normal impulse, relaxed"))
                .series(
                    Series::line("equal", [(0.0, 0.0), (largest, largest)]).color(Color::GREY).weight(0.6),
                )
                .series(
                    Series::scatter("contacts", pairs.map(|(a, b)| (a.normal_impulse, b.normal_impulse)))
                        .weight(0.6),
                );
        let plate =
            |name: &str, figure, caption: &str| Plate { name: name.into(), figure, caption: caption.into() };
        vec![
            plate(
                "lift-off",
                lift_off,
                "Each contact under load, in the problem's units. The relaxation makes a sliding contact separate \
                 at μ times its sliding speed; under Coulomb's model it stays closed.",
            ),
            plate(
                "normal-impulses",
                impulses,
                "Impulses are rarely unique, so each answer that converged shows those of least norm for its velocities.",
            ),
        ]
    }
}
