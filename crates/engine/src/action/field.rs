//! The fields that rules can name, generated from the types that hold them.
//!
//! Each field has a slot, its position in one flat list. A rule finds its slot when it is
//! compiled, and a proposal fills all the slots once.

use std::sync::Arc;

use kuberein_readers::{List, Lists, Text};
use serde_json::Value;

use crate::vocabulary::Word;

/// What the path of each field of the caller's history begins with.
pub const HISTORY: &str = "derived.history.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Text,
    Enum(&'static [&'static str]),
    Bool,
    Count {
        max: u64,
    },
    TextList,
    /// Texts that a condition tests one by one, as it does a parameter that is a list.
    Texts,
    Params,
}

#[derive(Debug)]
pub struct Field {
    pub path: String,
    pub slot: usize,
    pub holds: Type,
    pub optional: bool,
    /// For a field of a list's elements. `slot` is then its position among those.
    pub list: Option<List>,
}

/// The value of one field for one proposal.
#[derive(Clone, Copy, Debug)]
pub enum Slot<'a> {
    Absent,
    Text(&'a str),
    Bool(bool),
    Count(u64),
    TextList(&'a [String]),
    /// Never empty.
    Texts(&'a [Text]),
    Json(&'a Value),
    /// One field of every element of its list.
    Column(&'a Lists, &'static Field),
}

/// A type that rules can read, as one field or several.
pub trait Fields {
    fn describe(path: &str, fields: &mut Vec<Field>);
    /// Pushes one slot for each field that `describe` does, even if `this` is absent.
    fn fill<'a>(this: Option<&'a Self>, slots: &mut Vec<Slot<'a>>);
}

/// Opens a struct to rules. Leaving one of its fields out does not compile.
macro_rules! fields {
    ($name:ident { $($field:ident),+ }) => {
        impl $crate::action::field::Fields for $name {
            fn describe(path: &str, fields: &mut Vec<$crate::action::field::Field>) {
                let _every_field_is_listed = |Self { $($field: _),+ }: Self| ();
                $($crate::action::field::describe_member(path, stringify!($field), |this: &Self| &this.$field, fields);)+
            }

            fn fill<'a>(this: Option<&'a Self>, slots: &mut Vec<$crate::action::field::Slot<'a>>) {
                $($crate::action::field::Fields::fill(this.map(|this| &this.$field), slots);)+
            }
        }
    };
}
pub(crate) use fields;

/// The accessor is there only to lend its type.
pub fn describe_member<S, T: Fields>(
    path: &str,
    name: &str,
    _: fn(&S) -> &T,
    fields: &mut Vec<Field>,
) {
    T::describe(format!("{path}.{name}").trim_start_matches('.'), fields);
}

pub fn describe_leaf(path: &str, holds: Type, fields: &mut Vec<Field>) {
    let (path, slot) = (path.to_owned(), fields.len());
    fields.push(Field { path, slot, holds, optional: false, list: None });
}

macro_rules! leaf {
    ($type:ty, $holds:expr, |$value:ident| $slot:expr) => {
        impl $crate::action::field::Fields for $type {
            fn describe(path: &str, fields: &mut Vec<$crate::action::field::Field>) {
                $crate::action::field::describe_leaf(path, $holds, fields);
            }

            fn fill<'a>(this: Option<&'a Self>, slots: &mut Vec<Slot<'a>>) {
                slots.push(this.map_or(Slot::Absent, |$value| $slot));
            }
        }
    };
}

leaf!(String, Type::Text, |text| Slot::Text(text));
leaf!(bool, Type::Bool, |value| Slot::Bool(*value));
leaf!(u64, Type::Count { max: u64::MAX }, |count| Slot::Count(*count));
leaf!(Vec<String>, Type::TextList, |items| Slot::TextList(items));
leaf!(Arc<Value>, Type::Params, |value| Slot::Json(value));

impl<W: Word> Fields for W {
    fn describe(path: &str, fields: &mut Vec<Field>) {
        describe_leaf(path, Type::Enum(W::WORDS), fields);
    }

    fn fill<'a>(this: Option<&'a Self>, slots: &mut Vec<Slot<'a>>) {
        slots.push(this.map_or(Slot::Absent, |word| Slot::Text(word.word())));
    }
}

impl<T: Fields> Fields for Option<T> {
    fn describe(path: &str, fields: &mut Vec<Field>) {
        let first = fields.len();
        T::describe(path, fields);
        fields.iter_mut().skip(first).for_each(|field| field.optional = true);
    }

    fn fill<'a>(this: Option<&'a Self>, slots: &mut Vec<Slot<'a>>) {
        T::fill(this.and_then(Option::as_ref), slots);
    }
}

impl Field {
    pub fn is_derived(&self) -> bool {
        self.path.starts_with("derived.")
    }

    pub fn is_history(&self) -> bool {
        self.path.starts_with(HISTORY)
    }
}

/// A whole number from 0 to 100.
#[derive(Clone, Copy, Debug, Default)]
pub struct Percent(u8);

impl Percent {
    pub fn capped(value: u128) -> Self {
        Self(value.min(100) as u8)
    }

    pub fn get(self) -> u8 {
        self.0
    }
}

leaf!(Percent, Type::Count { max: 100 }, |percent| Slot::Count(percent.0.into()));
