//! Lines and words, without blanks and comments.

use super::number;
use crate::error::{Error, Result, fault, quoted};

/// The lines that hold something, trimmed, each with its one-based number.
#[derive(Clone)]
pub(crate) struct Lines<'a> {
    rest: &'a str,
    number: usize,
    /// The separator after each row's name, if rows have names to leave out.
    pub(super) after_name: Option<char>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text, number: 0, after_name: None }
    }

    /// Whether a tab stands before the next line that is not blank.
    pub(super) fn is_indented(&self) -> bool {
        self.rest[..self.rest.len() - self.rest.trim_start().len()].ends_with('\t')
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = (usize, &'a str);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            let bytes = self.rest.as_bytes();
            let stop = memchr::memchr3(b'\n', b'#', b'%', bytes).unwrap_or(bytes.len());
            let end = match bytes.get(stop) {
                Some(b'\n') | None => stop,
                _ => memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()),
            };
            // A sign that touches a value, as in "30%", is no comment.
            let comment = stop < end
                && self.rest[..stop].chars().next_back().is_none_or(char::is_whitespace)
                && !number::is_spreadsheet_error(&self.rest[stop..]);
            let line = self.rest[..if comment { stop } else { end }].trim();
            self.rest = self.rest.get(end + 1..).unwrap_or("");
            self.number += 1;
            // Spreadsheets save an empty row as its separators.
            if !line.starts_with("//") && !line.bytes().all(|byte| matches!(byte, b',' | b';')) {
                let named = self.after_name.and_then(|separator| split_name(line, separator));
                return Some((self.number, named.map_or(line, |(_, numbers)| numbers)));
            }
        }
        None
    }
}

/// A line's first field, which may hold the separator if it is quoted, and the rest.
pub(super) fn split_name(line: &str, separator: char) -> Option<(&str, &str)> {
    let quoted = line.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |length| length + 2);
    let (name, rest) = line.split_at(quoted + line[quoted..].find(separator)?);
    Some((name, rest[1..].trim_start()))
}

/// A stream of words in which line ends count as spaces.
#[derive(Clone)]
pub(crate) struct Words<'a> {
    lines: Lines<'a>,
    rest: &'a str,
    line: usize,
}

impl<'a> Words<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { lines: Lines::new(text), rest: "", line: 1 }
    }

    /// An error at the line of the last word.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.at_line(self.line)
    }

    /// At least as many words as are left.
    pub(crate) fn most_left(&self) -> usize {
        (self.rest.len() + self.lines.rest.len()) / 2 + 1
    }

    pub(crate) fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    pub(crate) fn skip_rest_of_line(&mut self) {
        self.rest = "";
    }

    /// The next word, which is part of `what`.
    #[inline]
    pub(crate) fn word(&mut self, what: &str) -> Result<&'a str> {
        self.next().ok_or_else(|| self.blame(fault!("the file is cut short: it ends inside {what}")))
    }

    #[inline]
    pub(crate) fn number(&mut self, what: &str) -> Result<f64> {
        number::parse(self.word(what)?, false).map_err(|error| self.blame(error))
    }

    pub(crate) fn whole(&mut self, what: &str) -> Result<usize> {
        let word = self.word(what)?;
        let count = number::parse(word.trim_end_matches(','), false).ok().and_then(number::whole);
        count.ok_or_else(|| self.blame(fault!("expected a whole number in {what}, found {}", quoted(word))))
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        if self.rest.is_empty() {
            (self.line, self.rest) = self.lines.next()?;
        }
        let (word, rest) = self.rest.split_at(self.rest.find(char::is_whitespace).unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(word)
    }
}
