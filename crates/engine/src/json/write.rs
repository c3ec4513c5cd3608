//! Writing the JSON that every request needs: its answer and its line in the record.

use serde::Serialize;

/// Appends the same text as serde_json would, but finds what to escape many bytes at a time.
pub fn write(out: &mut Vec<u8>, value: &impl Serialize) -> std::io::Result<()> {
    sonic_rs::to_writer(out, value).map_err(std::io::Error::other)
}

#[cfg(test)]
mod tests {
    /// A log store may write a line of the record again, and its hash must survive that.
    #[test]
    fn every_character_is_written_as_serde_json_writes_it() {
        for character in (0..0x100).chain([0x2028, 0xffff, 0x1f600]).filter_map(char::from_u32) {
            for before in [0, 15, 31, 32, 70] {
                let text = format!("{}{character}a", "a".repeat(before));
                let value = serde_json::json!({&text: [&text, u64::MAX, -1, 0.1, 1e21, 2.0, null]});
                let mut written = Vec::new();
                super::write(&mut written, &value).unwrap();
                assert_eq!(String::from_utf8(written).unwrap(), value.to_string());
            }
        }
    }
}
