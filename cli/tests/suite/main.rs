//! The command line as a user meets it.

mod commands;
#[cfg(target_os = "linux")]
mod cuda;
#[cfg(target_os = "linux")]
mod external;
mod shell;
