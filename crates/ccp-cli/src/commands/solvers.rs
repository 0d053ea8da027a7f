use ccp_bench::report::{Cell, Table};
use ccp_core::Model;
use ccp_solvers::{Adapter, Entry, Registry};
use serde_json::{Value, json};

use crate::outcome::Outcome;
use crate::terminal;

/// List the solvers, with the models, forms, friction sets, laws and settings that each takes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ccp solvers\n  ccp solvers --json")]
pub struct Args {
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
}

const PLAIN_LAWS: &[&str] = &["circular", "unilateral", "bilateral"];
const FURTHER_LAWS: &[&str] = &["rolling", "spinning", "anisotropic", "cohesive", "interval"];

const FOOTNOTE: &str = "\
* inside an outer fixed point, which any solver does with the setting coulomb=fixed-point.
  With coulomb=outer-bounds it adapts fixed bounds in an outer loop instead.
Settings follow the name, as in pgs:omega=1.3. Every solver also takes form=dual|primal|eom.";

pub fn run(args: Args) -> Outcome {
    let registry = Registry::default();
    if args.json {
        terminal::print_json(&registry.entries().iter().map(as_json).collect())?;
        return Ok(true);
    }
    let mut methods = Table::new(["solver", "method"]);
    let mut takes = Table::new(["solver", "models", "forms", "friction sets", "laws", "devices", "settings"]);
    let every_set = ccp_solvers::Capabilities::default().friction_names();
    for entry in registry.entries() {
        let capabilities = entry.capabilities();
        let models = if capabilities.handles_coulomb() { "relaxed coulomb" } else { "relaxed coulomb*" };
        let sets = capabilities.friction_names();
        let sets = if sets == every_set { "all".to_owned() } else { sets.join(" ") };
        let laws = if capabilities.takes_any_law() { "all" } else { "plain" };
        methods.push([entry.name(), entry.summary()].map(Cell::from));
        takes.push(
            [
                entry.name(),
                models,
                &forms(entry).join(" "),
                &sets,
                laws,
                &devices(entry).join(" "),
                &entry.settings().join(" "),
            ]
            .map(Cell::from),
        );
    }
    terminal::print(format_args!(
        "{methods}\n{takes}\nThe friction sets are {}.\nThe plain laws are {}, in that order of rows. \
 All adds {}, in any order.\n{FOOTNOTE}\n\n{}",
        every_set.join(", "),
        PLAIN_LAWS.join(", "),
        FURTHER_LAWS.join(", "),
        adapters()
    ))?;
    Ok(true)
}

fn adapters() -> String {
    let line = |adapter: &Adapter| match (adapter.has_double_precision(), adapter.is_software()) {
        (false, _) => format!("\n  {}, which has no double precision and cannot be used", adapter.name()),
        (true, true) => format!("\n  {}, which is software", adapter.name()),
        (true, false) => format!("\n  {}", adapter.name()),
    };
    match Adapter::all() {
        Ok(all) if all.is_empty() => "Adapters for --device gpu: none; Vulkan offers no driver.".into(),
        Ok(all) => {
            format!("Adapters for --device gpu, best first:{}", all.iter().map(line).collect::<String>())
        }
        Err(error) => format!("Adapters for --device gpu: none; {error}."),
    }
}

fn devices(entry: &Entry) -> &'static [&'static str] {
    if entry.capabilities().runs_on_gpu() { &["cpu", "gpu"] } else { &["cpu"] }
}

fn forms(entry: &Entry) -> Vec<&'static str> {
    entry.capabilities().forms().iter().map(|form| form.name()).collect()
}

fn as_json(entry: &Entry) -> Value {
    let laws = [PLAIN_LAWS, if entry.capabilities().takes_any_law() { FURTHER_LAWS } else { &[] }].concat();
    json!({
        "name": entry.name(),
        "summary": entry.summary(),
        "models": Model::ALL.iter().map(|model| model.name()).collect::<Vec<_>>(),
        "coulomb": if entry.capabilities().handles_coulomb() { "continuous" } else { "fixed-point" },
        "forms": forms(entry),
        "friction": entry.capabilities().friction_names(),
        "laws": laws,
        "devices": devices(entry),
        "settings": entry.settings(),
    })
}
