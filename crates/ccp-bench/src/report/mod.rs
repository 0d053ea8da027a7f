//! Tables and self-contained pages. Whatever text goes in stays text, in HTML and in a spreadsheet.
//!
//! ```
//! use ccp_bench::report::{Cell, Page, Table};
//!
//! let mut table = Table::new(["problem", "time"]);
//! table.push(["=1+1".into(), Cell::seconds(0.0123)]);
//! assert_eq!(table.to_csv(), "problem,time\n'=1+1,0.0123\n");
//! assert!(Page::new("a < b").table(&table).to_html().contains("12.3 ms"));
//! ```

mod cell;
mod page;
mod table;

use std::path::Path;

pub use cell::Cell;
pub use page::Page;
pub(crate) use page::Plate;
pub use table::Table;
pub(crate) use table::csv_line;

use crate::Error;

/// `text` as it may stand in HTML or XML, in an element or an attribute.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\n' => escaped.push(c),
            // XML forbids these even as references.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.push(' '),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Writes a file whole or not at all, and creates its folder.
pub(crate) fn write_file(path: &Path, content: &[u8]) -> Result<(), Error> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(Error::at(folder))?;
    }
    Ok(ccp_io::write_file(path, content)?)
}
