//! The tables, the page and the files of a comparison.

use std::path::{Path, PathBuf};

use ccp_solvers::{Record, Solution, SolveError, Status};

use super::curves;
use super::lift_off::SideBySide;
use super::{Comparison, Round, Run};
use crate::plate::{self, Plate};
use crate::plot::Figure;
use crate::report::{Cell, Page, Table};
use crate::terms::{Terms, tells_of_a_cap};
use crate::{Error, OutputFolder, conflict, facts};

const HISTORY_COLUMNS: [&str; 9] = [
    "solver",
    "iteration",
    "seconds",
    "residual",
    "objective",
    "velocity_error",
    "active_set_changes",
    "stage",
    "model",
];

fn history_row(solution: &Solution, record: &Record) -> [Cell; 9] {
    [
        solution.solver().into(),
        record.iteration.into(),
        record.seconds.into(),
        record.residual.into(),
        record.objective.into(),
        record.velocity_error.into(),
        record.active_set_changes.into(),
        record.stage.into(),
        solution.model().name().into(),
    ]
}

const LAST_COLUMNS: [&str; 3] = ["notes", "products", "factorizations"];

/// A stall of an interior point below this residual is the usual end of its method.
const INTERIOR_END: f64 = 1e-5;
const WHY_INTERIOR_ENDS: &str = "an interior point stays inside the cones, so this residual falls only like a root of \
    its duality gap, and rounding ends that gap first; its answer is a sound reference all the same";

/// The solution's notes stand beside its last iterate alone.
fn last_cells(solution: &Solution, record: &Record) -> [Cell; 3] {
    let is_last = solution.history().last().is_some_and(|last| std::ptr::eq(last, record));
    let (notes, work) = (is_last.then(|| solution.notes().join("; ")), record.work);
    [notes.into(), work.map(|work| work.products).into(), work.map(|work| work.factorizations).into()]
}

/// A solution's history, one row per recorded iterate.
pub fn history_table(solution: &Solution) -> Table {
    let mut table = Table::new(HISTORY_COLUMNS.into_iter().chain(LAST_COLUMNS));
    for record in solution.history() {
        table.push(history_row(solution, record).into_iter().chain(last_cells(solution, record)));
    }
    Terms::of_solution(solution).label(table).common("friction", solution.friction().to_string())
}

fn is_at_its_interior_end(solution: &Solution) -> bool {
    let is_clarabel = solution.solver().split(':').next() == Some("clarabel");
    let is_relaxed = solution.model() == ccp_core::Model::Relaxed;
    is_clarabel && is_relaxed && solution.status() == Status::Stalled && solution.residual() < INTERIOR_END
}

impl Run {
    fn cells(&self) -> [Cell; 7] {
        let without_answer = |status| {
            std::array::from_fn(|at| if at == 0 { Cell::verdict(status, false) } else { Cell::empty() })
        };
        match self.outcome() {
            Ok(solution) => [
                Cell::verdict(solution.status().name(), solution.is_converged()),
                solution.iterations().into(),
                solution.products().into(),
                solution.factorizations().into(),
                Cell::seconds(solution.seconds()),
                Cell::scientific(solution.residual()),
                Cell::digits(solution.objective(), 9),
            ],
            Err(SolveError::Unsupported(_)) => without_answer("unsupported"),
            Err(_) => without_answer("failed"),
        }
    }

    fn notes(&self) -> Vec<String> {
        match self.outcome() {
            Ok(solution) if is_at_its_interior_end(solution) => {
                let end = format!("it ends at {:.1e} because {WHY_INTERIOR_ENDS}", solution.residual());
                let others =
                    solution.notes().iter().filter(|note| !note.starts_with("the residual stopped falling"));
                others.cloned().chain([end]).collect()
            }
            Ok(solution) => {
                solution.notes().iter().cloned().chain(solution.certificate().map(conflict)).collect()
            }
            Err(error) => vec![error.to_string()],
        }
    }
}

impl Comparison {
    fn has_both_models(&self) -> bool {
        self.rounds.len() > 1
    }

    fn labelled(&self, table: Table) -> Table {
        let cones = self.rounds[0].problem.cones();
        Terms::of(self.options.residual, cones).label(table).common("friction", cones.friction().to_string())
    }

    /// A row per run: solver, status, iterations, products, factorizations, time, residual and objective,
    /// and whether a cap acted.
    pub fn table(&self) -> Table {
        let cap =
            |run: &Run| run.notes().iter().any(|note| tells_of_a_cap(note)).then(|| "capped".to_owned());
        self.table_with(self.runs().any(|run| cap(run).is_some()).then_some("note"), cap)
    }

    fn table_with(&self, last_column: Option<&str>, last: impl Fn(&Run) -> Option<String>) -> Table {
        let both = self.has_both_models();
        let results = ["status", "iterations", "products", "factorizations", "time", "residual", "objective"]
            .into_iter()
            .chain(last_column);
        let mut table = Table::new(["solver"].into_iter().chain(both.then_some("model")).chain(results));
        for run in self.runs() {
            let model = both.then(|| run.model.name().into());
            let results = run.cells().into_iter().chain(last(run).map(Cell::from));
            table.push([Cell::solver(&run.solver)].into_iter().chain(model).chain(results));
        }
        let table = self.labelled(table).common("tolerance", format!("{:e}", self.options.tolerance));
        if both { table } else { table.common("model", self.rounds[0].problem.model().name()) }
    }

    /// What the solvers remarked, and why any of them failed.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (run, note) in self.runs().flat_map(|run| run.notes().into_iter().map(move |note| (run, note))) {
            let note = if note.starts_with(&run.solver) { note } else { format!("{}: {note}", run.solver) };
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        notes
    }

    /// The best relaxed and the best Coulomb answer with their lift-off, if both models were solved.
    pub fn side_by_side(&self) -> Option<Table> {
        SideBySide::of(&self.rounds).map(|answers| answers.table())
    }

    /// Every run's [`history_table`], with the objective gap as one more column.
    pub fn history(&self) -> Table {
        let mut table = Table::new(HISTORY_COLUMNS.into_iter().chain(["objective_gap"]).chain(LAST_COLUMNS));
        for round in &self.rounds {
            let best = round.best().map(|(best, _)| best.objective());
            for solution in round.solutions() {
                for record in solution.history() {
                    let gap = best.map(|best| round.spread.objective_gap(record.objective, best));
                    table.push(
                        history_row(solution, record)
                            .into_iter()
                            .chain([gap.into()])
                            .chain(last_cells(solution, record)),
                    );
                }
            }
        }
        self.labelled(table)
    }

    fn plates(&self, round: &Round) -> Vec<Plate> {
        let mut plates = curves::plates(round, &self.options);
        for plate in plates.iter_mut().filter(|_| self.has_both_models()) {
            plate.name = format!("{}-{}", round.problem.model(), plate.name);
        }
        plates
    }

    /// Every figure, with the name of its files, such as `residual-time`.
    pub fn figures(&self) -> Vec<(String, Figure)> {
        let curves = self.rounds.iter().flat_map(|round| self.plates(round));
        let answers = SideBySide::of(&self.rounds).map(|answers| answers.plates()).unwrap_or_default();
        curves.chain(answers).map(|plate| (plate.name, plate.figure)).collect()
    }

    /// The report.
    pub(crate) fn page(&self) -> Page {
        let (problem, options) = (&self.rounds[0].problem, &self.options);
        let mut page =
            Page::new(if problem.title().is_empty() { "Solver comparison" } else { problem.title() });
        let model = if self.has_both_models() {
            "Both models".into()
        } else {
            format!("The {} model", problem.model())
        };
        page.paragraph(&format!(
            "{model}, with the friction set {}. A solver has converged when the {} residual of its answer, \
             recomputed from the problem, is at most {:e}. Each had {}.",
            problem.cones().friction(),
            options.residual,
            options.tolerance,
            Cell::seconds(options.time_limit.unwrap_or_default().as_secs_f64()),
        ));
        page.table(&self.table()).list(self.notes());
        if let Some(answers) = SideBySide::of(&self.rounds) {
            plate::show(page.heading("Relaxed against Coulomb").table(&answers.table()), &answers.plates());
        }
        for round in &self.rounds {
            page.heading(&format!("Convergence under the {} model", round.problem.model()));
            plate::show(&mut page, &self.plates(round));
        }
        let threads = options.threads.unwrap_or_else(crate::process::cores).to_string();
        page.heading("Problem").facts(facts(problem));
        page.heading("Machine")
            .facts([("processor", crate::process::processor()), ("most threads", threads)]);
        page
    }

    /// Writes `report.html`, `summary.csv`, `summary.tex`, `history.csv` and each figure as SVG, PDF and PNG
    /// into `folder`; with both models also `contacts.csv` and `models.tex`. The other files of an earlier
    /// comparison there are removed.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        self.save_in(OutputFolder::for_comparison(folder, &[] as &[&Path])?).map(drop)
    }

    /// As [`save`](Self::save), into a folder that was claimed before the solvers ran. Returns where
    /// the files are: an interrupted comparison does not replace an earlier one.
    #[doc(hidden)]
    pub fn save_in(&self, mut folder: OutputFolder) -> Result<PathBuf, Error> {
        folder.set_aside_unless(self.is_whole);
        let summary = self.table_with(Some("notes"), |run| Some(run.notes().join("; ")));
        folder.write("summary.csv", summary.to_csv())?;
        folder.write("summary.tex", self.table().to_latex())?;
        folder.write("history.csv", self.history().to_csv())?;
        if let Some(answers) = SideBySide::of(&self.rounds) {
            folder.write("contacts.csv", answers.contacts().to_csv())?;
            folder.write("models.tex", answers.table().to_latex())?;
        }
        folder.write("report.html", self.page().to_html())?;
        self.figures().iter().try_for_each(|(name, figure)| folder.draw(name, figure))?;
        folder.replace_earlier(|_| false)
    }
}
