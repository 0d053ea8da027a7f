//! MATLAB's `.mat`: level 5 (`-v6` and `-v7`), and `-v7.3`, which is HDF5.

mod hdf5;
mod level5;
mod write;

pub(crate) use hdf5::read as read_hdf5;
pub(crate) use level5::parse;
pub(crate) use write::write;

use crate::named::Variables;

const HEADER_BYTES: usize = 128;

/// The types of level 5's data elements.
mod element {
    pub(super) const INT8: u32 = 1;
    pub(super) const UINT8: u32 = 2;
    pub(super) const INT16: u32 = 3;
    pub(super) const UINT16: u32 = 4;
    pub(super) const INT32: u32 = 5;
    pub(super) const UINT32: u32 = 6;
    pub(super) const SINGLE: u32 = 7;
    pub(super) const DOUBLE: u32 = 9;
    pub(super) const INT64: u32 = 12;
    pub(super) const UINT64: u32 = 13;
    pub(super) const MATRIX: u32 = 14;
    pub(super) const COMPRESSED: u32 = 15;
    pub(super) const UTF8: u32 = 16;
    pub(super) const UTF16: u32 = 17;
    pub(super) const UTF32: u32 = 18;
}

/// The classes of level 5's arrays.
mod class {
    pub(super) const STRUCT: u8 = 2;
    pub(super) const CHAR: u8 = 4;
    pub(super) const SPARSE: u8 = 5;
    pub(super) const DOUBLE: u8 = 6;
    pub(super) const UINT64: u8 = 15;
    pub(super) const OPAQUE: u8 = 17;
}

const OTHER_CLASS: &str =
    "expected a numeric matrix or text in single quotes, found a cell, string, object or struct array";

/// The variables of the top level and of each struct, by the struct's name.
struct Scopes(Vec<(String, Variables)>);

impl Scopes {
    fn new() -> Self {
        let mut scopes = Self(Vec::new());
        scopes.open(String::new());
        scopes
    }

    fn open(&mut self, name: String) -> usize {
        let mut variables = Variables::default();
        variables.one_value_for_all = true;
        self.0.push((name, variables));
        self.0.len() - 1
    }

    /// A variable's full name, as MATLAB would write it.
    fn place(&self, scope: usize, name: &str) -> String {
        if scope == 0 { name.to_owned() } else { format!("{}.{name}", self.0[scope].0) }
    }
}

/// Text from UTF-16 or UTF-32 code units.
fn text(units: &[f64]) -> String {
    let mut narrow = Vec::new();
    for &unit in units {
        match char::from_u32(unit as u32) {
            Some(letter) => narrow.extend_from_slice(letter.encode_utf16(&mut [0; 2])),
            None => narrow.push(unit as u16),
        }
    }
    String::from_utf16_lossy(&narrow)
}
