//! Inputs that were once misread in silence, each with others of its kind.

use std::fs;

use ccp_core::{Cones, Problem};
use ccp_io::Loaded;
use rust_hdf5::H5File;
use sprs::CsMat;

use crate::support::*;

fn fault(name: &str) -> Loaded {
    load(sample("faults/files").join(name))
}

/// A sample folder with some files added or replaced.
fn changed(name: &str, files: &[(&str, &str)]) -> tempfile::TempDir {
    let copy = copy_of(&sample("faults/files").join(name));
    files.iter().for_each(|(name, text)| fs::write(copy.path().join(name), text).unwrap());
    copy
}

#[test]
fn one_folder_has_one_index_base() {
    assert_near(&solved(fault("zero-based-compliance").problem()), &[1.0, 0.5, 0.5, 1.0, 1.0, 1.0], 1e-9);
    let empty = changed("zero-based-compliance", &[("compliance.txt", "")]);
    assert_noted(&load(empty.path()), "compliance.txt: the file is empty");
    // The compliance can be what tells.
    let files = [("D.txt", "1 1 1\n2 2 1\n"), ("compliance.txt", "0 0 1\n5 5 1\n")];
    assert_eq!(nonzeros(load(changed("zero-based-compliance", &files).path()).problem().d())[0].0, (1, 1));
}

#[test]
fn pandas_heading_is_no_entry() {
    let expected = fault("pandas-header");
    assert_near(&solved(expected.problem()), &[1.6, -0.8, 0.0], 1e-9);
    assert_noted(&expected, "pandas");
    let dense = "0,1,2\n1.0,0.0,0.0\n0.0,1.0,0.0\n0.0,0.0,1.0\n".to_owned() + &"0.0,0.0,0.0\n".repeat(3);
    for (file, text) in [
        ("D.csv", "0,1,2\n0,0,1.0\n1,1,1.0\n2,2,1.0\n"),
        ("D.csv", "0\t1\t2\n1\t1\t1.0\n2\t2\t1.0\n3\t3\t1.0\n"),
        ("D.csv", &dense),
        ("D.csv", "0,1,2,3,4,5\n1,0,0,0,0,0\n0,1,0,0,0,0\n0,0,1,0,0,0\n"),
        ("k.txt", "0,1,2,3,4,5\n-1,2,0,0,0,0\n"),
    ] {
        assert_same(
            load(changed("pandas-header", &[(file, text)]).path()).problem(),
            expected.problem(),
            text,
        );
    }
    let entry = changed("pandas-header", &[("D.csv", "0,1,2.0\n0,0,1.0\n1,1,1.0\n2,2,1.0\n")]);
    assert_eq!(load(entry.path()).problem().d().unwrap().get(0, 1), Some(&2.0));
    for (file, text, cause) in [
        ("D.csv", "0,1,2\n0,0,1\n1,1,1\n2,2,1\n", "line 1: 0, 1, 2 could be"),
        ("D.csv", "0.0,1.0,2.0\n0.0,0.0,1.0\n1.0,1.0,1.0\n2.0,2.0,1.0\n", "line 1: 0, 1, 2 could be"),
        ("D.csv", "0,1,2\n0,0,1.0\n\n1,9,1.0\n", "line 4"),
        ("b.txt", "0\n0.0\n0.0\n0.0\n", "b.txt is pandas' heading"),
        ("mu.txt", "0\n0.5\n", "may be pandas' heading"),
    ] {
        assert_refused(changed("pandas-header", &[(file, text)]).path(), &[cause]);
    }
}

#[test]
fn a_first_line_that_could_be_sizes_or_an_entry_is_refused() {
    let doubt = ["N.txt, line 1", "could be an entry", "%%MatrixMarket"];
    assert_refused(sample("faults/files/size-like-entry"), &doubt);
    let with_n = |text| changed("size-like-entry", &[("N.txt", text)]);
    assert_refused(with_n("3 3 9\n1 1 1\n2 2 1\n3 3 2\n").path(), &doubt);
    for text in ["1 1 1\n3 3 2\n2 2 1\n", "3 3 3\n1 1 1\n2 2 1\n3 3 2\n", "3 3 3\n0 0 1\n1 1 1\n2 2 2\n"] {
        assert_eq!(load(with_n(text).path()).problem().diagonal(), [1.0, 1.0, 2.0], "{text}");
    }
    assert_eq!(load(with_n("3 3 5\n1 1 1\n2 2 1\n").path()).problem().diagonal(), [1.0, 1.0, 5.0]);
}

#[test]
fn no_file_of_a_folder_is_passed_over_in_silence() {
    assert_eq!(fault("capital-meta").problem().model(), ccp_core::Model::Coulomb);
    let files = changed("capital-meta", &[("meta.yaml", ""), ("model.xml", "0.1"), ("README.md", "")]);
    for path in [files.path().to_owned(), files.path().join("N.mtx")] {
        assert_eq!(load(path).notes(), ["ignored \"meta.yaml\", \"model.xml\""]);
    }
}

#[test]
fn a_square_d_says_which_way_it_was_taken() {
    let square = fault("square-D");
    assert_noted(&square, "D.csv: it is square; took a row for each degree of freedom");
    assert_eq!(square.problem().d().unwrap().get(0, 1), Some(&0.01));
    let json = r#"{"dim": 2, "mu": 1, "M": [1, 1], "D": [[1, 2], [0, 1]], "k": [-1, 0], "b": [0, 0]}"#;
    assert_noted(&load(folder(&[("p.json", json)]).path().join("p.json")), "it is square");
    // Entries fit both ways round while they touch only the first degrees of freedom.
    assert_noted(&fault("pandas-header"), "fit its transpose too");
}

/// A body of weight 1 rests on two points, 1 and 3 away from its centre, which bear 3/4 and 1/4 of it.
#[test]
fn a_square_jacobian_is_not_taken_for_d() {
    let contact = |x: f64| {
        [[0.0, 0.0, 1.0, 0.0, -x, 0.0], [1.0, 0.0, 0.0, 0.0, -0.5, 0.0], [0.0, 1.0, 0.0, 0.5, 0.0, x]]
    };
    let jacobian = [contact(-1.0), contact(3.0)].concat();
    let d: Vec<[f64; 6]> = (0..6).map(|dof| std::array::from_fn(|row| jacobian[row][dof])).collect();
    let with = |d: &[[f64; 6]]| {
        json(&format!(
            r#"{{"mu": 0.5, "M": [1, 1, 1, 1, 1, 1], "D": {d:?}, "k": [0, 0, -1, 0, 0, 0], "b": [0, 0, 0, 0, 0, 0]}}"#
        ))
    };
    assert_says(&with(&jacobian).err().unwrap(), &["D", "save its transpose"]);
    let impulses = solved(with(&d).unwrap().problem());
    assert_near(&[impulses[0], impulses[3]], &[0.75, 0.25], 1e-6);
}

#[test]
fn a_fclib_guess_is_a_start() {
    let path = sample("faults/files/fclib-guess.hdf5");
    let start = ccp_io::read_impulses(&path, load(&path).problem()).unwrap();
    let guess: Vec<f64> = H5File::open(&path).unwrap().dataset("guesses/1/r").unwrap().read_raw().unwrap();
    assert_eq!(start.impulses(), guess);
    assert_says(&start.notes().concat(), &["/guesses/1"]);
    let bare = sample("frozen/local.hdf5");
    assert_says(&ccp_io::read_impulses(&bare, load(&bare).problem()).unwrap_err().to_string(), &["neither"]);
}

#[test]
fn a_stored_solution_of_another_problem_brings_a_warning() {
    assert_noted(&load(sample("foreign/global-h5py-fclib.hdf5")), "the stored solution is far from solving");
}

/// `interop/check.py` has SciPy and Octave load such a file.
#[test]
fn a_mat_files_text_has_its_length_in_characters() {
    let (problem, out) = (fault("emoji-title.json").into_problem(), scratch());
    ccp_io::write(out.path().join("p.mat"), &problem).unwrap();
    assert_eq!(load(out.path().join("p.mat")).problem().title(), "μ = 0.5 😀");

    let bytes = fs::read(out.path().join("p.mat")).unwrap();
    let word = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
    // After the header come the version and then the title, each behind a tag of 8 bytes.
    let mut title = Vec::new();
    let mut packed = flate2::read::ZlibDecoder::new(&bytes[128 + 8 + word(&bytes, 132) + 8..]);
    std::io::Read::read_to_end(&mut packed, &mut title).unwrap();
    assert_eq!((&title[48..53], word(&title, 36), word(&title, 60)), (&b"title"[..], 9, 4 * 9));
}

/// Debian's Siconos is built without FCLIB, so this holds the file to the rule of its reader.
#[test]
fn global_fclib_is_written_as_siconos_reads_it() {
    let out = scratch();
    for (source, root) in
        [("frozen/global.json", "fclib_global"), ("frozen/rolling.json", "fclib_global_rolling")]
    {
        let (problem, path) = (load(sample(source)).into_problem(), out.path().join(format!("{root}.hdf5")));
        ccp_io::write(&path, &problem).unwrap();
        let file = H5File::open(&path).unwrap();
        for (name, matrix) in [("M", problem.m()), ("H", problem.d())] {
            let dataset = |part: &str| file.dataset(&format!("{root}/{name}/{part}")).unwrap();
            let [n, nz, nzmax, i, p] =
                ["n", "nz", "nzmax", "i", "p"].map(|part| dataset(part).read_raw::<i32>().unwrap());
            let x: Vec<f64> = dataset("x").read_raw().unwrap();
            assert_eq!([nz[0], nzmax[0], i.len() as i32, p.len() as i32], [x.len() as i32; 4]);
            let mut found: Vec<_> = i.iter().zip(p).map(|(&i, p)| (i as usize, p as usize)).zip(x).collect();
            found.sort_by_key(|entry| entry.0);
            let mut expected = nonzeros(matrix);
            expected.retain(|((_, column), _)| *column < n[0] as usize);
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn scipys_blocks_and_diagonals_are_read() {
    let expected = load(sample("frozen/local.json")).into_problem();
    for storage in ["bsr", "dia"] {
        let folder = sample(&format!("foreign/local-scipy-{storage}"));
        assert_same(load(&folder).problem(), &expected, storage);
        let alone = crate::support::folder(&[("p.npz", fs::read(folder.join("N.npz")).unwrap())]);
        assert_refused(alone.path().join("p.npz"), &["one SciPy matrix"]);
    }
}

#[test]
fn a_mass_matrix_that_is_not_symmetric_is_carried_as_given() {
    let out = scratch();
    for name in ["beam", "stiff-spring"] {
        let export = sample("faults/chrono").join(name);
        let problem = load(&export).into_problem();
        let m = problem.m().unwrap();
        assert!(m.iter().any(|(value, (i, j))| Some(value) != m.get(j, i)));
        for line in fs::read_to_string(export.join("problem_H.dat")).unwrap().lines() {
            let words: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
            assert_eq!(m.get(words[0] as usize - 1, words[1] as usize - 1), Some(&words[2]));
        }
        for file in ["p.json", "p.hdf5", "p.mat", "p.npz", "p"] {
            ccp_io::write(out.path().join(file), &problem).unwrap();
            assert_same(load(out.path().join(file)).problem(), &problem, file);
        }
    }
}

#[test]
fn fclib_cannot_hold_a_triangular_mass() {
    let whole = json(
        r#"{"mirror": 0, "bilaterals": 1, "M": [[2, 1], [0, 2]], "D": [[1], [0]], "k": [1, 0], "b": [0]}"#,
    );
    let (whole, files) = (whole.unwrap(), scratch());
    let error = ccp_io::write(files.path().join("p.hdf5"), whole.problem()).unwrap_err();
    assert_says(&error.to_string(), &["M is triangular"]);
}

#[test]
fn an_n_too_large_to_form_is_refused() {
    // On one body, N is dense.
    let rows = 3 * 50_000;
    let d = CsMat::new_csc(
        (6, rows),
        (0..=rows).collect(),
        (0..rows).map(|row| row % 6).collect(),
        vec![1.0; rows],
    );
    let cones = Cones::new(3, vec![0.5; rows / 3]).unwrap();
    let (problem, out) = (Problem::factored(CsMat::eye(6), d, vec![-1.0; rows], cones).unwrap(), scratch());
    let error = ccp_io::write(out.path().join("p.hdf5"), &problem).unwrap_err();
    assert_says(&error.to_string(), &["needs N formed", "write JSON"]);
    assert!(entries(out.path()).is_empty());
}
