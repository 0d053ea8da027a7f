//! Reading a problem in whatever format it has.

use std::path::Path;

use ccp_core::Problem;

use crate::error::{Result, fault, quoted, refuse};
use crate::formats::{fclib, folder, json, market, matlab, numpy, siconos};
use crate::loaded::{Format, Loaded};
use crate::locate::Location;
use crate::named::Variables;
use crate::options::ReadOptions;
use crate::source::{self, Content};
use crate::text::Lines;

/// Reads the problem at `path`: a file, a folder, or one file of a folder's problem.
///
/// The format is recognised by content, and `.gz` files are expanded.
pub fn read(path: impl AsRef<Path>) -> Result<Problem> {
    read_with(path, &ReadOptions::default()).map(Loaded::into_problem)
}

/// As [`read`], with values that the export lacks, and with the reader's notes.
pub fn read_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Loaded> {
    let path = path.as_ref();
    let load = || {
        if let Some(mu) = options.mu.filter(|mu| !(mu.is_finite() && *mu >= 0.0)) {
            refuse!("--mu must be finite and not negative, but is {mu}");
        }
        if options.normal_first && options.normal_last {
            refuse!("--normal-first contradicts --normal-last");
        }
        let (variables, format) = match Location::of(path)? {
            Location::Chrono(export) => (export.read(options)?, Format::Chrono),
            _ if options.unilateral_rows.is_some() => {
                refuse!(
                    "--unilateral-rows is for Chrono's exports; give --unilaterals, or list \"constraints\""
                )
            }
            Location::Named(members) => (folder::read(&members)?, Format::Folder),
            Location::File(path) => match source::load(&path)? {
                Content::Hdf5(file) if fclib::is_meant(&file)? => (fclib::read(&file)?, Format::Fclib),
                Content::Text(text) if siconos::is_meant(&text) => {
                    (siconos::parse(&text, options.dim)?, Format::Siconos)
                }
                content => variables(content)?,
            },
        };
        variables.into_problem(format, options)
    };
    load().map_err(|error| error.in_file(path))
}

/// The named variables of one file.
pub(crate) fn variables(content: Content) -> Result<(Variables, Format)> {
    const ONE_ARRAY: &str = "a problem is a folder with N and r, or D, M, k and b, one file each";
    Ok(match content {
        Content::Hdf5(file) => (matlab::read_hdf5(&file)?, Format::Matlab),
        Content::Matlab(bytes) => (matlab::parse(&bytes)?, Format::Matlab),
        Content::Zip(bytes) => (numpy::parse(&bytes)?, Format::Numpy),
        Content::Npy(_) => refuse!("it holds one array; {ONE_ARRAY}"),
        Content::Text(text) if json::is_meant(&text) => (json::parse(&text)?, Format::Json),
        Content::Text(text) if market::banner(&text).is_some() => refuse!("it holds one matrix; {ONE_ARRAY}"),
        Content::Text(text) if text.starts_with("# Created by Octave") => {
            refuse!("it is in Octave's text format; save it with `save -v7`")
        }
        Content::Text(text) => match Lines::new(&text).next() {
            None => refuse!("the file is empty"),
            Some((line, found)) => {
                let error = fault!(
                    "expected JSON or a Siconos problem, found {}; if this is one matrix, {ONE_ARRAY}",
                    quoted(found)
                );
                return Err(error.at_line(line));
            }
        },
    })
}

/// Reads a text file as the problem readers do: UTF-8 or marked UTF-16, perhaps compressed with gzip.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    match source::load(path)? {
        Content::Text(text) => Ok(text),
        _ => Err(fault!("expected text, found binary data").in_file(path)),
    }
}
