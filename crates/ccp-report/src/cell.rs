//! One entry of a table: exact in a CSV file, rounded for a reader.

use std::fmt;

use crate::style::Color;

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Text(String),
    Integer(u64),
    Number(f64, Format),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Digits(usize),
    Scientific,
    Seconds,
    Percent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Look {
    Plain,
    Good,
    Bad,
    Swatch(Color),
}

/// One entry of a [`Table`](crate::report::Table). Text, numbers and options of them convert into it.
///
/// It displays as a reader sees it; a CSV file gets every digit.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    value: Value,
    pub(crate) look: Look,
}

impl Cell {
    fn plain(value: Value) -> Self {
        Self { value, look: Look::Plain }
    }

    /// No value.
    pub fn empty() -> Self {
        "".into()
    }

    /// A number shown with this many significant digits. A plain `f64` shows 4.
    pub fn digits(value: f64, digits: usize) -> Self {
        Self::plain(Value::Number(value, Format::Digits(digits.clamp(1, 17))))
    }

    /// A number shown as `1.2e-8`.
    pub fn scientific(value: f64) -> Self {
        Self::plain(Value::Number(value, Format::Scientific))
    }

    /// A time in seconds, shown in µs, ms or s.
    pub fn seconds(value: f64) -> Self {
        Self::plain(Value::Number(value, Format::Seconds))
    }

    /// A share from 0 to 1, shown as a percentage.
    pub fn percent(share: f64) -> Self {
        Self::plain(Value::Number(share, Format::Percent))
    }

    /// A solver's name, which a page shows beside its colour.
    pub fn solver(name: &str) -> Self {
        Self { look: Look::Swatch(Color::of_solver(name)), ..name.into() }
    }

    /// Text that a page shows as a success or as a failure.
    #[doc(hidden)]
    pub fn verdict(text: impl Into<String>, good: bool) -> Self {
        Self { look: if good { Look::Good } else { Look::Bad }, ..text.into().into() }
    }

    pub(crate) fn is_number(&self) -> bool {
        !matches!(self.value, Value::Text(_))
    }

    /// The field of a CSV line. An apostrophe keeps a spreadsheet from running text as a formula.
    pub(crate) fn to_csv(&self) -> String {
        match &self.value {
            Value::Integer(value) => value.to_string(),
            Value::Number(value, _) if value.is_nan() => String::new(),
            Value::Number(value, _) if *value == 0.0 || (1e-4..1e15).contains(&value.abs()) => {
                value.to_string()
            }
            Value::Number(value, _) => format!("{value:e}"),
            Value::Text(text) => {
                let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
                match text.contains([',', ';', '"', '\n', '\r', '\t']) {
                    true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
                    false => format!("{guard}{text}"),
                }
            }
        }
    }
}

fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    // Taken after rounding, which can carry into the next power of ten.
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".to_owned(),
        Some(exponent @ -3..=5) => format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize),
        _ => scientific,
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.value {
            Value::Text(ref text) => text.clone(),
            Value::Integer(value) => value.to_string(),
            Value::Number(value, _) if value.is_nan() => String::new(),
            Value::Number(value, Format::Digits(digits)) => significant(value, digits),
            Value::Number(0.0, Format::Scientific) => "0".to_owned(),
            Value::Number(value, Format::Scientific) => format!("{value:.1e}"),
            Value::Number(value, Format::Percent) => format!("{:.1}%", 100.0 * value),
            Value::Number(value, Format::Seconds) => match value {
                ..0.9995e-3 => format!("{} µs", significant(1e6 * value, 3)),
                ..0.9995 => format!("{} ms", significant(1e3 * value, 3)),
                _ => format!("{} s", significant(value, 3)),
            },
        })
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::plain(Value::Text(text))
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::digits(value, 4)
    }
}

impl From<u64> for Cell {
    fn from(value: u64) -> Self {
        Self::plain(Value::Integer(value))
    }
}

impl From<usize> for Cell {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::empty, Into::into)
    }
}
