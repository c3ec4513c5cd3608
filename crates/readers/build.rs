//! Turns the table of programs into JSON, which is far quicker to read. A hook reads it at each call.

use std::path::PathBuf;

const TABLE: &str = "src/programs/programs.yaml";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={TABLE}");
    let options = serde_saphyr::options! { strict_booleans: true };
    let table: serde_json::Value =
        serde_saphyr::from_str_with_options(&std::fs::read_to_string(TABLE)?, options)?;
    Ok(std::fs::write(
        PathBuf::from(std::env::var("OUT_DIR")?).join("programs.json"),
        table.to_string(),
    )?)
}
