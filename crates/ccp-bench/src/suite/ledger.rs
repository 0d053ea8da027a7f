//! A suite in progress: what is done, what is left, and the files that say so.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use ccp_solvers::Cancel;

use super::journal::{self, JOURNAL_FILE, Journal};
use super::plan::{Plan, Planned};
use super::results::RESULTS_FILE;
use super::{Job, Outcome, PLAN_FILE, Results, Row, Worker};
use crate::facts::passed_over_note;
use crate::output::Command;
use crate::{Error, OutputFolder};

/// Each takes a thread, a process and a few open files.
const MOST_AT_ONCE: usize = 1024;

/// An open suite. Either [`run`](Self::run) it here, or send its [`pending`](Self::pending) jobs
/// elsewhere and [`record`](Self::record) their outcomes. Then [`finish`](Self::finish) it.
#[derive(Debug)]
pub struct Ledger {
    folder: OutputFolder,
    plan: Plan,
    jobs: Vec<Job>,
    pub(super) journal: Journal,
    outdated: usize,
    /// Whether the folder holds results that only a whole suite may replace.
    has_earlier: bool,
    /// `results.csv`, while it grows.
    table: Option<File>,
}

impl Ledger {
    pub(super) fn open(path: &Path, inputs: &[PathBuf], plan: Plan, jobs: Vec<Job>) -> Result<Self, Error> {
        let print = plan.print()?;
        let mut folder = OutputFolder::claim(path, Command::BENCH, inputs)?.print(print);
        let earlier = folder.has(PLAN_FILE).then(|| Plan::load(path)).transpose()?;
        let journal = Journal::open(&mut folder)?;
        let is_done = |run: &&Planned| journal.outcomes.contains_key(&run.fingerprint);
        let finished: Vec<_> = earlier.iter().flat_map(|earlier| &earlier.runs).filter(is_done).collect();
        let keys: HashSet<_> = finished.iter().map(|run| run.key()).collect();
        let outdated = plan.runs.iter().filter(|run| !is_done(run) && keys.contains(&run.key())).count();
        // An unfinished suite is continued in place, as long as that drops none of its runs.
        let planned: HashSet<_> = plan.runs.iter().map(|run| &run.fingerprint).collect();
        let has_earlier = earlier.as_ref().is_some_and(|earlier| earlier.size() == finished.len())
            || finished.iter().any(|run| !planned.contains(&run.fingerprint));

        let mut ledger = Self { folder, plan, jobs, journal, outdated, has_earlier, table: None };
        if !ledger.pending().is_empty() {
            let Self { folder, plan, journal, .. } = &mut ledger;
            folder.set_aside(has_earlier);
            plan.save(folder)?;
            folder.write(RESULTS_FILE, Results::new(plan.clone(), &journal.outcomes).table().to_csv())?;
            folder.publish()?;
            ledger.table = Some(folder.append_to(RESULTS_FILE)?);
        }
        Ok(ledger)
    }

    /// What the user should know before the runs, such as the files that were passed over.
    pub fn notes(&self) -> Vec<String> {
        passed_over_note(&self.plan.passed_over).into_iter().chain(self.folder.notes()).collect()
    }

    /// The number of runs that have finished.
    pub fn finished(&self) -> usize {
        self.plan.runs.iter().filter(|run| self.journal.outcomes.contains_key(&run.fingerprint)).count()
    }

    /// The number of runs that had finished, but whose input, solver or conditions have changed since.
    pub fn outdated(&self) -> usize {
        self.outdated
    }

    /// The runs that are left, in order.
    pub fn pending(&self) -> Vec<Job> {
        let mut seen = HashSet::new();
        let is_left = |job: &&Job| {
            !self.journal.outcomes.contains_key(&job.fingerprint) && seen.insert(job.fingerprint.clone())
        };
        self.jobs.iter().filter(is_left).cloned().collect()
    }

    /// Stores an outcome and appends it to `results.csv`. Returns its rows; none if it was there already.
    pub fn record(&mut self, outcome: Outcome) -> Result<Vec<Row>, Error> {
        if self.journal.outcomes.contains_key(&outcome.fingerprint) {
            return Ok(Vec::new());
        }
        let runs = self.plan.runs.iter().filter(|run| run.fingerprint == outcome.fingerprint);
        let rows: Vec<Row> = runs.map(|run| Row::new(run, &outcome, &self.plan)).collect();
        self.journal.add([outcome])?;
        let lines: String = rows.iter().map(|row| row.to_csv(&self.plan)).collect();
        let appended = self.table.iter_mut().try_for_each(|table| journal::append(table, &lines));
        appended.map_err(Error::at(self.folder.path().join(RESULTS_FILE)))?;
        Ok(rows)
    }

    /// Does the pending runs, `parallel` at a time, and tells `finished` of each. A cancellation drops
    /// the runs in progress and keeps the rest; an error also sets `cancel`.
    pub fn run(
        &mut self,
        worker: &Worker,
        parallel: usize,
        cancel: &Cancel,
        mut finished: impl FnMut(&Row),
    ) -> Result<(), Error> {
        if parallel > MOST_AT_ONCE {
            return Err(Error::Invalid(format!("the most runs at once is {MOST_AT_ONCE}, not {parallel}")));
        }
        let (jobs, next) = (self.pending(), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            for sender in vec![sender; parallel.max(1).min(jobs.len())] {
                let (jobs, next) = (&jobs, &next);
                scope.spawn(move || {
                    while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                        if cancel.is_cancelled() || sender.send(job.run(worker, cancel)).is_err() {
                            break;
                        }
                    }
                });
            }
            let store = |outcome: Result<Outcome, Error>| {
                self.record(outcome?)?.iter().take(1).for_each(&mut finished);
                Ok(())
            };
            outcomes
                .into_iter()
                .filter_map(Result::transpose)
                .try_for_each(store)
                .inspect_err(|_| cancel.cancel())
        })
    }

    /// Writes `results.csv` in order, the summary, `report.html` and the figures, from the finished runs.
    pub fn finish(mut self) -> Result<Results, Error> {
        let mut results = Results::new(self.plan, &self.journal.outcomes);
        drop(self.table);
        self.folder.set_aside(self.has_earlier && results.missing() > 0);
        results.save(&mut self.folder)?;
        results.folder = self.folder.replace_earlier(|name| name == JOURNAL_FILE)?;
        Ok(results)
    }
}
