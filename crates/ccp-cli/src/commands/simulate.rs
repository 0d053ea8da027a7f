use std::path::{Path, PathBuf};
use std::time::Duration;

use ccp_bench::report::Table;
use ccp_bench::simulate::{MOST_SAVED, Output, Run, Start, simulate};
use ccp_core::{Device, Form};
use ccp_dynamics::{Scene, WarningKind};

use crate::flags::{GoalFlags, MemoryFlag, PrintFlags, at_least_one, name, not_negative};
use crate::outcome::{Failure, Outcome};
use crate::terminal::{self, Bar};

/// Step a rigid-body scene through time, solving each step's problem
///
/// The exit status is 1 if a step missed its tolerance or its accuracy. With --tol 0, --max-iter is a
/// fixed budget that no step can miss. The same command resumes a run that was stopped.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp simulate list
  ccp simulate ball-on-plane --set mu=0.4 --model relaxed --out ball
  ccp simulate fill --set count=300 --solver pgs --tol 0 --max-iter 50 --save-step 400 --format hdf5 --out fill
  ccp simulate pendulum --print-scene")]
pub struct Args {
    /// A built-in scene, a scene file, or `list`
    scene: PathBuf,
    /// Changes a parameter such as mu, speed, count, step, duration or seed, or any field of the scene
    #[arg(long, value_name = "KEY=VALUE", value_parser = change)]
    set: Vec<(String, String)>,
    /// The folder for series.csv, the plots, the frames and the checkpoint
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the scene as a scene file, and do not run it
    #[arg(long, conflicts_with = "out")]
    print_scene: bool,
    /// Saves the problems of these steps, counted from 1: as in 7, last, 10-20, 100-last/50 (every 50th) or all
    #[arg(long, value_name = "STEPS,...", value_delimiter = ',', value_parser = steps)]
    save_step: Vec<Steps>,
    /// Their format; mtx is a folder of Matrix Market files
    #[arg(long, default_value = "json", value_parser = ["json", "json.gz", "hdf5", "mat", "npz", "mtx"])]
    format: String,
    /// About how many frames to write for ParaView
    #[arg(long, value_name = "COUNT", default_value_t = Output::default().frames)]
    frames: usize,
    /// The time between checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = not_negative)]
    checkpoint_every: f64,
    /// Go on from the folder's checkpoint even if its run is finished, to a longer duration
    #[arg(long, conflicts_with = "restart")]
    resume: bool,
    /// Start over, even if the folder holds an unfinished run
    #[arg(long)]
    restart: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    goal: GoalFlags,
    #[command(flatten)]
    solving: SolvingFlags,
    #[command(flatten)]
    figures: PrintFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How to solve each step [default: the scene's own]")]
struct SolvingFlags {
    /// A solver with its settings, as in pgs:omega=1.3
    #[arg(long)]
    solver: Option<String>,
    /// The unknowns to work in: dual, primal or eom
    #[arg(long)]
    form: Option<Form>,
    /// The largest residual that counts as converged; 0 runs each step to its limit
    #[arg(long, value_parser = not_negative, allow_hyphen_values = true)]
    tol: Option<f64>,
    /// The most iterations of a step
    #[arg(long, value_name = "COUNT")]
    max_iter: Option<usize>,
    /// The most time for a step, which makes a run depend on the machine
    #[arg(long, value_name = "SECONDS", value_parser = not_negative)]
    time_limit: Option<f64>,
    /// The most threads of a solve [default: all cores]
    #[arg(long, value_name = "COUNT", value_parser = at_least_one)]
    threads: Option<usize>,
    /// Where auto, apgd, apgs and pgs iterate: cpu or gpu
    #[arg(long)]
    device: Option<Device>,
    #[command(flatten)]
    memory: MemoryFlag,
}

fn change(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, as in mu=0.5")?;
    Ok((key.into(), value.into()))
}

/// `None` is the last step.
fn step(text: &str) -> Result<Option<usize>, String> {
    if text.trim() == "last" { Ok(None) } else { at_least_one(text).map(Some) }
}

/// A range of steps, whose ends are as in [`step`].
#[derive(Clone)]
struct Steps {
    ends: [Option<usize>; 2],
    every: usize,
}

fn steps(text: &str) -> Result<Steps, String> {
    let parse = || {
        let (range, every) = text.trim().split_once('/').unwrap_or((text.trim(), "1"));
        let range = if range == "all" { "1-last" } else { range };
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Ok(Steps { ends: [step(first)?, step(last)?], every: at_least_one(every)? })
    };
    parse().map_err(|_: String| "expected steps from 1 up, as in 7, last, 10-20, 100-last/50 or all".into())
}

impl Steps {
    fn within(&self, steps: usize) -> Result<impl Iterator<Item = usize>, String> {
        match self.ends.map(|end| end.unwrap_or(steps)) {
            [first, last] if first.max(last) > steps => {
                Err(format!("cannot save step {}: the run has steps 1 to {steps}", first.max(last)))
            }
            [first, last] if first > last => Err(format!("--save-step {first}-{last} runs backwards")),
            [first, last] => Ok((first..=last).step_by(self.every)),
        }
    }
}

impl Args {
    fn scene(&self) -> Result<Scene, Failure> {
        let (mut spec, solving) = (self.goal.spec(), &self.solving);
        (spec.solver, spec.form, spec.tol) = (solving.solver.clone(), name(solving.form), solving.tol);
        (spec.max_iter, spec.time_limit) = (solving.max_iter, solving.time_limit);
        spec.device = name(solving.device);
        // A scene has these fields under the same names.
        let spec = serde_json::json!(spec);
        let flags = spec.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let flags =
            flags.map(|(key, value)| (key.clone(), value.as_str().map_or(value.to_string(), str::to_owned)));
        let changes: Vec<_> = self.set.iter().cloned().chain(flags).collect();
        let changes: Vec<_> = changes.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        Ok(Scene::open(&self.scene, &changes)?)
    }

    fn output(&self, scene: &Scene) -> Result<Output, Failure> {
        let mut output = Output::default();
        (output.frames, output.memory_limit) = (self.frames, self.solving.memory.bytes());
        output.print = self.figures.print()?;
        output.inputs.extend(self.scene.is_file().then(|| self.scene.clone()));
        for steps in &self.save_step {
            output.saved_steps.extend(steps.within(scene.steps())?.take(MOST_SAVED + 1));
        }
        output.problem_extension = if self.format == "mtx" { String::new() } else { self.format.clone() };
        output.checkpoint_interval =
            Duration::try_from_secs_f64(self.checkpoint_every).unwrap_or(Duration::MAX);
        output.start = match (self.resume, self.restart) {
            (true, _) => Start::Resume,
            (_, true) => Start::Restart,
            _ => Start::Auto,
        };
        (output.threads, output.cancel) = (self.solving.threads, terminal::interrupt()?);
        Ok(output)
    }
}

fn list() -> Outcome {
    let mut table = Table::new(["scene", "what it is, and its parameters"]);
    for (name, about) in Scene::built_in() {
        let defaults: Vec<_> =
            Scene::parameters(name).iter().map(|(key, value)| format!("{key}={value}")).collect();
        table.push([name.into(), about.into()]);
        table.push(["".into(), format!("  {}", defaults.join(" ")).into()]);
    }
    terminal::print(table).map(|()| true)
}

/// A word that a shell takes as it is.
fn quoted(word: impl ToString) -> String {
    let word = word.to_string();
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:=".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn explain(run: &Run, out: &Path) {
    run.simulation().warnings().iter().for_each(terminal::warning);
    run.notes().iter().for_each(terminal::note);
    if run.resumed_at() > 0 {
        terminal::note(format_args!("resumed from the checkpoint at step {}", run.resumed_at()));
    }
    if let Some((problem, start)) = run.replays().first() {
        let options = run.simulation().options();
        let form = options.form.map_or(String::new(), |form| format!(" --form {form}"));
        let limit = options.max_iterations.map_or(String::new(), |most| format!(" --max-iter {most}"));
        terminal::note(format_args!(
            "{} steps missed the tolerance, and the first {} are saved; replay one with\n  \
             ccp solve {} --warm-start {} --solver {} --residual {} --tol {:e}{form}{limit}",
            run.missed(),
            run.replays().len(),
            quoted(problem.display()),
            quoted(start.display()),
            quoted(run.simulation().solver()),
            options.residual,
            options.tolerance,
        ));
    }
    if !run.simulation().is_finished() {
        terminal::note("the run is not finished; the same command resumes it");
    }
    terminal::note(format_args!("the report is {}", out.join("report.html").display()));
}

pub fn run(args: Args) -> Outcome {
    if args.scene == Path::new("list") {
        return list();
    }
    let scene = args.scene()?;
    if args.print_scene {
        return terminal::print(scene.to_json()).map(|()| true);
    }
    let out = args.out.as_deref().ok_or("name a folder for the results with --out DIR")?;
    let mut bar = None;
    let run = simulate(&scene, out, &args.output(&scene)?, |simulation| {
        let bar = bar.get_or_insert_with(|| Bar::steps(scene.steps() - simulation.records().len()));
        let (contacts, residual) =
            simulation.records().last().map_or((0, 0.0), |last| (last.contacts, last.residual));
        bar.advance(format_args!(
            "t = {:.3} s, {contacts} contacts, residual {residual:.1e}",
            simulation.time()
        ));
    })?;
    drop(bar);
    if args.json { terminal::print(run.to_json()) } else { terminal::print_facts(&run.facts()) }?;
    explain(&run, run.folder().unwrap_or(out));
    let is_accurate = run.simulation().warnings().iter().all(|own| own.kind() != WarningKind::Accuracy);
    Ok(run.simulation().is_finished() && run.missed() == 0 && is_accurate)
}
