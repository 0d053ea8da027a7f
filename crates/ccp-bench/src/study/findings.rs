//! What a study found, and the files that say so.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use super::{Claim, Result, Study, StudyOptions};
use crate::OutputFolder;
use crate::plot::Figure;
use crate::report::{Cell, Page, Table};
use crate::terms::Terms;

const FORMAT: &str = "ccp-study";
const VERSION: u32 = 1;

/// The outcome of one study.
#[derive(Debug, Clone)]
pub struct Findings {
    study: &'static str,
    claims: Vec<Claim>,
    notes: Vec<String>,
}

impl Findings {
    /// The study's name.
    pub fn study(&self) -> &str {
        self.study
    }

    /// The paper's findings, each beside ours.
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    /// What the user should know, such as how the files were read and which were passed over.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    fn table(&self) -> Table {
        let mut table = Table::new(["Claim", "Paper", "Measured", "Holds", "A control that must fail"]);
        for claim in &self.claims {
            let verdict = Cell::verdict(if claim.holds { "yes" } else { "no" }, claim.holds);
            table.push([
                claim.claim.as_str().into(),
                claim.paper.as_str().into(),
                claim.measured.as_str().into(),
                verdict,
                claim.control.as_str().into(),
            ]);
        }
        table
    }

    fn show(&self, page: &mut Page) {
        page.table(&self.table());
        let failed = self.claims.iter().filter_map(|claim| Some((&claim.claim, claim.reason.as_ref()?)));
        let reasons: Vec<String> = failed.map(|(claim, reason)| format!("{claim}. {reason}")).collect();
        if !reasons.is_empty() {
            page.paragraph("What did not reproduce, where the run shows why:").list(reasons);
        }
    }
}

/// Writes a `report.html` and a `results.json` over studies that ran into subfolders of their names.
pub(super) fn save_index(mut out: OutputFolder, studies: &[Findings]) -> Result<()> {
    let (mut page, mut claims) = (Page::new("The papers' studies"), Vec::new());
    for findings in studies {
        page.heading(findings.study).link("The full report", &format!("{}/report.html", findings.study));
        findings.show(&mut page);
        claims.extend(findings.claims.iter().map(|claim| {
            let mut entry = json!(claim);
            entry["study"] = findings.study.into();
            entry
        }));
    }
    let results = json!({"format": FORMAT, "version": VERSION, "study": "all", "claims": claims});
    conclude(&mut out, &results, &page)
}

fn conclude(out: &mut OutputFolder, results: &serde_json::Value, page: &Page) -> Result<()> {
    out.write("results.json", format!("{results:#}\n"))?;
    out.write("report.html", page.to_html())?;
    out.replace_earlier(|_| false).map(drop)
}

enum Exhibit {
    Heading(String),
    /// The terms of the exhibits that follow; `None` for those of the whole study.
    Under(Option<Terms>),
    Figure {
        name: String,
        figure: Box<Figure>,
        caption: String,
    },
    Table {
        name: String,
        table: Table,
    },
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    value: String,
    /// Whether the paper gives it.
    from_paper: bool,
}

/// What a study has to say, gathered as it runs.
#[derive(Default)]
pub(super) struct Draft {
    claims: Vec<Claim>,
    parameters: Vec<Parameter>,
    notes: Vec<String>,
    exhibits: Vec<Exhibit>,
}

impl Draft {
    /// Adds a claim, which is then to be [tested](Claim::test).
    pub(super) fn claim(&mut self, id: impl Display, claim: impl Display, paper: impl Display) -> &mut Claim {
        self.claims.push(Claim::new(id, claim, paper));
        self.claims.last_mut().expect("one was just added")
    }

    /// A value that the paper gives.
    pub(super) fn given(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.parameters.push(Parameter { name: name.into(), value: value.to_string(), from_paper: true });
        self
    }

    /// A value that the paper omits, or that this run departs from it in.
    pub(super) fn chosen(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.parameters.push(Parameter { name: name.into(), value: value.to_string(), from_paper: false });
        self
    }

    /// A value that is the paper's only at full size.
    pub(super) fn sized<T: Display + PartialEq>(&mut self, name: &str, value: T, papers: T) -> &mut Self {
        if value == papers {
            self.given(name, value)
        } else {
            self.chosen(name, format!("{value} (the paper: {papers})"))
        }
    }

    pub(super) fn note(&mut self, note: impl Display) -> &mut Self {
        self.notes.push(note.to_string());
        self
    }

    pub(super) fn heading(&mut self, text: impl Display) -> &mut Self {
        self.exhibits.push(Exhibit::Heading(text.to_string()));
        self
    }

    /// The exhibits from here on come from solves on these terms.
    pub(super) fn under(&mut self, terms: Terms) -> &mut Self {
        self.exhibits.push(Exhibit::Under(Some(terms)));
        self
    }

    /// The exhibits from here on come from all the study's solves, as they do at the start.
    pub(super) fn under_all(&mut self) -> &mut Self {
        self.exhibits.push(Exhibit::Under(None));
        self
    }

    pub(super) fn figure(&mut self, name: impl Display, figure: Figure, caption: impl Display) -> &mut Self {
        let (name, caption) = (name.to_string(), caption.to_string());
        self.exhibits.push(Exhibit::Figure { name, figure: Box::new(figure), caption });
        self
    }

    pub(super) fn table(&mut self, name: impl Display, table: Table) -> &mut Self {
        self.exhibits.push(Exhibit::Table { name: name.to_string(), table });
        self
    }

    pub(super) fn publish(
        mut self,
        study: &Study,
        options: &StudyOptions,
        all_terms: &Terms,
        notes: Vec<String>,
        out: &mut OutputFolder,
    ) -> Result<Findings> {
        self.notes.extend(notes.iter().cloned());
        let findings = Findings { study: study.name, claims: self.claims, notes };
        let mut page = Page::new(format!("Study: {}", study.name));
        page.paragraph(&format!("{}. After {}.", study.about, study.source));
        if options.quick {
            page.paragraph("This is a quick run, smaller than the paper's where the parameters say so.");
        }
        for note in &self.notes {
            page.paragraph(note);
        }
        findings.show(page.heading("Claims"));
        for (title, from_paper) in [("Parameters from the paper", true), ("Parameters that we chose", false)]
        {
            let listed: Vec<_> =
                self.parameters.iter().filter(|entry| entry.from_paper == from_paper).collect();
            if !listed.is_empty() {
                page.heading(title).facts(listed.iter().map(|entry| (&entry.name, &entry.value)));
            }
        }
        let mut terms = all_terms;
        for exhibit in self.exhibits.iter() {
            match exhibit {
                Exhibit::Heading(text) => _ = page.heading(text),
                Exhibit::Under(own) => terms = own.as_ref().unwrap_or(all_terms),
                Exhibit::Figure { name, figure, caption } => {
                    out.draw_with_data(name, figure, terms)?;
                    page.figure(figure, caption);
                }
                Exhibit::Table { name, table } => {
                    let table = terms.label(table.clone());
                    out.tabulate(name, &table)?;
                    page.table(&table);
                }
            }
        }
        let results = json!({
            "format": FORMAT, "version": VERSION, "study": study.name, "source": study.source, "quick": options.quick,
            "claims": findings.claims, "parameters": self.parameters, "notes": self.notes,
        });
        conclude(out, &results, &page).map(|()| findings)
    }
}
