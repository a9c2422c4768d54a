//! An `Array` is stored as its `shape`, and its `values` in row-major order.

use crate::{Array, Value};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Array")]
struct Stored<'a, T: Clone> {
    shape: Vec<usize>,
    values: Cow<'a, [T]>,
}

impl<T: Value + Serialize, const D: usize> Serialize for Array<T, D> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = if self.resident().is_device_only() { self.to_vec().into() } else { self.as_slice().into() };
        Stored { shape: self.shape().into(), values }.serialize(serializer)
    }
}

impl<'de, T: Value + Deserialize<'de>, const D: usize> Deserialize<'de> for Array<T, D> {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let Stored { shape, values } = Stored::<T>::deserialize(deserializer)?;
        let len = shape.iter().fold(1_usize, |len, extent| len.saturating_mul(*extent));
        match <[usize; D]>::try_from(&shape[..]) {
            Ok(shape) if len == values.len() => Ok(Array::from(values.into_owned()).reshape(shape)),
            Ok(_) => Err(Error::custom(format!("{} values cannot take the shape {shape:?}", values.len()))),
            Err(_) => Err(Error::custom(format!("expected {D} dimensions, and found the shape {shape:?}"))),
        }
    }
}
