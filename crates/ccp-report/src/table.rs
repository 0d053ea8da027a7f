//! A table, as CSV, as aligned text, as HTML and as LaTeX.

use std::fmt;
use std::path::Path;

use crate::Error;
use crate::cell::{Cell, Look};
use crate::file::write_file;
use crate::latex;
use crate::markup::escape;

/// Named columns and rows of cells. It displays as aligned text for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    columns: Vec<Cell>,
    rows: Vec<Vec<Cell>>,
    /// Names, with the values that all rows share.
    common: Vec<(Cell, Cell)>,
}

impl Table {
    /// A table with these headings and no rows.
    pub fn new<T: Into<String>>(columns: impl IntoIterator<Item = T>) -> Self {
        Self {
            columns: columns.into_iter().map(|name| name.into().into()).collect(),
            rows: Vec::new(),
            common: Vec::new(),
        }
    }

    /// Adds a value that all rows share. It is a last column in CSV, and stands beneath the table for a reader.
    /// A table that has a column of this name stays as it is.
    #[must_use]
    #[doc(hidden)]
    pub fn common(mut self, name: &str, value: impl Into<Cell>) -> Self {
        if !self.columns.contains(&name.into()) {
            self.common.push((name.into(), value.into()));
        }
        self
    }

    /// Adds a row. One that is too short is filled with empty cells.
    ///
    /// # Panics
    /// If the row has more cells than the table has columns.
    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) {
        let mut row: Vec<Cell> = row.into_iter().collect();
        assert!(row.len() <= self.columns.len(), "{} cells for {} columns", row.len(), self.columns.len());
        row.resize(self.columns.len(), Cell::empty());
        self.rows.push(row);
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The table as CSV, with numbers that read back exactly.
    pub fn to_csv(&self) -> String {
        let (names, values): (Vec<_>, Vec<_>) = self.common.iter().cloned().unzip();
        let rows = self.rows.iter().map(|row| csv_line(row, &values));
        std::iter::once(csv_line(&self.columns, &names)).chain(rows).collect()
    }

    /// Writes the table as a CSV file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        write_file(path.as_ref(), self.to_csv().as_bytes())
    }

    /// The table as an HTML element.
    pub fn to_html(&self) -> String {
        let numeric = self.numeric_columns();
        let row = |cells: &[Cell], tag: &str| {
            let cell = |(cell, &numeric): (&Cell, &bool)| {
                let (class, swatch) = match cell.look {
                    Look::Good => (" class=\"good\"", String::new()),
                    Look::Bad => (" class=\"bad\"", String::new()),
                    Look::Swatch(color) => {
                        (" class=\"name\"", format!("<i style=\"background:{color}\"></i>"))
                    }
                    Look::Plain => (if numeric { " class=\"number\"" } else { "" }, String::new()),
                };
                format!("<{tag}{class}>{swatch}{}</{tag}>", escape(&cell.to_string()))
            };
            format!("<tr>{}</tr>\n", cells.iter().zip(&numeric).map(cell).collect::<String>())
        };
        let body: String = self.rows.iter().map(|cells| row(cells, "td")).collect();
        let caption =
            self.caption().map(|text| format!("<caption>{}</caption>\n", escape(&text))).unwrap_or_default();
        format!(
            "<table>\n{caption}<thead>{}</thead>\n<tbody>\n{body}</tbody></table>\n",
            row(&self.columns, "th")
        )
    }

    /// The table as a LaTeX `tabular`, to `\input` into a `table`. It needs no package.
    pub fn to_latex(&self) -> String {
        const FACTS_IN_A_ROW: usize = 3;
        let cell = |cell: &Cell| {
            if cell.is_number() { latex::number(&cell.to_string()) } else { latex::text(&cell.to_string()) }
        };
        let row = |cells: &Vec<Cell>| cells.iter().map(cell).collect::<Vec<_>>().join(" & ") + " \\\\\n";
        let footer = |facts: &[String]| {
            let (columns, text) = (self.columns.len(), latex::text(&facts.join("; ")));
            format!("\\multicolumn{{{columns}}}{{l}}{{\\footnotesize {text}}} \\\\\n")
        };
        format!(
            "\\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\\noalign{{\\smallskip}}\n{}\\hline\n{}\\end{{tabular}}\n",
            self.numeric_columns().iter().map(|&numeric| if numeric { 'r' } else { 'l' }).collect::<String>(),
            row(&self.columns),
            self.rows.iter().map(row).collect::<String>(),
            self.facts().chunks(FACTS_IN_A_ROW).map(footer).collect::<String>(),
        )
    }

    /// What all rows share, as `name: value`.
    fn facts(&self) -> Vec<String> {
        let known = self.common.iter().filter(|(_, value)| *value != Cell::empty());
        known.map(|(name, value)| format!("{name}: {value}")).collect()
    }

    fn caption(&self) -> Option<String> {
        Some(self.facts().join("; ")).filter(|text| !text.is_empty())
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<Cell>> {
        std::iter::once(&self.columns).chain(&self.rows)
    }

    fn numeric_columns(&self) -> Vec<bool> {
        (0..self.columns.len()).map(|i| self.rows.iter().any(|row| row[i].is_number())).collect()
    }
}

fn csv_line(cells: &[Cell], common: &[Cell]) -> String {
    cells.iter().chain(common).map(Cell::to_csv).collect::<Vec<_>>().join(",") + "\n"
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A control character in a title would otherwise steer the terminal.
        let shown = |cell: &Cell| cell.to_string().replace(char::is_control, " ");
        let lines: Vec<Vec<String>> = self.lines().map(|row| row.iter().map(shown).collect()).collect();
        let width = |i: usize| lines.iter().map(|line| line[i].chars().count()).max().unwrap_or(0);
        let layout: Vec<(usize, bool)> =
            (0..self.columns.len()).map(width).zip(self.numeric_columns()).collect();
        for line in &lines {
            let pad = |(text, &(width, numeric)): (&String, &(usize, bool))| {
                let fill = " ".repeat(width - text.chars().count());
                if numeric { fill + text } else { text.clone() + &fill }
            };
            writeln!(f, "{}", line.iter().zip(&layout).map(pad).collect::<Vec<_>>().join("  ").trim_end())?;
        }
        self.caption().map_or(Ok(()), |text| writeln!(f, "{}", text.replace(char::is_control, " ")))
    }
}
