//! NumPy's `.npz`: a zip of arrays. A sparse matrix `N` is the arrays that `scipy.sparse.save_npz`
//! writes, each under the prefix `N_`.

mod expand;
mod npy;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read, Write};

use npyz::WriterBuilder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub(crate) use npy::parse as parse_npy;

use crate::array::{Array, Compressed, Triplets};
use crate::binary;
use crate::error::{Result, fault, quoted, refuse};
use crate::limits::{self, Expansion};
use crate::named::{Field, Fields, Value, Variables};

const SPARSE_PARTS: [&str; 8] = ["format", "shape", "data", "indices", "indptr", "row", "col", "offsets"];

struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// Each array's place in the zip, by its name without `.npy`.
    members: BTreeMap<String, usize>,
    expansion: Expansion,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Variables> {
    let mut archive = Archive::open(bytes)?;
    if ["format", "shape", "data"].iter().all(|part| archive.members.contains_key(*part)) {
        refuse!(
            "it holds one SciPy matrix; put it in a folder with the problem's other arrays, one file each"
        );
    }
    let mut variables = Variables::default();
    variables.one_value_for_all = true;
    let mut sparse = BTreeSet::new();
    for name in archive.members.keys().cloned().collect::<Vec<_>>() {
        match name.rsplit_once('_') {
            Some((matrix, part)) if SPARSE_PARTS.contains(&part) => drop(sparse.insert(matrix.to_owned())),
            _ => variables.offer(&name, &name, |_| archive.value(&name)),
        }
    }
    for name in sparse {
        variables.offer(&name, &name, |_| archive.sparse(&format!("{name}_")).map(Value::Array));
    }
    Ok(variables)
}

/// A file from `scipy.sparse.save_npz`.
pub(crate) fn parse_sparse(bytes: &[u8]) -> Result<Array> {
    Archive::open(bytes)?.sparse("")
}

impl<'a> Archive<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes))
            .map_err(|error| fault!("the zip is damaged or cut short ({error})"))?;
        let name = |index| Some(zip.name_for_index(index)?.ok()?.strip_suffix(".npy")?.to_owned());
        let members: BTreeMap<_, _> =
            (0..zip.len()).filter_map(|index| Some((name(index)?, index))).collect();
        if members.is_empty() {
            refuse!("it is a zip with no NumPy arrays; unpack an archive, or save a spreadsheet as CSV");
        }
        Ok(Self { zip, members, expansion: Expansion::of_file(bytes.len() as u64) })
    }

    fn value(&mut self, name: &str) -> Result<Value> {
        npy::parse(&self.bytes(name)?)
    }

    fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let index = *self.members.get(name).ok_or_else(|| fault!("the array {} is missing", quoted(name)))?;
        let member = self.zip.by_index(index).map_err(|error| fault!("it cannot be unpacked ({error})"))?;
        let size = member.size();
        self.expansion.spend(size)?;
        let mut bytes = Vec::new();
        limits::reserve(&mut bytes, usize::try_from(size).unwrap_or(usize::MAX))?;
        // One byte more reaches the end, where the checksum is tested.
        member.take(size + 1).read_to_end(&mut bytes).map_err(limits::damaged)?;
        Ok(bytes)
    }

    fn sparse(&mut self, prefix: &str) -> Result<Array> {
        let format = self.value(&format!("{prefix}format"))?.into_text()?;
        let data = npy::parse_tensor(&self.bytes(&format!("{prefix}data"))?)?;
        let mut numbers =
            |part: &str| self.value(&format!("{prefix}{part}"))?.into_array()?.into_vector(usize::MAX);
        let [rows, columns] = binary::indices(numbers("shape")?)[..] else {
            refuse!("its shape must have two entries");
        };
        let shape = (rows, columns);
        if format == "dia" {
            return expand::diagonals(shape, &numbers("offsets")?, &data).map(Array::Triplets);
        }
        let mut indices = |part| numbers(part).map(binary::indices);
        Ok(match (format.as_str(), data.sides.len()) {
            ("coo", 0..=1) => {
                let (rows, columns) = (indices("row")?, indices("col")?);
                Array::Triplets(Triplets { shape, rows, columns, values: data.values })
            }
            ("csr" | "csc", 0..=1) => {
                let (starts, indices, by_rows) = (indices("indptr")?, indices("indices")?, format == "csr");
                Array::Compressed(Compressed { shape, by_rows, starts, indices, values: data.values })
            }
            ("bsr", _) => {
                Array::Triplets(expand::blocks(shape, &indices("indptr")?, &indices("indices")?, &data)?)
            }
            ("coo" | "csr" | "csc", sides) => refuse!("its data has {sides} dimensions, not one"),
            (other, _) => refuse!("expected the format csr, csc, coo, bsr or dia, found {}", quoted(other)),
        })
    }
}

pub(crate) fn write(out: &mut dyn Write, fields: &Fields) -> io::Result<()> {
    let mut zip = Writer(ZipWriter::new(Cursor::new(Vec::new())));
    for (name, field) in fields {
        match field {
            Field::Text(text) | Field::Json(text) => zip.text(name, text)?,
            Field::Lines(lines) => zip.text(name, &lines.join("\n"))?,
            Field::Count(count) => zip.array(name, "<i8", &[], [*count as i64])?,
            Field::Number(value) => zip.array(name, "<f8", &[], [*value])?,
            Field::Vector(values) => zip.numbers(name, values)?,
            Field::Matrix(matrix) => {
                zip.text(&format!("{name}_format"), if matrix.is_csr() { "csr" } else { "csc" })?;
                zip.counts(&format!("{name}_shape"), &[matrix.rows(), matrix.cols()])?;
                zip.numbers(&format!("{name}_data"), matrix.data())?;
                zip.counts(&format!("{name}_indices"), matrix.indices())?;
                zip.counts(&format!("{name}_indptr"), &matrix.proper_indptr())?;
            }
        }
    }
    out.write_all(zip.0.finish()?.get_ref())
}

/// From so many items on, an array needs the zip format's large sizes.
const LARGE: u64 = 1 << 28;

struct Writer(ZipWriter<Cursor<Vec<u8>>>);

impl Writer {
    fn array<T: npyz::Serialize>(
        &mut self,
        name: &str,
        item: &str,
        shape: &[u64],
        items: impl IntoIterator<Item = T>,
    ) -> io::Result<()> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        self.0
            .start_file(format!("{name}.npy"), options.large_file(shape.iter().any(|&side| side >= LARGE)))?;
        let item = npyz::DType::Plain(item.parse().map_err(io::Error::other)?);
        let options = npyz::WriteOptions::new().dtype(item).shape(shape);
        let mut array = options.writer(io::BufWriter::new(&mut self.0)).begin_nd()?;
        array.extend(items)?;
        array.finish()
    }

    fn numbers(&mut self, name: &str, values: &[f64]) -> io::Result<()> {
        self.array(name, "<f8", &[values.len() as u64], values.iter().copied())
    }

    fn counts(&mut self, name: &str, counts: &[usize]) -> io::Result<()> {
        self.array(name, "<i8", &[counts.len() as u64], counts.iter().map(|&count| count as i64))
    }

    /// NumPy stores empty text as one NUL.
    fn text(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.array(name, &format!("<U{}", text.chars().count().max(1)), &[], [text])
    }
}
