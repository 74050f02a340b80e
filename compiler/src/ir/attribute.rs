//! Constants that are attached to ops and types.

use std::{collections::BTreeMap, sync::Arc};

use super::{AffineMap, Dense, Encoding, Type};
use crate::data::{ElementType, Scalar};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Attribute {
    Unit,
    /// A number, or as an `i1` a boolean.
    Scalar(Scalar),
    String(String),
    Type(Type),
    /// The types of the arguments and of the results.
    Function([Vec<Type>; 2]),
    Dense(Box<Dense>),
    Array(Vec<Attribute>),
    Dictionary(Attributes),
    /// `array<i64: 1, 2>`.
    Integers(Vec<i64>),
    Map(AffineMap),
    Encoding(Box<Encoding>),
    /// The parameters of `#hal.executable.target`: a back end, a format, and perhaps a configuration.
    Target(Vec<Attribute>),
    /// Those of `#hal.device.target`, among which is a list of the former.
    Device(Vec<Attribute>),
    /// `#linalg.type_fn`: whether a named op widens its inputs as unsigned.
    Unsigned(bool),

    /// The text of any other attribute.
    Opaque(String),
}

/// Named attributes, sorted by name as MLIR prints them. Most ops have one or two, for which a
/// tree would take a kilobyte. Copies share them, since every walk copies each op.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Attributes(Arc<Vec<(String, Attribute)>>);

impl Attribute {
    pub fn from_size(size: usize) -> Self {
        Self::Scalar(Scalar::from_bits(ElementType::I64, size as u64))
    }

    pub fn from_sizes(sizes: &[usize]) -> Self {
        Self::Integers(sizes.iter().map(|&size| size as i64).collect())
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }
}

impl From<&str> for Attribute {
    fn from(string: &str) -> Self {
        Self::String(string.into())
    }
}

impl Attributes {
    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.as_str().cmp(name))
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        Some(&self.0[self.position(name).ok()?].1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_ok()
    }

    pub fn set(&mut self, name: &str, attribute: Attribute) {
        let (position, entries) = (self.position(name), Arc::make_mut(&mut self.0));
        match position {
            Ok(position) => entries[position].1 = attribute,
            Err(position) => {
                entries.reserve_exact(1);
                entries.insert(position, (name.to_owned(), attribute));
            }
        }
    }

    /// Sets each of `others`. There may be many, and a tree puts them in order.
    pub fn set_all(&mut self, others: Self) {
        if !others.0.is_empty() {
            let mut entries = BTreeMap::new();
            entries.extend(self.0.iter().chain(others.entries()).cloned());
            *self = entries.into();
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Attribute> {
        let position = self.position(name).ok()?;
        Some(Arc::make_mut(&mut self.0).remove(position).1)
    }

    pub fn entries(&self) -> &[(String, Attribute)] {
        &self.0
    }

    pub fn string(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Attribute::String(string) => Some(string),
            _ => None,
        }
    }

    /// An integer that is not negative.
    pub fn size(&self, name: &str) -> Option<usize> {
        self.get(name)?.scalar()?.to_size()
    }

    /// The entries of an array, or none if there is no array of this name.
    pub fn array(&self, name: &str) -> &[Attribute] {
        match self.get(name) {
            Some(Attribute::Array(entries)) => entries,
            _ => &[],
        }
    }

    /// The entries of an `array<i64>`, or none if there is no such array of this name.
    pub fn integers(&self, name: &str) -> &[i64] {
        match self.get(name) {
            Some(Attribute::Integers(integers)) => integers,
            _ => &[],
        }
    }

    /// The entries of a list that [`Attribute::from_sizes`] made.
    pub fn sizes(&self, name: &str) -> Vec<usize> {
        self.integers(name).iter().map(|&size| size as usize).collect()
    }
}

impl From<BTreeMap<String, Attribute>> for Attributes {
    fn from(entries: BTreeMap<String, Attribute>) -> Self {
        Self(Arc::new(entries.into_iter().collect()))
    }
}
