use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use ulplab_accuracy::reference::References;
use ulplab_reports::Results;

use super::deliver;
use crate::options::Common;
use crate::outcome::Outcome;
use crate::paths::RESULTS;

#[derive(Args)]
#[command(after_help = "Example:
  ulplab audit exp --dtype f32 --inputs all --shard 1/2 --output part-1.json
  ulplab audit exp --dtype f32 --inputs all --shard 2/2 --output part-2.json
  ulplab merge part-*.json --output whole.json")]
pub struct Arguments {
    /// The results file of each shard of one audit
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also save the results file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let output = self.output.as_deref().map(|path| RESULTS.create(path, &self.files)).transpose()?;
        let (mut records, mut environment) = (Vec::new(), None);
        for path in &self.files {
            let results = Results::read(path)?;
            ensure!(!results.results.is_empty(), "{} holds no audit", path.display());
            records.extend(results.results.into_iter().map(|record| (path.display().to_string(), record)));
            environment.get_or_insert(results.environment);
        }
        let results = Results {
            results: vec![ulplab_accuracy::merge(&records, &References::default())?],
            ..Results::new(environment.unwrap_or_default())
        };
        deliver(&results, output, common)
    }
}
