//! The HDF5 library behind a guard: its panics become errors, and it allocates only what a file can back.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Group, Hdf5Error, LinkClass, StorageLayout};
use tempfile::TempPath;

use crate::binary;
use crate::error::{Result, fault, refuse};
use crate::limits::{self, Expansion};

/// The most that deflate can shrink anything.
const DEFLATE_RATIO: u64 = 1032;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs library code on a file that may be damaged. A panic in it is an error and prints nothing.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !GUARDED.get() {
                report(panic);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|_| Err(fault!("the file is damaged: its structure cannot be decoded")))
}

fn call<T>(work: impl FnOnce() -> std::result::Result<T, Hdf5Error>) -> Result<T> {
    guarded(|| {
        work().map_err(|error| {
            fault!("the HDF5 data is damaged, cut short or of an unsupported kind ({error})")
        })
    })
}

/// An HDF5 file open for reading. Objects are named by their paths.
pub(crate) struct Hdf5 {
    file: H5File,
    bytes: u64,
    expansion: RefCell<Expansion>,
    _copy: Option<TempPath>,
}

impl Hdf5 {
    pub(crate) fn open(path: &Path, bytes: u64) -> Result<Self> {
        // Cluster file systems often have no locks.
        let file = call(|| H5File::options().no_locking().open(path))?;
        Ok(Self { file, bytes, expansion: RefCell::new(Expansion::of_file(bytes)), _copy: None })
    }

    /// Keeps a temporary file for as long as it is open.
    pub(crate) fn keeping(self, copy: TempPath) -> Self {
        Self { _copy: Some(copy), ..self }
    }

    /// The group that holds `path`, and the last part of the name. Links to other files are not followed.
    fn locate<'a>(&self, path: &'a str) -> Result<(H5Group, &'a str)> {
        let (above, name) = path.rsplit_once('/').unwrap_or(("", path));
        let group = self.group(above)?;
        match guarded(|| Ok(group.link_class(name)))? {
            Ok(LinkClass::Hard) => Ok((group, name)),
            Ok(_) => refuse!("it is a link; store the data itself"),
            Err(_) => refuse!("it is missing"),
        }
    }

    fn group(&self, path: &str) -> Result<H5Group> {
        if path.is_empty() {
            return Ok(self.file.root_group());
        }
        let (above, name) = self.locate(path).map_err(|error| error.at(path))?;
        call(|| above.group(name)).map_err(|error| error.at(path))
    }

    /// The names in a group; `""` is the root.
    pub(crate) fn members(&self, path: &str) -> Result<Vec<String>> {
        let group = self.group(path)?;
        call(|| group.link_names())
    }

    pub(crate) fn is_group(&self, path: &str) -> bool {
        self.group(path).is_ok()
    }

    /// Runs `read` on a dataset whose size the file backs.
    fn dataset<T>(&self, path: &str, read: impl FnOnce(&H5Dataset) -> Result<T>) -> Result<T> {
        let checked = || {
            self.locate(path)?;
            let dataset = call(|| self.file.dataset(path))?;
            let layout = call(|| dataset.storage_layout())?;
            if layout == StorageLayout::Virtual || !call(|| dataset.external_files())?.is_empty() {
                refuse!("its data lies in another file; store the data itself");
            }
            let size = dataset.element_size() as u64;
            let count = call(|| dataset.total_elements())?;
            let chunk = dataset.chunk_dims().unwrap_or_default().into_iter().fold(1, u64::saturating_mul);
            let mut backed = self.bytes;
            if !call(|| dataset.filters())?.is_empty() {
                // Every entry is widened to 8 bytes.
                self.expansion.borrow_mut().spend(count.max(chunk).saturating_mul(size.max(8)))?;
                backed = backed.saturating_mul(DEFLATE_RATIO);
            }
            if count.saturating_mul(size) > backed {
                refuse!("it declares {count} entries, which a file of {} bytes does not back", self.bytes);
            }
            limits::reserve(&mut Vec::<f64>::new(), usize::try_from(count).unwrap_or(usize::MAX))?;
            read(&dataset)
        };
        guarded(checked).map_err(|error| error.at(path))
    }

    pub(crate) fn shape(&self, path: &str) -> Result<Vec<u64>> {
        self.locate(path)?;
        call(|| self.file.dataset(path)?.shape()).map_err(|error| error.at(path))
    }

    pub(crate) fn numbers(&self, path: &str) -> Result<Vec<f64>> {
        self.dataset(path, |dataset| {
            if is_float(dataset)? {
                return call(|| dataset.read_numeric_as());
            }
            integers(dataset, |value| value as f64)
        })
    }

    /// Indices. Padding may hold anything, so a negative one becomes an index that no matrix has.
    pub(crate) fn indices(&self, path: &str) -> Result<Vec<usize>> {
        self.dataset(path, |dataset| {
            if is_float(dataset)? {
                return call(|| dataset.read_numeric_as()).map(binary::indices);
            }
            integers(dataset, |value| usize::try_from(value).unwrap_or(usize::MAX))
        })
    }

    pub(crate) fn integer(&self, path: &str) -> Result<i64> {
        match self.numbers(path)?[..] {
            [value] if value.fract() == 0.0 => Ok(value as i64),
            _ => Err(fault!("expected one whole number").at(path)),
        }
    }

    pub(crate) fn is_text(&self, path: &str) -> bool {
        let datatype = self.locate(path).and_then(|_| call(|| self.file.dataset(path)?.datatype()));
        matches!(datatype, Ok(DatatypeMessage::FixedString { .. } | DatatypeMessage::VarLenString { .. }))
    }

    pub(crate) fn text(&self, path: &str) -> Result<String> {
        self.dataset(path, |dataset| {
            if call(|| dataset.total_elements())? > 1 {
                refuse!("expected one string");
            }
            // libfclib labels UTF-8 as ASCII, so the bytes are decoded here.
            if let DatatypeMessage::FixedString { .. } = call(|| dataset.datatype())? {
                let bytes = call(|| dataset.read_raw_bytes())?;
                return Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(&[]))
                    .into_owned());
            }
            Ok(call(|| dataset.read_strings_lossy())?.concat())
        })
    }

    fn attribute(&self, path: &str, name: &str) -> Result<rust_hdf5::H5Attribute> {
        let (above, member) = self.locate(path)?;
        call(|| {
            above.group(member).map_or_else(|_| self.file.dataset(path)?.attr(name), |group| group.attr(name))
        })
    }

    pub(crate) fn has_attribute(&self, path: &str, name: &str) -> bool {
        self.attribute(path, name).is_ok()
    }

    pub(crate) fn text_attribute(&self, path: &str, name: &str) -> Option<String> {
        let attribute = self.attribute(path, name).ok()?;
        call(|| attribute.read_string()).ok()
    }

    pub(crate) fn count_attribute(&self, path: &str, name: &str) -> Option<usize> {
        let attribute = self.attribute(path, name).ok()?;
        let whole = call(|| attribute.read_numeric_as::<u64>())
            .map(|counts| counts.first().map(|&count| count as f64));
        let number = whole
            .or_else(|_| call(|| attribute.read_numeric_as::<f64>()).map(|values| values.first().copied()));
        crate::text::number::whole(number.ok()??)
    }
}

/// The library copies a dataset that is asked for in its own type, and converts any other entry by entry.
fn integers<T>(dataset: &H5Dataset, convert: impl Fn(i64) -> T) -> Result<Vec<T>> {
    if let DatatypeMessage::FixedPoint { size: 4, signed: true, .. } = call(|| dataset.datatype())? {
        return Ok(call(|| dataset.read_numeric_as::<i32>())?
            .into_iter()
            .map(i64::from)
            .map(convert)
            .collect());
    }
    Ok(call(|| dataset.read_numeric_as::<i64>())?.into_iter().map(convert).collect())
}

fn is_float(dataset: &H5Dataset) -> Result<bool> {
    match call(|| dataset.datatype())? {
        DatatypeMessage::FloatingPoint { .. } => Ok(true),
        DatatypeMessage::FixedPoint { .. } | DatatypeMessage::Enum { .. } => Ok(false),
        _ => refuse!("expected real numbers"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error() {
        let error = super::guarded::<()>(|| panic!("index out of bounds")).unwrap_err();
        assert!(error.to_string().contains("damaged"));
        assert!(!super::GUARDED.get());
    }
}
