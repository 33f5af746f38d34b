//! What both platforms need to load a library or a user's file.

use std::path::Path;

/// With the loader's own words, which are in the error's source.
pub fn loading_error(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
}

/// Where a file's own headers are looked for.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
