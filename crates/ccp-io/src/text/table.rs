//! Rows of numbers, with whatever separator and decimal sign the file uses.

use super::lines::split_name;
use super::{Lines, number};
use crate::error::{Error, Result, fault, quoted};
use crate::limits;

/// Spreadsheets put a few lines of titles above the data; prose has more.
const MOST_TITLE_LINES: usize = 8;

/// What the reader expects, which settles whether "1,5" is one number or two.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Columns {
    One,
    /// One column that may hold infinities: the ends of intervals.
    Bounds,
    Any,
}

/// A rectangle of numbers, row by row.
pub(crate) struct Table {
    pub(crate) columns: usize,
    pub(crate) values: Vec<f64>,
    /// (row, line) wherever a row does not follow on the line after the last.
    jumps: Vec<(usize, usize)>,
    /// Whether commas between digits were taken as separators, with no decimal point to confirm it.
    pub(crate) doubtful_commas: bool,
    /// Whether a title holds a digit, and so could be a mistyped row.
    pub(crate) doubtful_title: bool,
    /// Whether the first row is 0, 1, 2 and so on, which is how pandas heads columns that have no names.
    pub(crate) doubtful_heading: bool,
}

impl Table {
    /// Reads a whole file, which may begin with titles.
    pub(crate) fn parse(text: &str, expected: Columns, notes: &mut Vec<String>) -> Result<Self> {
        let (mut lines, mut rest, mut doubtful_title) = (Lines::new(text), Lines::new(text), false);
        let mut heading = "";
        for _ in 0..MOST_TITLE_LINES {
            let is_indented = rest.is_indented();
            let Some((number, line)) = rest.next() else { break };
            if let Some(separator) = names_rows(line, is_indented && !rest.is_indented(), &rest) {
                notes.push(format!(
                    "took line {number} as the columns' names, and the first column as the rows'"
                ));
                rest.after_name = Some(separator);
                return Ok(Self::of_lines(rest, expected, notes)?.in_order_of(line));
            }
            // A spreadsheet of one column saves an empty row so, but an empty cell too.
            let is_gap = line == "\"\"" && !heading.is_empty();
            if !is_title(line) && !is_gap {
                break;
            }
            notes.push(format!("took line {number}, {}, as a title", quoted(line)));
            doubtful_title |= is_gap || line.contains(char::is_numeric) && !is_quoted(line);
            heading = line;
            // A file of nothing but words has no titles, and is refused at its first line.
            lines = if rest.clone().next().is_some() { rest.clone() } else { Lines::new(text) };
        }
        let mut table = Self::of_lines(lines.clone(), expected, notes)?;
        table.look_for_heading(lines, notes);
        Ok(Self { doubtful_title, ..table.in_order_of(heading) })
    }

    /// Puts a list of entries in the order `row column value`, if its heading names another.
    fn in_order_of(mut self, heading: &str) -> Self {
        let names = Vec::from_iter(
            super::fields(heading)
                .map(|name| name.trim_matches('"').to_lowercase())
                .filter(|name| !name.is_empty()),
        );
        let place = |spellings: &[&str]| names.iter().position(|name| spellings.contains(&name.as_str()));
        let places = (place(&["i", "row", "rows"]), place(&["j", "col", "cols", "column", "columns"]));
        if let ((Some(row), Some(column)), 3, 3) = (places, names.len(), self.columns) {
            for entry in self.values.as_chunks_mut::<3>().0 {
                *entry = [entry[row], entry[column], entry[3 - row - column]];
            }
        }
        self
    }

    pub(crate) fn of_lines(lines: Lines, expected: Columns, notes: &mut Vec<String>) -> Result<Self> {
        let dialect = Dialect::of(lines.clone(), expected)?;
        if dialect.decimal_comma {
            notes.push("took commas as decimal signs".to_owned());
        }
        let doubtful_commas = dialect.separator == Some(',') && !dialect.decimal_point;
        let mut table = Self {
            columns: 0,
            values: Vec::new(),
            jumps: Vec::new(),
            doubtful_commas,
            doubtful_title: false,
            doubtful_heading: false,
        };
        let mut next_line = 0;
        for (row, (line, text)) in lines.enumerate() {
            let before = table.values.len();
            limits::reserve(&mut table.values, table.columns)?;
            dialect.split(text, &mut table.values).map_err(|error| error.at_line(line))?;
            let found = table.values.len() - before;
            if row == 0 {
                table.columns = found;
            } else if found != table.columns {
                let (columns, hint) = (table.columns, table.comma_hint());
                return Err(fault!("expected {columns} numbers as on the lines above, found {found}{hint}")
                    .at_line(line));
            }
            if line != next_line {
                table.jumps.push((row, line));
            }
            next_line = line + 1;
        }
        Ok(table)
    }

    pub(crate) fn rows(&self) -> usize {
        self.values.len().checked_div(self.columns).unwrap_or(0)
    }

    /// An error at the line that holds `row`.
    pub(crate) fn blame(&self, row: usize, error: Error) -> Error {
        match self.jumps.iter().rfind(|jump| jump.0 <= row) {
            Some((first_row, line)) => error.at_line(line + (row - first_row)),
            None => error,
        }
    }

    pub(crate) fn comma_hint(&self) -> &'static str {
        if self.doubtful_commas { " (decimal comma?)" } else { "" }
    }

    /// Drops a first row 0, 1, 2 whose spelling shows it to be a heading, and marks one that could be.
    fn look_for_heading(&mut self, mut lines: Lines, notes: &mut Vec<String>) {
        let counts_up =
            self.values.iter().take(self.columns).zip(0..).all(|(value, at)| *value == f64::from(at));
        let Some((_, first)) = lines.next().filter(|_| counts_up && self.rows() > 1) else { return };
        let pointed = super::fields(first).filter(|word| has_point(word)).count();
        match (self.columns, pointed) {
            (1, 0) => self.doubtful_heading = lines.all(|(_, line)| has_point(line)),
            (columns, 0) if (0..columns).any(|at| self.has_points_in(at, lines.clone())) => {
                self.drop_heading(notes)
            }
            // Only among entries would a heading that was saved again as real numbers pass unnoticed.
            (_, 0) | (3, 3) => self.doubtful_heading = true,
            _ => {}
        }
    }

    /// Whether a column's writer gave even whole numbers a point, so that a bare one is not its data.
    fn has_points_in(&self, column: usize, mut below_first: Lines) -> bool {
        self.values.iter().skip(self.columns + column).step_by(self.columns).any(|value| value.fract() == 0.0)
            && below_first.all(|(_, line)| super::fields(line).nth(column).is_some_and(has_point))
    }

    /// Removes the first row, which is pandas' heading.
    pub(crate) fn drop_heading(&mut self, notes: &mut Vec<String>) {
        notes.push("took its first line as pandas' numbering of the columns".to_owned());
        self.values.drain(..self.columns);
        for (row, line) in &mut self.jumps {
            if *row == 0 { *line += 1 } else { *row -= 1 }
        }
        self.doubtful_heading = false;
    }
}

fn has_point(word: &str) -> bool {
    word.contains(['.', 'e', 'E'])
}

fn is_quoted(word: &str) -> bool {
    word.len() > 1 && word.starts_with('"') && word.ends_with('"')
}

/// The separator, if `heading` names every column but the first, and that holds the names of the rows below.
/// pandas and R's `write.csv` leave the first field empty, and R's `write.table` leaves it out.
fn names_rows(heading: &str, follows_tab: bool, below: &Lines) -> Option<char> {
    let [heading, first_row] =
        [heading, below.clone().next()?.1].map(|line| line.trim_end_matches([',', ';']));
    let separator = [';', '\t', ',', ' '].into_iter().find(|&separator| first_row.contains(separator))?;
    let (corner, rest) =
        if follows_tab { ("", heading) } else { split_name(heading, separator).unwrap_or((heading, "")) };
    let has_corner = matches!(corner, "" | "\"\"");
    let mut names = if has_corner { rest } else { heading };
    let (_, entries) = split_name(first_row, separator).filter(|(name, _)| has_corner || is_quoted(name))?;
    let mut columns = entries.split(separator).enumerate();
    // Numbers are names only if they count the columns, or are quoted above numbers that are not.
    let is_name = |name: &str, column: usize, entry: &str| {
        is_quoted(name) && !is_quoted(entry)
            || has_corner && (!number::is_meant(name) || name.trim_matches('"') == column.to_string())
    };
    let has_names = columns.all(|(column, entry)| {
        let name;
        (name, names) = split_name(names, separator).unwrap_or((names, ""));
        is_name(name, column, entry)
    });
    let mut last = -1.0;
    let is_named = |(_, line)| match split_name(line, separator) {
        Some((name, _)) => name
            .parse()
            .map_or(true, |index: f64| index.fract() == 0.0 && index > std::mem::replace(&mut last, index)),
        None => false,
    };
    (has_names && names.is_empty() && below.clone().all(is_named)).then_some(separator)
}

/// A word before two or more numbers is a row with a slip in it, not a title.
fn is_title(line: &str) -> bool {
    let words: Vec<_> = super::fields(line).take(3).map(number::is_meant).collect();
    !matches!(words[..], [true, ..] | [_, true, true])
}

struct Dialect {
    /// `None` for white space.
    separator: Option<char>,
    decimal_comma: bool,
    decimal_point: bool,
    infinities: bool,
}

impl Dialect {
    fn of(lines: Lines, expected: Columns) -> Result<Self> {
        let first = lines.clone().next().map_or("", |(_, line)| line).trim_end_matches([',', ';']);
        let decimal_point = lines.clone().any(|(_, line)| line.contains('.'));
        let spaced = first.split(',').any(|field| field.trim().contains(char::is_whitespace));
        let one_column = expected != Columns::Any
            && !decimal_point
            && lines.clone().nth(1).is_some()
            && lines.clone().all(|(_, line)| line.matches(',').count() <= 1);
        let quoted_alone = first.starts_with('"') && first.matches('"').count() == 2 && first.ends_with('"');
        let separator = match first {
            _ if matches!(lines.after_name, Some(';' | ',')) => lines.after_name,
            _ if first.contains(';') => Some(';'),
            _ if first.contains(',') && !spaced && !one_column && !quoted_alone => Some(','),
            _ => None,
        };
        let decimal_comma = !decimal_point && separator != Some(',') && has_decimal_commas(lines)?;
        Ok(Self { separator, decimal_comma, decimal_point, infinities: expected == Columns::Bounds })
    }

    #[inline]
    fn split(&self, line: &str, values: &mut Vec<f64>) -> Result<()> {
        let line = line.trim_end_matches([',', ';']);
        let mut push = |word: &str| {
            let infinity = |error| number::infinity(word).filter(|_| self.infinities).ok_or(error);
            number::parse(word, self.decimal_comma).or_else(infinity).map(|value| values.push(value))
        };
        match self.separator {
            Some(separator) => line.split(separator).try_for_each(|field| push(field.trim())),
            None if line.is_ascii() => line.split_ascii_whitespace().try_for_each(push),
            None => line.split_whitespace().try_for_each(push),
        }
    }
}

/// Whether any number holds a comma. Refuses a file in which every comma could also group thousands.
fn has_decimal_commas(lines: Lines) -> Result<bool> {
    let mut doubtful = None;
    for (number, line) in lines.filter(|(_, line)| line.contains(',')) {
        for word in line.trim_end_matches(',').split([' ', '\t', ';', '"']) {
            let Some((before, after)) = word.split_once(',') else { continue };
            let digits = before.trim_start_matches('-');
            if after.len() != 3 || after.contains(['e', 'E']) || digits.len() > 3 || digits.starts_with('0') {
                return Ok(true);
            }
            doubtful.get_or_insert((number, word));
        }
    }
    doubtful.map_or(Ok(false), |(line, word)| {
        let word = quoted(word);
        Err(fault!("{word} may have a decimal comma or a thousands separator; write it with a point")
            .at_line(line))
    })
}
