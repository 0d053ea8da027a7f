//! The names that each command may write, which lets it refuse a folder before it starts work.

use regex_lite::Regex;

/// A command that fills a folder.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Command {
    pub(super) name: &'static str,
    /// A regular expression for its files and subfolders.
    files: &'static str,
    /// The same for its figures, without their extensions.
    figures: &'static str,
    /// The same for what is written beside its `.csv`: figures with their data, and tables with their LaTeX.
    pub(crate) plots: &'static str,
    pub(crate) tables: &'static str,
    /// The first release listed no files. Its folders are known by the first of these files, each of which
    /// is ours only if it holds the text.
    signs: &'static [(&'static str, &'static str)],
}

const REPORT_SIGN: (&str, &str) = ("report.html", "<footer>Written by ccp ");

impl Command {
    const NONE: Self = Self { name: "", files: "", figures: "", plots: "", tables: "", signs: &[] };
    pub const COMPARE: Self = Self {
        name: "compare",
        files: r"report\.html|(history|contacts)\.csv|models\.tex",
        figures: "(relaxed-|coulomb-)?((residual|objective|objective-gap|velocity-error)-(iterations|time)\
            |residual-products|active-set-changes|stages)|lift-off|normal-impulses",
        tables: "summary",
        signs: &[
            ("history.csv", "solver,iteration,seconds,residual,"),
            ("summary.csv", "status,iterations,"),
            ("contacts.csv", "contact,model,normal_impulse,"),
            REPORT_SIGN,
        ],
        ..Self::NONE
    };
    pub const CHECK: Self = Self {
        name: "check",
        files: r"report\.html|constraints\.csv|contacts\.vtp",
        figures: "error-(rows|share|scene-(xy|xz|yz))",
        ..Self::NONE
    };
    pub const VERIFY: Self = Self {
        name: "verify",
        files: "(plain|rank-deficient|frictionless|badly-scaled|joints|impact|planar|rolling|anisotropic|cohesive\
            |intervals)(/((problem|original|expected|answer)[.]json|explanation[.]txt))?",
        tables: "summary",
        ..Self::NONE
    };
    /// Each study adds its own plots and tables.
    pub const STUDY: Self = Self {
        name: "study",
        files: r"report\.html|results\.json|cache",
        signs: &[("results.json", "\"ccp-study\""), REPORT_SIGN],
        ..Self::NONE
    };
    pub const SIMULATE: Self = Self {
        name: "simulate",
        files: concat!(
            r"report\.html|series\.csv|(scene-as-run|checkpoint|summary)\.json|scene\.png|frames\.pvd|plots",
            r"|frames(/step_\d{6,}\.vtp)?|(missed|problems)",
            r"(/step_\d{6,}(_start\.json|\.(json|json\.gz|hdf5|h5|mat|npz)|/\w+\.mtx|/meta\.json)?)?"
        ),
        figures: "plots/(position|velocity|angular-velocity|energy|container-force|contacts|iterations|residual\
            |penetration|complementarity)",
        signs: &[
            ("scene-as-run.json", "\"ccp-scene\""),
            ("checkpoint.json", "\"ccp-checkpoint\""),
            ("summary.json", "\"ccp-run\""),
            ("series.csv", "t,x,y,z,vx,vy,vz,wx,wy,wz,contacts,"),
            REPORT_SIGN,
        ],
        ..Self::NONE
    };
    pub const BENCH: Self = Self {
        name: "bench",
        files: r"report\.html|suite\.json|runs\.jsonl|results\.csv|passed-over\.txt",
        plots: r"(profile|solved|accuracy|step-(residual|iterations|time|products)(-\d+)?|sweep-[^/]+)-(0|[\d.]+e-?\d+)",
        tables: "summary",
        signs: &[
            ("suite.json", "\"externals\""),
            ("results.csv", "problem,solver,"),
            ("summary.csv", "tolerance,solver,"),
            REPORT_SIGN,
        ],
        ..Self::NONE
    };

    /// Matches every name that it may write, also within the subfolder `aside`.
    pub(super) fn names(&self, aside: &str) -> Regex {
        let endings =
            [(self.figures, "svg|png|pdf"), (self.plots, "svg|png|pdf|csv"), (self.tables, "csv|tex")];
        let named = endings.iter().filter(|(stems, _)| !stems.is_empty());
        let more: String = named.map(|(stems, endings)| format!("|({stems})[.]({endings})")).collect();
        Regex::new(&format!("^({aside}|({aside}/)?({}{more}))$", self.files))
            .expect("the patterns are constants")
    }

    /// Whether the first release wrote a file that has one of this command's names.
    pub(super) fn wrote_unlisted(&self, folder: &std::path::Path, name: &str) -> bool {
        let holds = |(file, text): &(&str, &str)| {
            ccp_io::read_text(folder.join(file)).is_ok_and(|content| content.contains(text))
        };
        let came_later = [".tex", ".pdf", ".txt"].iter().any(|ending| name.ends_with(ending));
        !came_later
            && self.signs.first().is_some_and(holds)
            && self.signs.iter().filter(|sign| sign.0 == name).all(holds)
    }
}
