//! Turns the baseline into JSON, which a hook can read in a tenth of the time.

use std::path::PathBuf;

const BASELINE: &str = "../charts/kuberein-policies/baseline.yaml";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={BASELINE}");
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
    let baseline: serde_json::Value =
        serde_saphyr::from_str_with_options(&std::fs::read_to_string(BASELINE)?, options)?;
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("baseline.json"), baseline.to_string())?)
}
