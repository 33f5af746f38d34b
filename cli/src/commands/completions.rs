use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab completions bash >~/.local/share/bash-completion/completions/ulplab
  ulplab completions zsh >~/.zfunc/_ulplab
  ulplab completions fish >~/.config/fish/completions/ulplab.fish")]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

impl Arguments {
    pub fn run(&self, mut grammar: Command) -> Result<()> {
        // Written to stdout directly, it would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar, "ulplab", &mut script);
        terminal::print(String::from_utf8(script)?)
    }
}
