//! Our JSON: one object of named values.

use std::fmt;
use std::io::{self, Write};

use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::array::{Array, Dense, Triplets};
use crate::error::{Error, Result, fault, quoted, shortened};
use crate::named::{self, Field, Fields, Run, Value, Variables};
use crate::text::number::{Exact, whole};

/// Whether text is meant as JSON, even after a comment that JSON forbids.
pub(crate) fn is_meant(text: &str) -> bool {
    crate::text::Lines::new(text)
        .next()
        .is_some_and(|(_, line)| line.starts_with(['{', '[']) || line.starts_with("/*"))
}

/// Whether the first part of a JSON file has a problem's keys, and not those of a solution or a scene.
pub(crate) fn seems_a_problem(head: &str) -> bool {
    let has =
        |key: &&str| head.split(&format!("\"{key}\"")).skip(1).any(|rest| rest.trim_start().starts_with(':'));
    // A long list of friction coefficients can fill the part that is seen.
    let only_mu =
        has(&"mu") && head.rsplit_once(':').is_some_and(|(key, _)| key.trim_end().ends_with("\"mu\""));
    let listed = has(&"constraints") && has(&"kind");
    (listed || ["N", "r", "M", "D", "k", "b", "W", "q", "H", "f", "w", "G"].iter().any(has))
        && !has(&"impulses")
        || only_mu && !head.trim_end().ends_with('}')
}

/// Whether a whole JSON file has a problem's keys, wherever they stand. It keeps no values.
pub(crate) fn has_a_problems_keys(text: &str) -> bool {
    serde_json::from_str::<std::collections::HashMap<String, IgnoredAny>>(text)
        .is_ok_and(|keys| named::are_sufficient(keys.keys().map(|key| key.trim())))
}

pub(crate) fn parse(text: &str) -> Result<Variables> {
    #[derive(Deserialize)]
    struct Versioned {
        version: usize,
    }
    serde_json::from_str(text).map(|Document(variables)| variables).map_err(|error| {
        // A later version may have another layout; saying so helps more than the mismatch does.
        let newer = serde_json::from_str(text)
            .ok()
            .and_then(|Versioned { version }| named::check_version(version).err());
        newer.unwrap_or_else(|| explain(text, &error))
    })
}

/// A bare list of numbers.
pub(crate) fn parse_list(text: &str) -> Result<Vec<f64>> {
    serde_json::from_str(text).map_err(|error| explain(text, &error))
}

fn explain(text: &str, error: &serde_json::Error) -> Error {
    let (line, column) = (error.line(), error.column());
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    let at = text.lines().nth(line.saturating_sub(1)).and_then(|line| line.get(column.saturating_sub(1)..));
    let word = at.and_then(|rest| rest.split([',', ']', '}', ' ']).next()).unwrap_or("");
    let error = match word {
        _ if error.is_eof() => fault!("the JSON is cut short"),
        _ if error.is_data() => shortened(message),
        "NaN" | "nan" | "Infinity" | "Inf" | "inf" => fault!("expected a finite number, found {word}"),
        _ if word.starts_with(['/', '#']) => fault!("JSON allows no comments"),
        _ if word.starts_with(['\'', '“', '”']) => {
            fault!("JSON needs plain double quotes, found {}", quoted(word))
        }
        "" => fault!("not valid JSON: {message}"),
        _ => fault!("not valid JSON: {message}, found {}", quoted(word)),
    };
    error.at(format_args!("line {line}, column {}", column.max(1)))
}

struct Document(Variables);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Variables::default()))
    }
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one object, with keys such as \"mu\", \"N\" and \"r\"")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let name = key.trim();
            if !named::is_read(name) {
                map.next_value::<IgnoredAny>()?;
                self.0.ignore(name);
            } else if name.eq_ignore_ascii_case("constraints") {
                if let Some(Constraints(runs)) = map.next_value()? {
                    self.0.offer(name, name, |_| runs.map(Value::Laws));
                }
            } else if named::is_site(name) {
                if let Some(given) = map.next_value()? {
                    self.0.offer(name, name, |_| site(given));
                }
            } else if named::is_bound(name) {
                if let Some(ends) = map.next_value()? {
                    self.0.offer(name, name, |_| interval_ends(name, &ends));
                }
            } else if let Some(Entry(value)) = map.next_value()? {
                self.0.offer(name, name, |_| Ok(value));
            }
        }
        Ok(self)
    }
}

/// The list of constraints, or the fault of its first bad entry.
struct Constraints(Result<Vec<Run>>);

impl<'de> Deserialize<'de> for Constraints {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Ok(Vec::new())))
    }
}

impl<'de> Visitor<'de> for Constraints {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of constraints")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> std::result::Result<Self, A::Error> {
        while let Some(entry) = list.next_element()? {
            self.0 = self.0.and_then(|mut runs| {
                runs.push(named::parse_entry(runs.len(), entry)?);
                Ok(runs)
            });
        }
        Ok(self)
    }

    /// MATLAB's `jsonencode` writes a list of one without its brackets.
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Self, A::Error> {
        let entry = Deserialize::deserialize(de::value::MapAccessDeserializer::new(map))?;
        Ok(Self(named::parse_entry(0, entry).map(|run| vec![run])))
    }
}

fn interval_ends(name: &str, ends: &serde_json::Value) -> Result<Value> {
    let end = |end| named::end_of(name, end).ok_or_else(|| fault!("expected numbers, or null for no end"));
    match ends.as_array() {
        Some(list) => list.iter().map(end).collect::<Result<_>>().map(Value::vector),
        None => end(ends).map(Value::Number),
    }
}

/// A list of names becomes lines. Anything else is parsed apart, so that its faults do not fail the file.
fn site(given: serde_json::Value) -> Result<Value> {
    let names = given.as_array().and_then(|list| {
        list.iter().map(|name| Some(name.as_str()?.replace('\n', " "))).collect::<Option<Vec<_>>>()
    });
    match names.filter(|names| !names.is_empty()) {
        Some(names) => Ok(Value::Text(names.join("\n"))),
        None => Entry::deserialize(given).map(|Entry(value)| value).map_err(Error::new),
    }
}

struct Entry(Value);

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor).map(Self)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a list, a list of rows or {shape, rows, cols, values}")
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Value, E> {
        Ok(Value::Number(value))
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Value, E> {
        Ok(Value::Number(value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Value, E> {
        Ok(Value::Number(value as f64))
    }

    fn visit_bool<E>(self, flag: bool) -> std::result::Result<Value, E> {
        Ok(Value::Flag(flag))
    }

    fn visit_str<E>(self, text: &str) -> std::result::Result<Value, E> {
        Ok(Value::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> std::result::Result<Value, A::Error> {
        let (mut values, mut rows, mut columns) = (Vec::new(), 0, 0);
        while list.next_element_seed(Append(&mut values))?.is_some() {
            let found = values.len() - rows * columns;
            if rows > 0 && found != columns {
                let message =
                    format_args!("row {rows} has {found} entries, but the rows before it have {columns}");
                return Err(de::Error::custom(message));
            }
            (rows, columns) = (rows + 1, found);
        }
        Ok(Value::Array(Array::Dense(Dense::by_rows((rows, columns), values))))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Value, A::Error> {
        #[derive(Deserialize)]
        struct Sparse {
            shape: Numbers,
            rows: Numbers,
            cols: Numbers,
            values: Numbers,
        }
        let sparse = Sparse::deserialize(de::value::MapAccessDeserializer::new(map))?;
        let [rows, columns] = sparse.shape.into_counts("shape")?[..] else {
            return Err(de::Error::custom("\"shape\" must be [rows, columns]"));
        };
        Ok(Value::Array(Array::Triplets(Triplets {
            shape: (rows, columns),
            rows: sparse.rows.into_counts("rows")?,
            columns: sparse.cols.into_counts("cols")?,
            values: sparse.values.0,
        })))
    }
}

/// A list of numbers, or one alone, as MATLAB's `jsonencode` writes a list of one.
struct Numbers(Vec<f64>);

impl Numbers {
    fn into_counts<E: de::Error>(self, key: &str) -> std::result::Result<Vec<usize>, E> {
        let refusal =
            |value| E::custom(format_args!("\"{key}\" holds {}, not a whole number from 0 up", Exact(value)));
        self.0.into_iter().map(|value| whole(value).ok_or_else(|| refusal(value))).collect()
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let mut values = Vec::new();
        deserializer.deserialize_any(Append(&mut values))?;
        Ok(Self(values))
    }
}

/// Appends a number, or a flat list of numbers.
struct Append<'a>(&'a mut Vec<f64>);

impl<'de> de::DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a finite number")
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<(), E> {
        self.0.push(value);
        Ok(())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> std::result::Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> std::result::Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> std::result::Result<(), A::Error> {
        while let Some(value) = list.next_element()? {
            self.0.push(value);
        }
        Ok(())
    }
}

/// Writes one key to a line. A number that is not finite becomes `null`.
pub(crate) fn write(out: &mut dyn Write, fields: &Fields) -> io::Result<()> {
    for (index, (name, field)) in fields.iter().enumerate() {
        write!(out, "{}\n \"{name}\": ", if index == 0 { "{" } else { "," })?;
        match field {
            Field::Text(text) => serde_json::to_writer(&mut *out, text)?,
            Field::Lines(lines) => list(out, lines.iter())?,
            Field::Json(text) => out.write_all(text.as_bytes())?,
            Field::Count(count) => write!(out, "{count}")?,
            Field::Number(value) => serde_json::to_writer(&mut *out, value)?,
            Field::Vector(values) => list(out, values.iter())?,
            Field::Matrix(matrix) => {
                write!(out, "{{\n  \"shape\": [{}, {}],\n  \"rows\": ", matrix.rows(), matrix.cols())?;
                list(out, matrix.iter().map(|(_, (row, _))| row))?;
                write!(out, ",\n  \"cols\": ")?;
                list(out, matrix.iter().map(|(_, (_, column))| column))?;
                write!(out, ",\n  \"values\": ")?;
                list(out, matrix.data().iter())?;
                write!(out, "\n }}")?;
            }
        }
    }
    writeln!(out, "\n}}")
}

fn list(out: &mut dyn Write, items: impl Iterator<Item = impl serde::Serialize>) -> io::Result<()> {
    Ok(serde::Serializer::collect_seq(&mut serde_json::Serializer::new(out), items)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_are_not_finite_become_null() {
        let mut bytes = Vec::new();
        let fields =
            vec![("a", Field::Number(f64::NAN)), ("b", Field::Vector(vec![f64::INFINITY, 1.0].into()))];
        write(&mut bytes, &fields).unwrap();
        let value: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(value, serde_json::json!({"a": null, "b": [null, 1.0]}));
    }
}
