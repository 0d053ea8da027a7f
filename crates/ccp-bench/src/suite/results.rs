//! The finished runs of a suite, as tables and as a report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::journal::Outcomes;
use super::plan::Plan;
use super::row::{self, COLUMNS, Row};
use super::statistics::Standings;
use super::{Cost, Outcome, figures, summary};
use crate::facts::passed_over_note;
use crate::plate::{self, Plate};
use crate::plot::Figure;
use crate::range::{Range, union};
use crate::report::{Page, Table};
use crate::terms::Terms;
use crate::{Error, OutputFolder};

pub(super) const RESULTS_FILE: &str = "results.csv";

/// The finished runs of a suite.
#[derive(Debug, Clone)]
pub struct Results {
    plan: Plan,
    rows: Vec<Row>,
    pub(super) folder: PathBuf,
}

impl Results {
    pub(super) fn new(plan: Plan, outcomes: &Outcomes) -> Self {
        let rows = plan
            .runs
            .iter()
            .filter_map(|run| Some(Row::new(run, outcomes.get(&run.fingerprint)?, &plan)))
            .collect();
        Self { plan, rows, folder: PathBuf::new() }
    }

    /// Where its files are: the output folder, a shard's subfolder, or `unfinished` within either.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The runs, by problem, tolerance and solver.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The number of runs of this suite, or of this shard, that have not finished.
    pub fn missing(&self) -> usize {
        self.plan.size().saturating_sub(self.rows.len())
    }

    /// Every run with every column, as in `results.csv`.
    pub fn table(&self) -> Table {
        row::table(&self.rows, &self.plan)
    }

    fn terms(&self) -> Terms {
        let over_all = |range: fn(&Outcome) -> Range| union(self.rows.iter().map(|row| range(&row.outcome)));
        let (mu, mu_r) = (over_all(|run| run.friction_range), over_all(|run| run.rolling_range));
        Terms::new(self.plan.conditions.residual.unwrap_or_default(), mu, mu_r)
    }

    fn standings(&self) -> impl Iterator<Item = Standings<'_>> {
        self.plan.tolerances.iter().map(|&tolerance| Standings::new(&self.plan, &self.rows, tolerance))
    }

    /// For each tolerance and solver: the share solved, how often it was cheapest, and the shifted geometric
    /// mean of its costs. At a tolerance of 0 it has the residuals reached. Unreadable problems and those that
    /// some solver has yet to run are left out.
    pub fn summary(&self) -> Table {
        self.terms().label(summary::table(&self.plan, &self.standings().collect::<Vec<_>>()))
    }

    fn distinct(&self, value: impl Fn(&Row) -> String) -> Vec<String> {
        self.rows.iter().map(value).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What a reader must know before trusting the summary.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.missing() > 0 {
            notes.push(format!(
                "{} of the {} runs have not finished",
                self.missing(),
                self.missing() + self.rows.len()
            ));
        }
        for status in ["unreadable", "unsupported", "failed", "crashed", "memory_limit"] {
            let mut rows = self.rows.iter().filter(|row| row.outcome.status == status);
            if let Some(Row { problem, solver, outcome, .. }) = rows.next() {
                let (count, message) = (1 + rows.count(), &outcome.message);
                notes.push(format!("{status}: {count} of the runs, first {solver} on {problem} ({message})"));
            }
        }
        for solver in &self.plan.solvers {
            let has_notes = |row: &&Row| row.outcome.seconds.is_some() && !row.outcome.message.is_empty();
            let mut rows = self.rows.iter().filter(|row| row.solver == *solver).filter(has_notes);
            if let Some(Row { problem, outcome, .. }) = rows.next() {
                let (count, message) = (1 + rows.count(), &outcome.message);
                notes.push(format!(
                    "{solver}: {count} of its runs have notes, first on {problem} ({message})"
                ));
            }
        }
        let is_uncounted = |row: &&Row| row.outcome.residual.is_some() && row.outcome.products.is_none();
        let uncounted: BTreeSet<&str> =
            self.rows.iter().filter(is_uncounted).map(|row| row.solver.as_str()).collect();
        if self.plan.cost == Cost::Products && !uncounted.is_empty() {
            notes.push(format!(
                "runs of {} have no count of products, and so no cost: a solver of yours must use our operator or \
                 report its own, and runs from an earlier release need a new folder",
                Vec::from_iter(uncounted).join(", ")
            ));
        }
        notes.extend(passed_over_note(&self.plan.passed_over));
        if self.distinct(|row| format!("{} {}", row.outcome.cpu, row.outcome.threads)).len() > 1 {
            notes.push(
                "the runs had different processors or numbers of threads, so their times may not compare"
                    .into(),
            );
        }
        notes
    }

    /// Every figure, with the name of its files, such as `profile-1e-8`.
    pub fn figures(&self) -> Vec<(String, Figure)> {
        let plates = self.standings().flat_map(|standings| figures::plates(&standings));
        plates
            .map(|Plate { name, figure, .. }| (name, figure.print(self.plan.print().unwrap_or_default())))
            .collect()
    }

    /// The report.
    pub(crate) fn page(&self) -> Page {
        let mut page = Page::new(match self.plan.shard {
            Some(shard) => format!("Benchmark suite, shard {} of {}", shard.index, shard.count),
            None => "Benchmark suite".to_owned(),
        });
        page.paragraph(&summary::explanation(&self.plan));
        page.table(&self.summary()).list(self.notes());
        for standings in self.standings() {
            let goal = format!("Tolerance {:e}", standings.tolerance);
            page.heading(if standings.has_budget() { "A fixed budget" } else { &goal });
            plate::show(&mut page, &figures::plates(&standings));
        }
        let mut facts = self.plan.conditions.facts();
        facts.extend(self.plan.externals.iter().map(|definition| ("external solver", definition.clone())));
        facts.push(("processor", self.distinct(|row| row.outcome.cpu.clone()).join("; ")));
        facts.push(("most threads", self.distinct(|row| row.outcome.threads.to_string()).join("; ")));
        facts.push(("ccp", self.distinct(|row| row.outcome.ccp_version.clone()).join("; ")));
        page.heading("Conditions").facts(facts);

        let mut shown = vec!["problem", "contacts", "solver"];
        shown.extend((self.plan.tolerances.len() > 1).then_some("tolerance"));
        shown.extend(self.plan.sequence.then_some("start"));
        shown.extend(self.plan.sweeps.iter().any(|sweep| sweep.key == "mu").then_some("mu"));
        shown.extend([
            "status",
            "iterations",
            "products",
            "factorizations",
            "seconds",
            "residual",
            "message",
        ]);
        page.heading("Every run").table(&self.terms().label(select(&self.rows, &shown)));
        let mut problems: Vec<Row> = self.rows.clone();
        problems.dedup_by(|a, b| a.problem == b.problem);
        page.heading("Problems")
            .table(&select(&problems, &["problem", "model", "friction", "mu", "contacts", "rows", "title"]));
        if !self.plan.passed_over.is_empty() {
            page.heading("Files passed over").list(&self.plan.passed_over);
        }
        page
    }

    pub(super) fn save(&self, folder: &mut OutputFolder) -> Result<(), Error> {
        self.plan.save(folder)?;
        folder.write(RESULTS_FILE, self.table().to_csv())?;
        folder.tabulate("summary", &self.summary())?;
        if !self.plan.passed_over.is_empty() {
            folder.write("passed-over.txt", self.plan.passed_over.join("\n") + "\n")?;
        }
        folder.write("report.html", self.page().to_html())?;
        let terms = self.terms();
        self.figures().iter().try_for_each(|(name, figure)| folder.draw_with_data(name, figure, &terms))
    }
}

/// Some of the columns, for the page.
fn select(rows: &[Row], columns: &[&str]) -> Table {
    let places: Vec<usize> =
        columns.iter().filter_map(|name| COLUMNS.iter().position(|known| known == name)).collect();
    let mut table = Table::new(columns.iter().map(|&name| if name == "seconds" { "time" } else { name }));
    for cells in rows.iter().map(Row::cells) {
        table.push(places.iter().map(|&place| cells[place].clone()));
    }
    table
}
