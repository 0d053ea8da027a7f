//! Reading level 5: a header, then tagged elements, each array perhaps compressed on its own.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::{HEADER_BYTES, OTHER_CLASS, Scopes, class, element};
use crate::array::{Array, Compressed, Dense};
use crate::binary::{self, Class, Packing};
use crate::error::{Error, Result, fault, refuse};
use crate::limits::{self, Expansion};
use crate::named::{self, Value, Variables};

/// Enough of an array for its flags, sizes and name.
const ARRAY_HEAD_BYTES: u64 = 1024;
const COMPLEX_FLAG: u32 = 0x800;

pub(crate) fn parse(bytes: &[u8]) -> Result<Variables> {
    let (header, rest) = bytes.split_at_checked(HEADER_BYTES).ok_or_else(cut_short)?;
    let mut elements = Elements { rest, big_endian: header.ends_with(b"MI") };
    let (mut scopes, mut expansion) = (Scopes::new(), Expansion::of_file(bytes.len() as u64));
    while !elements.rest.is_empty() {
        let offset = bytes.len() - elements.rest.len();
        top_level(&mut elements, &mut scopes, &mut expansion)
            .map_err(|error| error.at(format_args!("byte {offset}")))?;
    }
    Variables::choose(scopes.0)
}

fn top_level(elements: &mut Elements, scopes: &mut Scopes, expansion: &mut Expansion) -> Result<()> {
    let (kind, data) = elements.next()?;
    if kind != element::COMPRESSED {
        return visit(Matrix::of(elements.within(data))?, None, scopes, 0, 0);
    }
    // A workspace may hold far larger variables than ours, so each is named before it is expanded.
    let mut head = Vec::new();
    ZlibDecoder::new(data).take(ARRAY_HEAD_BYTES).read_to_end(&mut head).map_err(limits::damaged)?;
    let named = Matrix::of(elements.within(head.get(8..).ok_or_else(cut_short)?))?;
    if !named.is_struct() && !named::is_read(&named.name) {
        return visit(named, None, scopes, 0, 0);
    }
    let expanded = expansion.inflate(|| ZlibDecoder::new(data))?;
    let (_, data) = elements.within(&expanded).next()?;
    visit(Matrix::of(elements.within(data))?, None, scopes, 0, 0)
}

/// Offers an array to its scope, or opens a scope for a struct's fields.
fn visit(
    mut matrix: Matrix,
    field: Option<&str>,
    scopes: &mut Scopes,
    scope: usize,
    depth: usize,
) -> Result<()> {
    let name = field.map_or_else(|| matrix.name.clone(), str::to_owned);
    let place = scopes.place(scope, &name);
    if !matrix.is_struct() {
        // MATLAB keeps its objects in an array with no name.
        if !name.is_empty() {
            scopes.0[scope].1.offer(&name, &place, |_| matrix.value());
        }
        return Ok(());
    }
    if depth == limits::NESTING {
        refuse!("its structs nest deeper than the limit of {}", limits::NESTING);
    }
    let inner = scopes.open(place);
    let width = matrix.body.counts()?.first().copied().unwrap_or(0).max(1);
    for name in matrix.body.next()?.1.chunks(width) {
        let (_, data) = matrix.body.next()?;
        if !data.is_empty() {
            visit(Matrix::of(matrix.body.within(data))?, Some(&identifier(name)), scopes, inner, depth + 1)?;
        }
    }
    Ok(())
}

/// A name up to its NUL.
fn identifier(bytes: &[u8]) -> String {
    const LONGEST: usize = 63;
    let letters = bytes.iter().take(LONGEST).take_while(|&&byte| byte != 0);
    letters.map(|&byte| if byte.is_ascii_graphic() { char::from(byte) } else { '?' }).collect()
}

fn cut_short() -> Error {
    fault!("the MAT file is damaged or cut short")
}

struct Elements<'a> {
    rest: &'a [u8],
    big_endian: bool,
}

impl<'a> Elements<'a> {
    fn within<'b>(&self, rest: &'b [u8]) -> Elements<'b> {
        Elements { rest, big_endian: self.big_endian }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(cut_short)
    }

    fn word(&mut self) -> Result<u32> {
        let bytes = self.take(4)?.try_into().map_err(|_| cut_short())?;
        Ok(if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    /// The next element's type and data.
    fn next(&mut self) -> Result<(u32, &'a [u8])> {
        let tag = self.word()?;
        // Up to four bytes share eight with their type and length.
        if let length @ 1.. = (tag >> 16) as usize {
            return Ok((tag & 0xffff, self.take(4)?.get(..length).ok_or_else(cut_short)?));
        }
        let length = self.word()? as usize;
        let data = self.take(length)?;
        if tag != element::COMPRESSED {
            self.take((length.next_multiple_of(8) - length).min(self.rest.len()))?;
        }
        Ok((tag, data))
    }

    fn numbers(&mut self) -> Result<Vec<f64>> {
        let (kind, data) = self.next()?;
        self.unpack(kind, data)
    }

    fn unpack(&self, kind: u32, data: &[u8]) -> Result<Vec<f64>> {
        let (class, bytes) = match kind {
            element::DOUBLE => (Class::Float, 8),
            element::SINGLE => (Class::Float, 4),
            element::INT8 => (Class::Signed, 1),
            element::INT16 => (Class::Signed, 2),
            element::INT32 => (Class::Signed, 4),
            element::INT64 => (Class::Signed, 8),
            element::UINT8 => (Class::Unsigned, 1),
            element::UINT16 | element::UTF16 => (Class::Unsigned, 2),
            element::UINT32 | element::UTF32 => (Class::Unsigned, 4),
            element::UINT64 => (Class::Unsigned, 8),
            _ => return Err(cut_short()),
        };
        Packing { class, bytes, big_endian: self.big_endian }.numbers(data)
    }

    fn counts(&mut self) -> Result<Vec<usize>> {
        self.numbers().map(binary::indices)
    }
}

/// An array whose flags, sizes and name have been read.
struct Matrix<'a> {
    flags: u32,
    sides: Vec<usize>,
    name: String,
    body: Elements<'a>,
}

impl<'a> Matrix<'a> {
    fn of(mut body: Elements<'a>) -> Result<Self> {
        let (_, flags) = body.next()?;
        let flags = body.within(flags).word()?;
        let sides = if flags as u8 == class::OPAQUE { Vec::new() } else { body.counts()? };
        Ok(Self { flags, sides, name: identifier(body.next()?.1), body })
    }

    fn is_struct(&self) -> bool {
        self.flags as u8 == class::STRUCT && self.sides == [1, 1]
    }

    fn value(mut self) -> Result<Value> {
        let class = self.flags as u8;
        if !(class::CHAR..=class::UINT64).contains(&class) {
            return Err(Error::new(OTHER_CLASS));
        }
        if self.flags & COMPLEX_FLAG != 0 {
            refuse!("expected real numbers, found complex ones");
        }
        let [rows, columns] = self.sides[..] else {
            refuse!("expected a vector or a matrix, found {} dimensions", self.sides.len());
        };
        let shape = (rows, columns);
        match class {
            class::CHAR => Ok(Value::Text(match self.body.next()? {
                (element::UTF8 | element::UINT8, bytes) => String::from_utf8_lossy(bytes).into_owned(),
                (kind, units) => super::text(&self.body.unpack(kind, units)?),
            })),
            class::SPARSE => {
                let (indices, starts, values) =
                    (self.body.counts()?, self.body.counts()?, self.body.numbers()?);
                Ok(Value::Array(Array::Compressed(Compressed {
                    shape,
                    by_rows: false,
                    starts,
                    indices,
                    values,
                })))
            }
            _ => match self.body.numbers()? {
                values if Some(values.len()) == rows.checked_mul(columns) => {
                    Ok(Value::Array(Array::Dense(Dense::by_columns(shape, values))))
                }
                values => refuse!("it is declared {rows} by {columns}, but holds {} values", values.len()),
            },
        }
    }
}
