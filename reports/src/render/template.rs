//! Fills in the files of `templates/`. A name that ends in `.html` or `.xml` turns escaping on.

use minijinja::{Environment, Value};

use crate::error::{Error, Result};
use crate::notation::{command_pieces, pieces};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

const SOURCES: [(&str, &str); 14] = sources!(
    "page.html",
    "report.css",
    "report.html",
    "differences.html",
    "audit.html",
    "speed.html",
    "filters.js",
    "points.js",
    "command.html",
    "history.html",
    "figure.html",
    "junit.xml",
    "tolerances.py.txt",
    "tolerances.rs.txt"
);

pub fn render(name: &str, context: Value) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.set_keep_trailing_newline(true);
    templates.add_filter("pieces", pieces);
    templates.add_filter("command_pieces", command_pieces);
    let rendered = SOURCES
        .into_iter()
        .try_for_each(|(name, source)| templates.add_template(name, source))
        .and_then(|()| templates.get_template(name)?.render(context));
    rendered.map_err(|error| Error::Render(error.to_string()))
}
