//! Siconos Numerics' text. A file does not name its kind of problem: its counts and its length tell.

mod complementarity;
mod friction;
mod matrix;

use crate::array::Array;
use crate::error::{Result, fault, quoted, refuse};
use crate::named::{Origin, Value, Variables};
use crate::text::Words;
use crate::text::number::{self, whole};

/// Enough leading numbers to tell the kinds apart.
const HEADER: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Local or global, with or without rolling friction.
    Friction,
    /// The same in the oldest files, which begin with the number of contacts.
    UndimensionedFriction,
    SecondOrderCones,
    GenericMechanical,
    /// An LCP or a relay problem, which differ only in what follows q.
    Linear,
    Mixed,
    Plasticity,
    Cohesive,
}

impl Kind {
    /// The kinds of problem that can begin with these whole numbers, the likeliest first.
    fn that_begin(counts: &[usize], integers: usize) -> Vec<Self> {
        let begins =
            |from: usize, size: usize| counts.get(from..).is_some_and(|rest| matrix::begins(rest, size));
        let count = |at: usize| counts.get(at).copied().unwrap_or(0);
        let in_space = count(0) == 3 && count(1) > 0;
        let signs = [
            (Self::Friction, matches!(counts, [2 | 3 | 5, _, 0..=2, ..]) && begins(2, count(3))),
            (Self::UndimensionedFriction, [2, 3].iter().any(|dim| begins(1, dim * count(0)))),
            (Self::SecondOrderCones, (1..=count(0)).contains(&count(1)) && begins(2, count(0))),
            (Self::GenericMechanical, count(0) == matrix::BLOCKS && begins(0, count(1))),
            (Self::Linear, begins(1, count(0))),
            (Self::Mixed, complementarity::begins_mixed(counts, integers)),
            (Self::Plasticity, in_space && count(2) <= 2 && begins(3, 3 * count(1))),
            (Self::Cohesive, in_space && count(2) > 0 && begins(3, 3 * (count(1) + count(2)))),
        ];
        let mut kinds: Vec<_> = signs.into_iter().filter_map(|(kind, shows)| shows.then_some(kind)).collect();
        // The likeliest reader names the fault of a damaged or empty first matrix.
        if kinds.is_empty() && matches!(counts, [2 | 3 | 5, _, 0..=2, ..]) {
            kinds.push(Self::Friction);
        }
        kinds
    }

    fn name(self) -> &'static str {
        match self {
            Self::Friction => "frictional contact problem",
            Self::UndimensionedFriction => "frictional contact problem in the old layout",
            Self::SecondOrderCones => "SOCLCP",
            Self::GenericMechanical => "GenericMechanical problem",
            Self::Linear => "LCP or relay problem",
            Self::Mixed => "MLCP",
            Self::Plasticity => "plasticity problem",
            Self::Cohesive => "cohesive zone problem",
        }
    }

    fn read(self, words: Words, dim: Option<usize>) -> Result<Variables> {
        let mut reader = Reader { words, variables: Variables::default() };
        let read = match self {
            Self::Friction => return reader.friction(dim).map(|()| reader.variables),
            Self::UndimensionedFriction => reader.undimensioned_friction(),
            Self::SecondOrderCones => reader.second_order_cones(),
            Self::GenericMechanical => reader.generic_mechanical(),
            Self::Linear => reader.linear(),
            Self::Mixed => reader.mixed(),
            Self::Plasticity | Self::Cohesive => {
                refuse!("it is a Siconos {}, which is not supported", self.name())
            }
        };
        read.map_err(|error| error.after(&format!("read as a Siconos {}", self.name())))?;
        Ok(reader.variables)
    }
}

/// The words from the first count on, whether a title comes before them, and what they can begin.
fn start(text: &str) -> Option<(Words<'_>, bool, Vec<Kind>)> {
    let mut words = Words::new(text);
    let titled = !number::is_meant(words.peek()?);
    if titled {
        words.next();
        words.skip_rest_of_line();
    }
    let counts: Vec<_> = words
        .clone()
        .take(HEADER)
        .map_while(|word| number::parse(word, false).ok().and_then(whole))
        .collect();
    let integers = words.clone().take(HEADER).take_while(|word| number::is_digits(word)).count();
    let kinds = Kind::that_begin(&counts, integers);
    (!kinds.is_empty()).then_some((words, titled, kinds))
}

pub(crate) fn is_meant(text: &str) -> bool {
    start(text).is_some()
}

/// `dim` is the user's, which tells rolling friction in the plane from plasticity.
pub(crate) fn parse(text: &str, dim: Option<usize>) -> Result<Variables> {
    let (words, titled, kinds) =
        start(text).ok_or_else(|| fault!("expected a Siconos problem").at_line(1))?;
    let (mut read, mut faults) = (Vec::new(), Vec::new());
    for kind in kinds {
        match kind.read(words.clone(), dim) {
            Ok(variables) => read.push((kind, variables)),
            Err(error) => faults.push(error),
        }
    }
    if let [(first, _), (second, _), ..] = &read[..] {
        refuse!("it could be a Siconos {} or a {}; save it as FCLIB or JSON", first.name(), second.name());
    }
    let (_, mut variables) = read.pop().ok_or_else(|| faults.swap_remove(0))?;
    if titled {
        variables.notes.insert(0, "took the first line as a title".to_owned());
    }
    Ok(variables)
}

struct Reader<'a> {
    words: Words<'a>,
    variables: Variables,
}

impl Reader<'_> {
    fn add(&mut self, name: &str, value: Value) {
        self.variables.insert(name, Origin::Place(name.to_owned()), Ok(value));
    }

    fn add_vector(&mut self, name: &str, length: usize) -> Result<()> {
        matrix::numbers(&mut self.words, length, name).map(|values| self.add(name, Value::vector(values)))
    }

    /// Adds W, and then the q that follows it.
    fn add_local(&mut self, w: Array, rows: usize) -> Result<()> {
        self.add("W", Value::Array(w));
        self.add_vector("q", rows)
    }

    fn header(&mut self) -> Result<usize> {
        self.words.whole("the header")
    }

    fn end(&mut self) -> Result<()> {
        match self.words.next() {
            Some(word) => {
                Err(self.words.blame(fault!("expected the end of the file, found {}", quoted(word))))
            }
            None => Ok(()),
        }
    }
}
