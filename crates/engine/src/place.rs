//! Where in a document something stands.

use std::fmt;

use crate::text::{clip, printable};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// A path from the top of a value, shown as `rules[2].when.any[0]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(pub Vec<Step>);

impl Place {
    pub fn key(&self, key: &str) -> Self {
        self.then(&[Step::Key(key.to_owned())])
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(&[Step::Index(index)])
    }

    pub fn then(&self, steps: &[Step]) -> Self {
        Self([self.0.as_slice(), steps].concat())
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) => {
                    let dot = if position == 0 { "" } else { "." };
                    write!(f, "{dot}{}", printable(&clip(key, 64)))?;
                }
            }
        }
        Ok(())
    }
}
