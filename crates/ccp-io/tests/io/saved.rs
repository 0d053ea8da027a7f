//! Files as editors, spreadsheets and other systems save them give the clean file's problem.

use std::fs;
use std::path::Path;

use crate::siconos;
use crate::support::*;

type Change = (&'static str, fn(&str) -> Vec<u8>);

const ENCODINGS: [Change; 8] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("UTF-16, big-endian", |text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
    }),
    ("blank lines", |text| format!("\n \n{}", text.replace('\n', " \n\n")).into()),
    ("no last line end", |text| text.trim_end().into()),
    ("gzip", |text| gzip(text.as_bytes())),
];

const SPELLINGS: [Change; 6] = [
    ("comments", |text| on_data(text, |line| format!("# remark\n% remark\n{line}  # remark"))),
    ("title", |text| [b"R\xe9sultats, step 12\n", text.as_bytes()].concat()),
    ("tabs", |text| on_data(text, |line| format!("\t{}", line.replace(' ', "\t")))),
    ("Fortran", |text| on_data(text, |line| line.replace(['e', 'E'], "D"))),
    ("upper case", |text| text.to_uppercase().into()),
    ("typography", |text| on_data(text, |line| line.replace('-', "\u{2212}").replace(' ', "\u{a0}"))),
];

const TABLES: [Change; 6] = [
    ("commas", |text| on_data(text, |line| line.replace(' ', ","))),
    ("commas and spaces", |text| on_data(text, |line| line.replace(' ', ", "))),
    ("semicolons", |text| on_data(text, |line| format!("{};", line.replace(' ', ";")))),
    ("decimal commas", |text| on_data(text, |line| line.replace('.', ","))),
    ("German spreadsheet", |text| {
        on_data(text, |line| format!("{}\n;;", line.replace(' ', ";").replace('.', ",")))
    }),
    ("quotes", |text| on_data(text, |line| format!("\"{}\"", line.replace(' ', "\",\"")))),
];

fn on_data(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    let line = |line: &str| if line.starts_with('%') { line.to_owned() } else { change(line) } + "\n";
    text.lines().map(line).collect::<String>().into()
}

fn assert_folder_survives(clean: &Path) {
    let expected = load(clean).into_problem();
    for (label, change) in [&ENCODINGS[..], &SPELLINGS, &TABLES].concat() {
        let copy = copy_of(clean);
        for path in entries(copy.path()).iter().filter(|path| name(path) != "meta.json") {
            let text = fs::read_to_string(path).unwrap();
            if !text.is_empty() {
                fs::write(path, change(&text)).unwrap();
            }
        }
        let found = ccp_io::read(copy.path()).unwrap_or_else(|error| panic!("{label}: {error}"));
        assert_same(&found, &expected, label);
    }
}

#[test]
fn chrono_exports() {
    assert_folder_survives(&repository("data/joint_limit"));
}

#[test]
fn matrix_market() {
    assert_folder_survives(&repository("data/ball_and_pendulum"));
}

#[test]
fn laws_in_text() {
    assert_folder_survives(&sample("chrono-laws/rolling-free-spin"));
    assert_folder_survives(&sample("frozen/laws"));
}

#[test]
fn dense_text() {
    let n = "2 0.1 -0.5 0\n0.101 3.5 0 0.25\n-0.5 0 1 0\n0 0.25 0 1.5\n";
    for r in ["-1\n2\n-0.25\n1.0e-3\n", "-1 2 -0.25 1.0e-3\n"] {
        let files = [("N.csv", n), ("r.csv", r), ("mu.csv", "0.2\n0.7\n"), ("meta.json", r#"{"dim": 2}"#)];
        assert_folder_survives(folder(&files).path());
    }
}

#[test]
fn json_and_siconos() {
    let expected = load(sample("frozen/local.json")).into_problem();
    let json = fs::read_to_string(sample("frozen/local.json")).unwrap();
    let text = siconos::DENSE.replace("0.001", "1e-3");
    for (text, changes) in [(json, ENCODINGS.to_vec()), (text, [&ENCODINGS[..], &SPELLINGS].concat())] {
        for (label, change) in changes {
            let files = folder(&[("problème 1", change(&text))]);
            assert_same(load(files.path().join("problème 1")).problem(), &expected, label);
        }
    }
}

#[test]
fn text_is_utf_8_unless_a_mark_says_otherwise() {
    let text = r#"{"title": "é", "bilaterals": 1, "N": [[2]], "r": [0.5]}"#;
    let files = folder(&[
        ("latin-1", Vec::from_iter(text.chars().map(|letter| letter as u8))),
        ("unmarked", text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ]);
    let problem = load(files.path().join("latin-1")).into_problem();
    assert_eq!((problem.title(), problem.r()), ("\u{fffd}", &[0.5][..]));
    assert_refused(files.path().join("unmarked"), &["byte-order mark"]);
}

#[test]
fn what_is_ambiguous_is_refused() {
    for (file, text, fragments) in [
        ("mu.txt", "0,5\n", ["mu.txt", "decimal sign or a separator"]),
        ("r.txt", "1,234\n2\n3\n4\n5\n6\n", ["r.txt, line 1", "thousands"]),
        ("r.txt", "0.5\n1,5e-3\n3\n4\n5\n6\n", ["r.txt, line 2", "\"1,5e-3\" (decimal comma?)"]),
        ("r.txt", "1,2,,4,5,6.0\n", ["r.txt, line 1", "empty field"]),
        ("r.txt", "1 2 3\n4 5 6\n", ["r.txt", "one row or one column"]),
        ("r.txt", "1\n2\n3\nn/a\n5\n6\n", ["r.txt, line 4", "\"n/a\""]),
        ("mu.txt", "n/a\n0.7\n", ["mu.txt, line 1", "n/a"]),
        ("mu.txt", "#DIV/0!\n0.7\n", ["mu.txt, line 1", "#DIV/0!"]),
        ("mu.txt", "about 0.2\n0.7\n", ["r.txt", "\"about 0.2\", as a title"]),
        ("N.txt", "", ["N.txt", "is empty"]),
        ("mu.txt", "30%\n", ["mu.txt, line 1", "30%"]),
        ("N.txt", "l 1 1\n2 2 1\n", ["N.txt, line 1", "\"l\""]),
        ("N.txt", "1 1 1\n2 2\n", ["N.txt, line 2", "found 2"]),
    ] {
        let files =
            folder(&[("N.txt", "1 1 1\n6 6 1\n"), ("r.txt", "1 2 3 4 5 6"), ("mu.txt", "0.5"), (file, text)]);
        assert_refused(files.path(), &fragments);
    }
}

#[test]
fn json_faults_name_the_place() {
    let clean = "{\"mu\": [0.5],\n\"N\": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],\n\"r\": [-1, 2, 0]}";
    for (from, to, fragments) in [
        ("-1, 2", "-1, NaN", ["line 3", "finite number, found NaN"]),
        ("-1, 2", "-1, null", ["line 3", "expected a finite number"]),
        ("2, 0]}", "2", ["line 3", "cut short"]),
        ("2, 0]", "2]", [", r: ", "2 entries"]),
        ("[0, 1, 0]", "[0, 1]", ["line 2", "row 1 has 2 entries"]),
        ("[0, 1, 0]", "[0, -1, 0]", [", N: ", "negative"]),
        ("[0.5]", "[-0.5]", [", mu: ", "negative"]),
        ("[0.5],", "[0.5], \"mu\": 1,", [", mu: ", "twice"]),
        ("[0.5],", "[0.5], // sticky", ["line 1", "no comments"]),
        ("[0.5],", "[0.5], \"model\": \"exact\",", [", model: ", "relaxed, coulomb"]),
        ("[0.5],", "[0.5], \"dim\": 5,", [", dim: ", "rolling friction"]),
        ("[0.5],", "[0.5], \"bilaterals\": -1,", [", bilaterals: ", "whole number"]),
        (
            "[[1, 0, 0], [0, 1, 0], [0, 0, 1]]",
            r#"{"shape": [3,3], "rows": [3], "cols": [0], "values": [1]}"#,
            [", N: ", "row 3"],
        ),
        (clean, "", ["p.json", "empty"]),
    ] {
        assert_refused(folder(&[("p.json", clean.replace(from, to))]).path().join("p.json"), &fragments);
    }
}
