//! A figure as SVG, as PDF, as PNG and as a table.

use std::path::Path;

use super::{Field, Figure, convert, layout, svg};
use crate::Error;
use crate::cell::Cell;
use crate::file::write_file;
use crate::table::Table;

impl Figure {
    /// The figure as an SVG document.
    pub fn to_svg(&self) -> String {
        svg::render(&layout::draw(self), &format!("{} against {}", self.y.label(), self.x.label()))
    }

    /// The figure as a vector PDF of one page, with its font embedded.
    pub fn to_pdf(&self) -> Vec<u8> {
        convert::pdf(&convert::parse(&self.to_svg()))
    }

    /// The figure as a PNG file, at 2.5 times its size in pixels.
    pub fn to_png(&self) -> Vec<u8> {
        convert::png(&convert::parse(&self.to_svg()), self.print.scale())
    }

    /// All three, each with its extension.
    #[doc(hidden)]
    pub fn pictures(&self) -> [(&'static str, Vec<u8>); 3] {
        let svg = self.to_svg();
        let tree = convert::parse(&svg);
        [("svg", svg.into()), ("pdf", convert::pdf(&tree)), ("png", convert::png(&tree, self.print.scale()))]
    }

    /// Every point of every series, and every sample of the field.
    pub fn data(&self) -> Table {
        let value_column = self.field.as_ref().map(|field| field.scale.label());
        let mut table =
            Table::new(["series".to_owned(), self.x.label(), self.y.label()].into_iter().chain(value_column));
        for series in &self.series {
            for &(x, y) in &series.points {
                table.push([series.label.as_str().into(), x.into(), Cell::from(y)]);
            }
        }
        for ((x, y), value) in self.field.iter().flat_map(Field::samples) {
            table.push(["field".into(), x.into(), y.into(), Cell::from(value)]);
        }
        table
    }

    /// Writes `NAME.svg`, `NAME.pdf`, `NAME.png` and, if there is any data, `NAME.csv` into `folder`.
    pub fn save(&self, folder: impl AsRef<Path>, name: &str) -> Result<(), Error> {
        let path = |extension: &str| folder.as_ref().join(format!("{name}.{extension}"));
        self.pictures().iter().try_for_each(|(extension, content)| write_file(&path(extension), content))?;
        let data = self.data();
        if data.is_empty() { Ok(()) } else { data.save(path("csv")) }
    }
}
