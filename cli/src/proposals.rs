//! A stream of proposals from a file or standard input.

use std::cell::Cell;
use std::io::{self, BufReader, Read};
use std::rc::Rc;

use anyhow::{Context, anyhow};
use kuberein_engine::json::ParseError;
use kuberein_engine::{Envelope, InvalidProposal, MAX_BODY_BYTES};
use serde_json::value::RawValue;

pub fn read(input: impl Read) -> impl Iterator<Item = anyhow::Result<Envelope>> {
    let taken = Rc::new(Cell::new(0));
    let reader = BufReader::new(Bounded { input, taken: Rc::clone(&taken) });
    let values = serde_json::Deserializer::from_reader(reader).into_iter::<Box<RawValue>>();
    values.zip(1..).map(move |(value, number)| {
        taken.set(0);
        let value = value.map_err(|error| {
            if error.is_io() {
                anyhow!(io::Error::from(error))
            } else {
                InvalidProposal::from(ParseError::from(error)).into()
            }
        });
        value
            .and_then(|value| Ok(Envelope::parse(value.get().as_bytes())?))
            .with_context(|| format!("proposal {number}"))
    })
}

/// Stops an endless value from being gathered whole before it is found too large.
struct Bounded<R> {
    input: R,
    /// Bytes read since the last complete value.
    taken: Rc<Cell<usize>>,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken.get() > 2 * MAX_BODY_BYTES {
            return Err(io::Error::other(InvalidProposal::TooLarge));
        }
        self.input.read(buffer).inspect(|count| self.taken.update(|taken| taken + count))
    }
}
