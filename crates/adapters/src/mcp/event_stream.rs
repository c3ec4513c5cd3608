//! Server-sent events. Each is written out afresh, so that a client finds no data that was not read here.

use super::message::MAX_MESSAGE_BYTES;

#[derive(Default)]
pub struct EventStream {
    line: Vec<u8>,
    event: Event,
    /// The last byte was a carriage return, so a line feed now ends no further line.
    is_after_return: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Its `event`, `id` and `retry` lines, or else an empty comment.
    fields: Vec<u8>,
    /// With any line that is of no known field, since a lenient client might show that.
    pub data: Option<Vec<u8>>,
    /// It tells a client of the transport from before 2025 where to send its calls, which is past the proxy.
    pub is_endpoint: bool,
}

impl EventStream {
    /// The events that these bytes complete. It fails once an event is too large.
    pub fn push(&mut self, mut bytes: &[u8]) -> Result<Vec<Event>, &'static str> {
        let mut events = Vec::new();
        while !bytes.is_empty() {
            let (text, rest) =
                bytes.split_at(memchr::memchr2(b'\r', b'\n', bytes).unwrap_or(bytes.len()));
            let (end, is_after_return) = (rest.first(), self.is_after_return && text.is_empty());
            self.line.extend_from_slice(text);
            if end.is_some_and(|it| *it == b'\r' || !is_after_return) {
                events.extend(self.end_line());
            }
            (self.is_after_return, bytes) =
                (end == Some(&b'\r'), rest.get(1..).unwrap_or_default());
        }
        let held = self.line.len()
            + self.event.fields.len()
            + self.event.data.as_ref().map_or(0, Vec::len);
        if held > MAX_MESSAGE_BYTES { Err("an event is larger than 64 MiB") } else { Ok(events) }
    }

    /// What the stream has left unfinished. Some clients take that for an event.
    pub fn finish(&mut self) -> Vec<Event> {
        [self.end_line(), self.end_line()].into_iter().flatten().collect()
    }

    fn end_line(&mut self) -> Option<Event> {
        let whole = std::mem::take(&mut self.line);
        let line = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&whole);
        let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
        match name {
            _ if line.is_empty() => {
                return Some(std::mem::take(&mut self.event)).filter(|it| *it != Event::default());
            }
            // A comment keeps the connection alive, so it can't wait for the end of an event.
            b"" => return Some(Event { fields: b":\n".into(), ..Event::default() }),
            b"event" | b"id" | b"retry" => {
                self.event.is_endpoint |= name == b"event" && value == b"endpoint";
                self.event.fields.extend([line, b"\n"].concat());
            }
            _ => {
                self.event.data.iter_mut().for_each(|data| data.push(b'\n'));
                self.event.data.get_or_insert_default().extend(if name == b"data" {
                    value
                } else {
                    line
                });
            }
        }
        None
    }
}

impl Event {
    pub fn of(message: String) -> Self {
        Self { data: Some(message.into()), ..Self::default() }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.fields);
        for line in self.data.iter().flat_map(|data| data.split(|it| *it == b'\n')) {
            out.extend([b"data: ", line, b"\n"].concat());
        }
        out.push(b'\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_their_lines_end_and_their_bytes_arrive() {
        for end in ["\n", "\r", "\r\n"] {
            let text = "\u{feff}id: 1|data:a|data: b||: hello|stray||data: last".replace('|', end);
            for size in 1..text.len() {
                let (mut stream, mut out) = (EventStream::default(), Vec::new());
                let mut events: Vec<_> =
                    text.as_bytes().chunks(size).flat_map(|it| stream.push(it).unwrap()).collect();
                events.extend(stream.finish());
                events.iter().for_each(|it| it.write(&mut out));
                let expected =
                    "id: 1|data: a|data: b||:||data: stray||data: last||".replace('|', "\n");
                assert_eq!(String::from_utf8(out).unwrap(), expected, "{end:?} {size}");
            }
        }
    }
}
