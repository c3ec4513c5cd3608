//! The serving certificate, reloaded when its files change.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use axum_server::tls_rustls::RustlsConfig;

/// Read and compared, not watched: a mounted Secret changes by a swap of symlinks.
const POLL: Duration = Duration::from_secs(1);

pub struct Certificate {
    files: [PathBuf; 2],
    seen: [Vec<u8>; 2],
    config: RustlsConfig,
}

impl Certificate {
    pub async fn load(certificate: PathBuf, key: PathBuf) -> anyhow::Result<Self> {
        let files = [certificate, key];
        let seen = read(&files).await?;
        let [certificate, key] = seen.clone();
        let config = RustlsConfig::from_pem(certificate, key)
            .await
            .context("--tls-cert and --tls-key are not a PEM certificate and its key")?;
        Ok(Self { files, seen, config })
    }

    pub(crate) fn config(&self) -> RustlsConfig {
        self.config.clone()
    }

    /// Never returns. A pair that is half written or does not match leaves the old one serving.
    pub(crate) async fn keep_current(mut self) {
        loop {
            tokio::time::sleep(POLL).await;
            let Ok(current) = read(&self.files).await else { continue };
            if current != self.seen {
                self.seen.clone_from(&current);
                let [certificate, key] = current;
                match self.config.reload_from_pem(certificate, key).await {
                    Ok(()) => tracing::info!("loaded a new certificate"),
                    Err(error) => tracing::warn!(%error, "keeping the old certificate"),
                }
            }
        }
    }
}

async fn read([certificate, key]: &[PathBuf; 2]) -> anyhow::Result<[Vec<u8>; 2]> {
    let read = async |path: &PathBuf| {
        tokio::fs::read(path).await.with_context(|| format!("can't read {}", path.display()))
    };
    Ok([read(certificate).await?, read(key).await?])
}
