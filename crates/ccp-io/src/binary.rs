//! Packed numbers, as MATLAB and NumPy store them.

use crate::error::{Result, refuse};
use crate::limits;
use crate::text::number::whole;

#[derive(Clone, Copy)]
pub(crate) enum Class {
    Float,
    Signed,
    Unsigned,
}

/// How one number is stored.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub(crate) class: Class,
    pub(crate) bytes: usize,
    pub(crate) big_endian: bool,
}

impl Packing {
    pub(crate) fn numbers(self, data: &[u8]) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        limits::reserve(&mut values, data.len() / self.bytes.max(1))?;
        macro_rules! unpack {
            ($type:ty) => {
                values.extend(data.as_chunks().0.iter().map(|&bytes| {
                    (if self.big_endian {
                        <$type>::from_be_bytes(bytes)
                    } else {
                        <$type>::from_le_bytes(bytes)
                    }) as f64
                }))
            };
        }
        match (self.class, self.bytes) {
            (Class::Float, 8) => unpack!(f64),
            (Class::Float, 4) => unpack!(f32),
            (Class::Signed, 8) => unpack!(i64),
            (Class::Signed, 4) => unpack!(i32),
            (Class::Signed, 2) => unpack!(i16),
            (Class::Signed, 1) => unpack!(i8),
            (Class::Unsigned, 8) => unpack!(u64),
            (Class::Unsigned, 4) => unpack!(u32),
            (Class::Unsigned, 2) => unpack!(u16),
            (Class::Unsigned, 1) => unpack!(u8),
            (_, bytes) => refuse!("numbers of {bytes} bytes are not supported; save doubles"),
        }
        Ok(values)
    }
}

/// Numbers as indices. One that is no index becomes an index that no matrix has.
pub(crate) fn indices(values: Vec<f64>) -> Vec<usize> {
    values.into_iter().map(|value| whole(value).unwrap_or(usize::MAX)).collect()
}
