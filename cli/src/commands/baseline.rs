use std::io::Write;
use std::process::ExitCode;

pub fn run() -> anyhow::Result<ExitCode> {
    std::io::stdout().write_all(crate::files::BASELINE.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
