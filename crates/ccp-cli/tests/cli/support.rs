use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_ccp");

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// One contact with N = I and μ = 0.5. With r = (−1, 2, 0), Coulomb gives (1, −0.5, 0) and the
/// relaxation (1.6, −0.8, 0).
pub fn sliding(extra: &str) -> String {
    format!(r#"{{{extra} "mu": 0.5, "N": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "r": [-1, 2, 0]}}"#)
}

/// An empty working folder, but for `sliding.json`.
pub struct Desk(tempfile::TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    /// Asserts that either stream has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in\n{}{}",
            self.out,
            self.err
        );
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub type Row = BTreeMap<String, String>;

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("sliding.json", &sliding(""));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// `ccp` with the words of `line`, where `DATA/` leads to the example problems.
    pub fn command(&self, line: &str) -> Command {
        let word = |word: String| {
            word.strip_prefix("DATA/").map_or(word.clone().into(), |name| root().join("data").join(name))
        };
        let mut command = Command::new(PROGRAM);
        command.args(shlex::split(line).unwrap().into_iter().map(word)).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn ccp(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    pub fn csv(&self, name: &str) -> Vec<Row> {
        let (mut lines, mut quoted, mut last) = (vec![vec![String::new()]], false, ' ');
        for c in self.read(name).trim_end().chars() {
            let line = lines.last_mut().unwrap();
            match c {
                '"' => {
                    line.last_mut().unwrap().extend((last == '"' && !quoted).then_some('"'));
                    quoted = !quoted;
                }
                ',' if !quoted => line.push(String::new()),
                '\n' if !quoted => lines.push(vec![String::new()]),
                _ => line.last_mut().unwrap().push(c),
            }
            last = c;
        }
        let header = lines.remove(0);
        assert!(lines.iter().all(|line| line.len() == header.len()), "{name} is ragged");
        lines.into_iter().map(|line| header.iter().cloned().zip(line).collect()).collect()
    }
}

pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[track_caller]
pub fn assert_close(found: &serde_json::Value, expected: &[f64]) {
    let found: Vec<f64> = serde_json::from_value(found.clone()).unwrap();
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6),
        "{found:?}"
    );
}
