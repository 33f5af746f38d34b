//! Keeps a command's outputs off its inputs.

use std::path::Path;

use anyhow::{Result, ensure};

/// Refuses `output`, which `flag` named, if it is one of the others.
pub fn must_differ<P: AsRef<Path>>(flag: &str, output: &Path, others: impl IntoIterator<Item = P>) -> Result<()> {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    for other in others {
        let other = other.as_ref();
        ensure!(place(output) != place(other), "{flag} would replace {}; name another file", other.display());
    }
    Ok(())
}
