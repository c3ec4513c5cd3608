//! Finding the cluster, with kubectl's flags.

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

#[derive(clap::Args)]
pub struct KubeconfigArgs {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the pod's account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The user to act as
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// A group to act in; repeat it for more
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
}

#[derive(clap::Args)]
pub struct InstallArgs {
    /// Where Kuberein is installed
    #[arg(long, value_name = "NAME", default_value = "kuberein-system")]
    pub operator_namespace: String,
    #[command(flatten)]
    pub kubeconfig: KubeconfigArgs,
}

impl KubeconfigArgs {
    pub async fn client(&self) -> anyhow::Result<Client> {
        let options =
            KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer()
                .await
                .context("can't find a cluster; set KUBECONFIG, or run in a pod")?,
        };
        if self.user.is_some() {
            config.auth_info.impersonate.clone_from(&self.user);
            config.auth_info.impersonate_groups = Some(self.groups.clone());
        }
        Ok(Client::try_from(config)?)
    }
}
