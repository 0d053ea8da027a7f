//! Input past the limits is refused without the memory that it asks for.

use std::fs;

use crate::support::*;

/// An archive whose directory gives each array a size of 3 GiB.
fn expanding_npz() -> Vec<u8> {
    const SIZE_OFFSET: usize = 24;
    let mut bytes = fs::read(sample("foreign/global-numpy-fortran.npz")).unwrap();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(b"PK\x01\x02") {
            bytes[at + SIZE_OFFSET..][..4].copy_from_slice(&(3u32 << 30).to_le_bytes());
        }
    }
    bytes
}

#[test]
fn oversized_input_is_refused() {
    const HUGE: &str = "3000000000";
    let sparse = format!(r#"{{"shape": [{HUGE}, {HUGE}], "rows": [0], "cols": [0], "values": [1]}}"#);
    let column = format!(r#"{{"shape": [{HUGE}, 1], "rows": [], "cols": [], "values": []}}"#);
    let market = format!("%%MatrixMarket matrix array real symmetric\n{HUGE} {HUGE}\n1\n");
    let files = folder(&[
        ("n.json", format!(r#"{{"mu": 0.5, "N": {sparse}, "r": [1, 0, 0]}}"#).into_bytes()),
        ("all.json", format!(r#"{{"mu": 0.5, "N": {sparse}, "r": {column}}}"#).into()),
        ("mass.json", format!(r#"{{"mu": 0.5, "M": {sparse}, "D": {sparse}, "r": [1, 0, 0]}}"#).into()),
        ("joints.json", br#"{"mu": [], "bilaterals": 1e15, "N": [[1]], "r": [1]}"#.into()),
        (
            "cone.json",
            format!(
                r#"{{"constraints": [{{"kind": "contact", "mu": [{0:?}]}}], "N": [], "r": {1:?}}}"#,
                [1; 4096], [1; 4097]
            )
            .into(),
        ),
        ("deep.json", format!(r#"{{"N": {}"#, "[".repeat(100_000)).into()),
        ("market/N.mtx", market.into()),
        ("market/r.txt", b"1 0 0".into()),
        ("market/mu.txt", b"0.5".into()),
        ("expanding.json.gz", gzip(&vec![b' '; 1 << 20]).repeat(1100)),
        ("long/N.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff{".into()),
        ("nested/N.npy", [&b"\x93NUMPY\x01\0\0\x10"[..], &[b'('; 4096]].concat()),
        ("long/r.txt", Vec::new()),
        ("nested/r.txt", Vec::new()),
        ("twice.gz", gzip(&gzip(b"{}"))),
        ("expanding.npz", expanding_npz()),
    ]);
    for (file, fragment) in [
        ("n.json", "call for 3 by 3"),
        ("all.json", "does not back"),
        ("mass.json", "does not back"),
        ("joints.json", "bilateral rows"),
        ("cone.json", "limit of 4096"),
        ("deep.json", "line 1"),
        ("market", "but holds 1"),
        ("expanding.json.gz", "limit of 1 GiB"),
        ("twice.gz", "compressed twice"),
        ("long", "header is damaged"),
        ("nested", "header is damaged"),
        ("expanding.npz", "limit of 1 GiB"),
    ] {
        assert_refused(files.path().join(file), &[fragment]);
    }
    assert_refused(sample("foreign/refused-unbacked.hdf5"), &["vectors/mu", "does not back"]);
    assert_refused(sample("foreign/refused-expanding.hdf5"), &["vectors/mu", "limit of 1 GiB"]);
    assert_refused(sample("foreign/refused-nested.mat"), &["limit of 16"]);

    // A file with holes takes no room on these systems.
    if cfg!(unix) {
        let path = files.path().join("huge.json");
        fs::write(&path, " ".repeat(5000)).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_len(33 << 30).unwrap();
        assert_refused(&path, &["limit of 32 GiB"]);
        if ccp_core::available_memory() < 30 << 30 {
            fs::File::options().write(true).open(&path).unwrap().set_len(31 << 30).unwrap();
            assert_refused(&path, &["not enough memory"]);
        }
        assert_refused("/dev/zero", &["binary data"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn refusing_needs_less_than_256_megabytes() {
    let script = r#"ulimit -v 262144 && exec "$0" --exact limits::oversized_input_is_refused"#;
    let run = std::process::Command::new("sh")
        .args(["-c", script])
        .arg(std::env::current_exe().unwrap())
        .output()
        .unwrap();
    assert_says(&String::from_utf8_lossy(&[run.stdout, run.stderr].concat()), &["1 passed"]);
}

#[test]
fn a_file_that_shrinks_a_thousandfold_is_read_within_the_limit() {
    let problem = fs::read(sample("frozen/local.json")).unwrap();
    let files = folder(&[("p.json.gz", [gzip(&problem), gzip(&vec![b' '; 1 << 20]).repeat(20)].concat())]);
    assert_eq!(load(files.path().join("p.json.gz")).problem().rows(), 4);
}
