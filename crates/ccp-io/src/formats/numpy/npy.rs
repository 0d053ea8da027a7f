//! One NumPy array.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::array::{Array, Dense};
use crate::binary::{Class, Packing};
use crate::error::{Result, fault, refuse, shortened};
use crate::hdf5::guarded;
use crate::named::Value;

/// A plain array's header has two brackets. The time to parse one doubles with each that nests.
const MOST_BRACKETS: usize = 4;

/// An array of any number of dimensions.
pub(super) struct Tensor {
    pub(super) sides: Vec<usize>,
    /// Whether the first index runs fastest.
    pub(super) fortran_order: bool,
    pub(super) values: Vec<f64>,
    is_text: bool,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Value> {
    let Tensor { sides, fortran_order, values, is_text } = parse_tensor(bytes)?;
    let shape = match sides[..] {
        _ if is_text => {
            let text = values.into_iter().filter_map(|code| char::from_u32(code as u32));
            return Ok(Value::Text(text.take_while(|&letter| letter != '\0').collect()));
        }
        [] => return Ok(Value::Number(values[0])),
        [length] => (length, 1),
        [rows, columns] => (rows, columns),
        _ => refuse!("expected a vector or a matrix, found {} dimensions", sides.len()),
    };
    let layout = if fortran_order { Dense::by_columns } else { Dense::by_rows };
    Ok(Value::Array(Array::Dense(layout(shape, values))))
}

pub(super) fn parse_tensor(mut bytes: &[u8]) -> Result<Tensor> {
    check_header(bytes)?;
    let header = guarded(|| {
        NpyHeader::from_reader(&mut bytes).map_err(|error| {
            fault!("it is no NumPy array, or it is cut short ({})", shortened(&error.to_string()))
        })
    })?;
    let DType::Plain(item) = header.dtype() else {
        refuse!("it is a structured array; save each field as an array of its own");
    };
    let size = item.num_bytes().unwrap_or(usize::MAX);
    let (class, width, is_text) = match item.type_char() {
        TypeChar::Float => (Class::Float, size, false),
        TypeChar::Int => (Class::Signed, size, false),
        TypeChar::Uint | TypeChar::Bool => (Class::Unsigned, size, false),
        TypeChar::ByteStr => (Class::Unsigned, 1, true),
        TypeChar::UnicodeStr => (Class::Unsigned, 4, true),
        _ => refuse!("expected real numbers, found the type {item}"),
    };
    let sides =
        Vec::from_iter(header.shape().iter().map(|&side| usize::try_from(side).unwrap_or(usize::MAX)));
    let count = sides.iter().fold(1usize, |count, &side| count.saturating_mul(side));
    let Some(data) = bytes.get(..count.saturating_mul(size)) else {
        refuse!("it declares {count} entries, but holds only {} bytes", bytes.len());
    };
    let values =
        Packing { class, bytes: width, big_endian: item.endianness() == Endianness::Big }.numbers(data)?;
    Ok(Tensor { sides, fortran_order: header.order() == Order::Fortran, values, is_text })
}

/// The library takes the memory and the time that a header asks for, and has no name for a pickle.
fn check_header(bytes: &[u8]) -> Result<()> {
    let [_, _, _, _, _, _, version, _, low, high, ref rest @ ..] = *bytes else { return Ok(()) };
    let text = &rest[..rest.len().min(u16::from_le_bytes([low, high]).into())];
    if version > 1 && !rest.starts_with(&[0, 0])
        || text.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS
    {
        refuse!(
            "its header is damaged, or that of a structured array; save each field as an array of its own"
        );
    }
    if text.windows(3).any(|word| word == b"'|O") {
        refuse!(
            "it is a pickled object, which is never loaded. Save a sparse matrix N as the arrays N_format, \
             N_shape, N_data, N_indices and N_indptr, or use scipy.io.savemat"
        );
    }
    Ok(())
}
