//! The process that the command runs in.

use std::ffi::OsString;
use std::io;

use ulplab_accuracy::external::Options;

/// It decides how workers are started.
#[derive(Clone, Debug, Default)]
pub enum Host {
    /// The `ulplab` program.
    #[default]
    Program,
    /// This Python interpreter, which has the package installed.
    Python(OsString),
}

impl Host {
    /// The defaults for outside subjects.
    pub(crate) fn options(&self) -> io::Result<Options> {
        let mut options = Options::default();
        match self {
            Self::Program => options.worker = std::env::current_exe()?,
            Self::Python(interpreter) => {
                (options.python, options.worker) = (interpreter.clone(), interpreter.into());
                // -P keeps a folder named ulplab in the current one from hiding the package.
                options.worker_arguments = ["-P", "-m", "ulplab"].map(OsString::from).into();
            }
        }
        Ok(options)
    }
}
