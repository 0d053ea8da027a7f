//! The papers' studies, each run into a folder with its report, figures, data and claims.
//!
//! ```
//! use ccp_bench::study::{Study, StudyOptions};
//!
//! let folder = tempfile::tempdir()?;
//! let findings = Study::find("anti-relaxation")?.run(folder.path(), &StudyOptions::default(), &|_| {})?;
//! assert!(findings.claims().iter().all(|claim| claim.holds));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anitescu;
mod claim;
mod findings;
mod lab;
mod mazhar;
mod melanz;
mod preclik;
mod statistics;
mod tasora;

use std::path::{Path, PathBuf};

use ccp_solvers::Cancel;

pub use self::claim::Claim;
use self::findings::Draft;
pub use self::findings::Findings;
use self::lab::Lab;
use crate::output::Command;
use crate::plot::Print;
use crate::{Error, OutputFolder};

type Result<T> = std::result::Result<T, Error>;

/// How a study runs. The default is the paper's size.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct StudyOptions {
    /// Small sizes, with which all studies take a minute or two.
    pub quick: bool,
    /// The most bodies in a study that runs a range of sizes.
    pub largest: Option<usize>,
    /// Exported problems to use in place of generated ones, in `convergence`, `scaling` and `friction-models`.
    pub files: Vec<PathBuf>,
    /// The most bytes for a solve; by default what the system has left.
    pub memory_limit: Option<usize>,
    /// Ends the study with an error. What was finished stays in the folder's cache.
    pub cancel: Cancel,
    /// The width and the font size of the figures' files.
    pub print: Print,
}

/// One study of one paper.
#[derive(Debug)]
pub struct Study {
    name: &'static str,
    source: &'static str,
    about: &'static str,
    takes_files: bool,
    run: fn(&Lab, &mut Draft) -> Result<()>,
    /// Regular expressions for the names of its files.
    plots: &'static str,
    tables: &'static str,
}

const MAZHAR: &str = "Mazhar et al., An Analysis of Several Methods for Handling Hard-Sphere Frictional Contact in Rigid Multibody Dynamics (2014)";
const MELANZ: &str = "Melanz et al., Using an Anti-Relaxation Step to Improve the Accuracy of the Frictional Contact Solution in a DVI Framework for Rigid Body Dynamics (undated manuscript)";
const PRECLIK: &str = "Preclik et al., Iterative Rigid Multibody Dynamics (2009)";
const TASORA: &str = "Anitescu and Tasora, An iterative solver for cone complementarity problems of nonsmooth multibody dynamics (slides, 2007)";
const ANITESCU: &str = "Anitescu, Constraint methods for Nonsmooth Rigid Body Dynamics (undated slides)";

impl Study {
    /// Every study, in the order that `ccp study all` runs them.
    pub const ALL: &'static [Self] = &[
        Self {
            name: "convergence",
            source: MAZHAR,
            about: "APGD against an interior point, on two settled piles",
            takes_files: true,
            run: mazhar::convergence,
            plots: r"(objective|gap|solutions)-\d+",
            tables: "problems",
        },
        Self {
            name: "scaling",
            source: MAZHAR,
            about: "Time to converge against the size of the pile",
            takes_files: true,
            run: mazhar::scaling,
            plots: "primal-rise|primal-objective|time|iterations",
            tables: "exponents|solves",
        },
        Self {
            name: "formulations",
            source: MAZHAR,
            about: "Primal, dual and equations of motion, relaxed or not",
            takes_files: false,
            run: mazhar::formulations,
            plots: "((ball|box)-on-plane|incline-(from|to)-rest)-(speed|lift)",
            tables: "variants",
        },
        Self {
            name: "anti-relaxation",
            source: MELANZ,
            about: "The 2D ball, and the four problems of its first step",
            takes_files: false,
            run: melanz::ball,
            plots: "(anti-)?relaxed(-qp)?|(relaxed-)?dvi",
            tables: "",
        },
        Self {
            name: "filling",
            source: MELANZ,
            about: "Spheres fall into a bin, with and without anti-relaxation",
            takes_files: false,
            run: melanz::filling,
            plots: "force|complementarity|kinetic-energy|iterations",
            tables: "models",
        },
        Self {
            name: "compaction",
            source: MELANZ,
            about: "A slab presses spheres, with and without anti-relaxation",
            takes_files: false,
            run: melanz::compaction,
            plots: "force|complementarity|kinetic-energy|iterations",
            tables: "models",
        },
        Self {
            name: "anti-relaxation-scaling",
            source: MELANZ,
            about: "Error and iterations against the number of spheres",
            takes_files: false,
            run: melanz::scaling,
            plots: "error|iterations",
            tables: "sizes",
        },
        Self {
            name: "friction-models",
            source: PRECLIK,
            about: "Solvers under each friction model, and multigrid",
            takes_files: true,
            run: preclik::friction_models,
            plots: r"(models|multigrid|box-residual|box-error|active-set)-\d+",
            tables: r"solves-\d+",
        },
        Self {
            name: "shaker",
            source: TASORA,
            about: "Accuracy and cost on a budget; segregation; a stack",
            takes_files: false,
            run: tasora::shaker,
            plots: "violation|penetration|contacts|cost|segregation|bed|stack",
            tables: "steps",
        },
        Self {
            name: "pebble-bed",
            source: TASORA,
            about: "The cost of a reactor's step, and its packing",
            takes_files: false,
            run: tasora::pebble_bed,
            plots: "cost|correlation|section",
            tables: "steps",
        },
        Self {
            name: "lcp-vs-qp",
            source: ANITESCU,
            about: "Lemke's cost; the convex scheme against the LCP; stabilization",
            takes_files: false,
            run: anitescu::lcp_vs_qp,
            plots: "lemke|(dropped|sliding)-particle|painleve|distance|drift",
            tables: "pyramids|distances",
        },
    ];

    /// The study of this name.
    pub fn find(name: &str) -> Result<&'static Self> {
        Self::ALL.iter().find(|study| study.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(Self::name).collect();
            Error::Invalid(format!("unknown study {name:?}; the studies are {}", names.join(", ")))
        })
    }

    /// Its name on the command line.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The paper that it follows.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// One line on what it shows.
    pub fn about(&self) -> &'static str {
        self.about
    }

    /// Writes `report.html`, `results.json` and the figures with their data into `out`. Finished
    /// parts are kept in `out/cache`, so a second call resumes. `progress` is told what is running.
    pub fn run(
        &self,
        out: impl AsRef<Path>,
        options: &StudyOptions,
        progress: &dyn Fn(&str),
    ) -> Result<Findings> {
        if !options.files.is_empty() && !self.takes_files {
            let names: Vec<_> = Self::ALL.iter().filter(|study| study.takes_files).map(Self::name).collect();
            let cause = format!("{} makes its own problems; only {} take files", self.name, names.join(", "));
            return Err(Error::Invalid(cause));
        }
        self.run_in(self.claim(out.as_ref(), options)?, options, progress)
    }

    /// Runs every study into a subfolder of its name, and sums them up in `out`. `finished` is told of each.
    #[doc(hidden)]
    pub fn run_all(
        out: impl AsRef<Path>,
        options: &StudyOptions,
        progress: &dyn Fn(&str),
        mut finished: impl FnMut(&Findings),
    ) -> Result<()> {
        let (out, mut all) = (out.as_ref(), Vec::new());
        let index = claim(out, Command::STUDY, options)?;
        let folders = Self::ALL.iter().map(|study| study.claim(&out.join(study.name), options));
        for (study, folder) in Self::ALL.iter().zip(folders.collect::<Result<Vec<_>>>()?) {
            let files = if study.takes_files { options.files.clone() } else { Vec::new() };
            let progress = |doing: &str| progress(&format!("{}: {doing}", study.name));
            all.push(
                study
                    .run_in(folder, &StudyOptions { files, ..options.clone() }, &progress)
                    .inspect(&mut finished)?,
            );
        }
        findings::save_index(index, &all)
    }

    fn claim(&self, out: &Path, options: &StudyOptions) -> Result<OutputFolder> {
        let mut command = Command::STUDY;
        (command.plots, command.tables) = (self.plots, self.tables);
        claim(out, command, options)
    }

    fn run_in(
        &self,
        mut out: OutputFolder,
        options: &StudyOptions,
        progress: &dyn Fn(&str),
    ) -> Result<Findings> {
        let (lab, mut draft) = (Lab::new(&out.path(), options, progress), Draft::default());
        (self.run)(&lab, &mut draft)?;
        let (terms, mut notes) = lab.finish();
        notes.extend(out.notes());
        draft.publish(self, options, &terms, notes, &mut out)
    }
}

fn claim(out: &Path, command: Command, options: &StudyOptions) -> Result<OutputFolder> {
    let problems =
        options.files.iter().map(ccp_io::find_problems).collect::<std::result::Result<Vec<_>, _>>()?;
    Ok(OutputFolder::claim(out, command, &problems.concat())?.print(options.print))
}
