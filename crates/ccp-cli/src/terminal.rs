//! Results go to standard output; notes and progress to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use ccp_core::Problem;
use ccp_solvers::{Cancel, Options};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::outcome::Failure;

/// How often a line of progress is drawn while nothing is reported to it.
const TICK: Duration = Duration::from_millis(250);

/// A file's own text must not steer the terminal.
fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n', " ")
}

/// Prints a result and ends its line. A reader that has gone, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    match writeln!(out, "{}", printable(text).trim_end()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Prints names with their values, aligned.
pub fn print_facts(facts: &[(&str, String)]) -> Result<(), Failure> {
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| format!("{name:width$}  {}\n", value.replace('\n', " "));
    print(facts.iter().map(line).collect::<String>())
}

/// A problem's model, friction set and coefficients, as in `coulomb, cone, mu = 0.5`.
pub fn model(problem: &Problem) -> String {
    let mu = ccp_bench::friction_coefficients(problem).map(|mu| format!(", {mu}"));
    format!("{}, {}{}", problem.model(), problem.cones().friction(), mu.unwrap_or_default())
}

/// Prints a JSON value.
pub fn print_json(value: &serde_json::Value) -> Result<(), Failure> {
    print(format_args!("{value:#}"))
}

fn remark(kind: &str, text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(text));
}

/// Tells the user something that is no result.
pub fn note(text: impl Display) {
    remark("note", text);
}

/// Tells the user that a result may be wrong.
pub fn warning(text: impl Display) {
    remark("warning", text);
}

/// Tells the user why the command failed.
pub fn error(text: impl Display) {
    remark("error", text);
}

/// From now on the first Ctrl-C sets the returned flag, and a second one ends the program. Call it once.
pub fn interrupt() -> Result<Cancel, Failure> {
    let cancel = Cancel::default();
    let flag = cancel.clone();
    ctrlc::set_handler(move || {
        if flag.is_cancelled() {
            std::process::exit(130);
        }
        flag.cancel();
        note("stopping and keeping what is done; press Ctrl-C again to quit at once");
    })?;
    Ok(cancel)
}

/// The problem as these options pose it, with M factored under a line of progress.
pub fn posed(path: &Path, problem: &Problem, options: &Options) -> Result<Problem, Failure> {
    let (bar, options) = Bar::solving(options.clone());
    bar.start("checking");
    ccp_solvers::pose(problem, &options).map_err(|error| format!("{}: {error}", path.display()).into())
}

/// A line of progress, shown only on a terminal and erased when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    fn styled(bar: ProgressBar, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// For work of a known number of steps.
    pub fn steps(total: usize) -> Self {
        let bar =
            Self::styled(ProgressBar::new(total as u64), "{bar:30} {pos}/{len}, {eta} left  {wide_msg}");
        if !bar.0.is_hidden() {
            bar.0.enable_steady_tick(TICK);
        }
        bar
    }

    /// For work of unknown length.
    pub fn spinner(name: &str) -> Self {
        let bar = Self::styled(ProgressBar::new_spinner(), "{spinner} {prefix} ({elapsed})  {wide_msg}");
        bar.start(name);
        if !bar.0.is_hidden() {
            bar.0.enable_steady_tick(TICK);
        }
        bar
    }

    /// For solves: the returned options report their iterations and their best residual to the line.
    pub fn solving(options: Options) -> (Self, Options) {
        let bar = Self::styled(ProgressBar::new_spinner(), "{spinner} {prefix} ({elapsed})  {wide_msg}");
        if bar.0.is_hidden() {
            return (bar, options);
        }
        // The clock on the line goes on during a long step, such as a factorization.
        bar.0.enable_steady_tick(TICK);
        let (line, tolerance) = (bar.0.clone(), options.tolerance);
        let goal = if tolerance > 0.0 { format!(", tolerance {tolerance:e}") } else { String::new() };
        let report = move |now: ccp_solvers::Progress| {
            line.set_message(match now.factored {
                Some(share) => format!("factoring, {:.0}% done", 100.0 * share),
                None => format!("iteration {}, best residual {:.1e}{goal}", now.iterations, now.residual),
            });
        };
        (bar, options.progress(report))
    }

    /// Names the solver that starts now.
    pub fn start(&self, name: &str) {
        self.0.set_prefix(printable(name));
        self.0.set_message("");
        self.0.reset_elapsed();
    }

    /// Counts one step as done.
    pub fn advance(&self, message: impl Display) {
        self.0.set_message(printable(message));
        self.0.inc(1);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
