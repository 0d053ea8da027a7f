use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ccp_core::{Model, Problem, Residual};
use ccp_io::{Loaded, ReadOptions};
use sprs::CsMat;
use tempfile::TempDir;

pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

pub fn repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// A temporary folder with these files, whose path has a space and an accent.
pub fn folder<C: AsRef<[u8]>>(files: &[(&str, C)]) -> TempDir {
    let folder = tempfile::Builder::new().prefix("données d'essai ").tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

pub fn scratch() -> TempDir {
    folder::<&str>(&[])
}

pub fn copy_of(source: &Path) -> TempDir {
    let paths = entries(source);
    folder(&paths.iter().map(|path| (name(path), fs::read(path).unwrap())).collect::<Vec<_>>())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
pub fn load(path: impl AsRef<Path>) -> Loaded {
    ccp_io::read_with(path, &ReadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn json(text: &str) -> Result<Loaded, String> {
    let files = folder(&[("p.json", text)]);
    ccp_io::read_with(files.path().join("p.json"), &ReadOptions::default()).map_err(|error| error.to_string())
}

#[track_caller]
pub fn assert_says(message: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(message.contains(fragment), "{fragment:?} is not in: {message}");
    }
}

#[track_caller]
pub fn assert_refused(path: impl AsRef<Path>, fragments: &[&str]) {
    let Err(error) = ccp_io::read(&path) else { panic!("accepted, instead of saying {fragments:?}") };
    assert_says(&error.to_string(), fragments);
    assert_says(&error.to_string(), &[name(path.as_ref())]);
}

#[track_caller]
pub fn assert_noted(loaded: &Loaded, fragment: &str) {
    assert_says(&loaded.notes().join("\n"), &[fragment]);
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance);
    assert!(near && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// The relaxed solution in the problem's row order, by projected gradient steps, which suit small problems.
#[track_caller]
pub fn solved(problem: &Problem) -> Vec<f64> {
    let step = 1.0 / problem.diagonal().iter().sum::<f64>();
    let mut impulses = vec![0.0; problem.rows()];
    for _ in 0..2000 {
        for _ in 0..100 {
            let velocities = problem.constraint_velocities(&impulses);
            impulses.iter_mut().zip(velocities).for_each(|(impulse, velocity)| *impulse -= step * velocity);
            problem.cones().project(&mut impulses);
        }
        if problem.residual(&impulses, Model::Relaxed, Residual::Scaled) < 1e-10 {
            return impulses;
        }
    }
    panic!("no solution was found");
}

/// The nonzero entries, by rows.
pub fn nonzeros(matrix: Option<&CsMat<f64>>) -> Vec<((usize, usize), f64)> {
    let Some(matrix) = matrix else { return Vec::new() };
    matrix.to_csr().iter().filter(|(value, _)| **value != 0.0).map(|(&value, at)| (at, value)).collect()
}

/// Every number is exactly the same.
#[track_caller]
pub fn assert_same(found: &Problem, expected: &Problem, context: &str) {
    assert_eq!(found.cones(), expected.cones(), "{context}");
    for part in [Problem::n, Problem::m, Problem::d, Problem::compliance] {
        assert_eq!(nonzeros(part(found)), nonzeros(part(expected)), "{context}");
    }
    assert_eq!((found.r(), found.k(), found.b()), (expected.r(), expected.k(), expected.b()), "{context}");
}
