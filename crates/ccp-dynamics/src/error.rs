/// Why a scene or a checkpoint was refused, or a simulation could not go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{cause}", prefix(origin), prefix(field))]
pub struct Error {
    origin: String,
    field: String,
    cause: String,
}

fn prefix(place: &str) -> String {
    if place.is_empty() { String::new() } else { format!("{place}: ") }
}

impl Error {
    pub(crate) fn new(field: impl Into<String>, cause: impl ToString) -> Self {
        Self { origin: String::new(), field: field.into(), cause: cause.to_string() }
    }

    /// Names the file or the built-in scene at fault.
    pub(crate) fn from(self, origin: impl ToString) -> Self {
        Self { origin: origin.to_string(), ..self }
    }

    /// Puts the field inside `parent`.
    pub(crate) fn inside(self, parent: &str) -> Self {
        let field = if self.field.is_empty() { parent.into() } else { format!("{parent}.{}", self.field) };
        Self { field, ..self }
    }

    /// The field at fault, such as `bodies[2].mass`; empty if there is none.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn require(holds: bool, field: &str, cause: impl ToString) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(field, cause)) }
}

/// Sizes beyond this overflow the products of a step.
pub(crate) const LARGEST: f64 = 1e30;

pub(crate) fn positive(field: &str, value: f64) -> Result<f64> {
    require(value > 0.0, field, format_args!("must be positive, found {value:?}"))?;
    require(value >= 1.0 / LARGEST, field, format_args!("{value:?} is too small"))?;
    non_negative(field, value)
}

pub(crate) fn non_negative(field: &str, value: f64) -> Result<f64> {
    require(value >= 0.0, field, format_args!("must not be negative, found {value:?}"))?;
    require(value <= LARGEST, field, format_args!("{value:?} is too large"))?;
    Ok(value)
}

pub(crate) fn fraction(field: &str, value: f64) -> Result<f64> {
    require((0.0..=1.0).contains(&value), field, format_args!("must be from 0 to 1, found {value:?}"))?;
    Ok(value)
}
