//! The settings of `ssh -o` that name a host or a command.

use super::state::Shell;
use crate::address;
use crate::collector::Location;
use crate::limits::Result;
use crate::programs::Arguments;

impl Shell<'_> {
    pub(super) fn ssh_settings(&mut self, arguments: &Arguments<'_>) -> Result {
        for setting in arguments.values_of(&["-o"]) {
            let Some((key, value)) = setting.text.trim().split_once(['=', ' ']) else { continue };
            let value = setting.with_text(value.trim_start_matches(['=', ' ']));
            match key.to_ascii_lowercase().as_str() {
                _ if &*value.text == "none" => {}
                "remotecommand" => self.in_subshell(|this| {
                    this.location = Location::remote();
                    this.run_later(&value)
                })?,
                "proxycommand" | "localcommand" | "knownhostscommand" => self.run_later(&value)?,
                "hostname" | "proxyjump" => {
                    address::add(&value, "ssh", &self.location, self.found)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}
