//! Turns the baseline into JSON without its tests, and works out its digest. A hook reads it at each call.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

const BASELINE: &str = "../charts/kuberein-policies/baseline.yaml";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={BASELINE}");
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
    let mut baseline: serde_json::Value =
        serde_saphyr::from_str_with_options(&std::fs::read_to_string(BASELINE)?, options)?;
    let digest = Sha256::digest(serde_json_canonicalizer::to_string(&baseline)?);
    println!("cargo::rustc-env=BASELINE_DIGEST=sha256:{digest:x}");
    baseline.as_object_mut().ok_or("the baseline is not a policy")?.remove("tests");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("baseline.json"), baseline.to_string())?)
}
