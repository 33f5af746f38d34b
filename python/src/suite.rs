//! What the pytest plugin makes of the records of a whole run. They travel between its processes as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::exceptions::{PyFileExistsError, PyValueError};
use pyo3::prelude::*;
use ulplab_accuracy::testing::{self, Figures};
use ulplab_reports::{Record, ReportFolder, Results, text};

use crate::errors::raised;
use crate::job::run;

fn parse(texts: &[String]) -> PyResult<Vec<Record>> {
    let record = |text: &String| serde_json::from_str(text).map_err(|error| PyValueError::new_err(error.to_string()));
    texts.iter().map(record).collect()
}

fn figures(texts: &[String]) -> PyResult<Vec<Figures>> {
    Ok(parse(texts)?.iter().map(Figures::from).collect())
}

#[pyfunction]
pub fn table(records: Vec<String>) -> PyResult<String> {
    Ok(text::tests(&parse(&records)?))
}

/// Creates the folder. It is an error if a report cannot be written there, or would replace something else.
#[pyfunction]
pub fn check_report_folder(folder: PathBuf) -> PyResult<()> {
    match ReportFolder::foreign_file(&folder).map_err(raised)? {
        Some(path) => Err(PyFileExistsError::new_err(format!("{} is no part of a report", path.display()))),
        None => ReportFolder::create(&folder).map(drop).map_err(raised),
    }
}

#[pyfunction]
pub fn write_report(py: Python<'_>, folder: PathBuf, records: Vec<String>) -> PyResult<()> {
    let results = parse(&records)?;
    run(py, |_| {
        Ok(ReportFolder::create(&folder)?
            .write(&Results { results, ..Results::new(ulplab_cli::environment()) }, None)?)
    })
}

#[pyfunction]
pub fn update_baseline(path: PathBuf, tests: BTreeMap<String, Vec<String>>) -> PyResult<()> {
    let tests = tests.into_iter().map(|(name, records)| Ok((name, figures(&records)?))).collect::<PyResult<_>>()?;
    testing::Baseline { tests }.update(&path).map_err(raised)
}

#[pyclass(frozen, module = "ulplab._native")]
pub struct Baseline(testing::Baseline);

#[pymethods]
impl Baseline {
    #[new]
    fn read(path: PathBuf) -> PyResult<Self> {
        testing::Baseline::read(&path).map(Self).map_err(raised)
    }

    fn __contains__(&self, test: &str) -> bool {
        self.0.tests.contains_key(test)
    }

    fn losses(&self, py: Python<'_>, test: &str, records: Vec<String>) -> PyResult<Vec<String>> {
        let records = parse(&records)?;
        run(py, |_| Ok(self.0.losses(test, &records)))
    }
}
