//! Runs work on the pool, while the caller's thread waits without the GIL, watches for Ctrl-C and calls the kernel.
//!
//! So a kernel always runs on the thread of its test, with that thread's device, stream, autocast and floating-point state.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::PyList;
use ulplab_accuracy::{Array, Error, Result, Subject};

use crate::arrays::{Raw, to_python};
use crate::errors::raised;
use crate::pool::with_pool;

/// How often the caller's thread looks for signals.
const PATIENCE: Duration = Duration::from_millis(50);

struct Call {
    operands: Vec<Array<'static>>,
    reply: Sender<Result<Vec<Array<'static>>>>,
}

/// The work's side. As a [`Subject`] it is the caller's kernel.
pub struct Job<'a> {
    /// Set by Ctrl-C.
    pub cancel: &'a AtomicBool,
    calls: Sender<Call>,
}

impl Subject for Job<'_> {
    fn name(&self) -> String {
        "kernel".into()
    }

    fn evaluate(&self, operands: &[Array], shape: &[usize]) -> Result<Array<'static>> {
        self.evaluate_all(operands, shape)?.pop().ok_or_else(|| Error::subject(self.name(), "it returned nothing"))
    }

    fn evaluate_all(&self, operands: &[Array], _: &[usize]) -> Result<Vec<Array<'static>>> {
        let (reply, answer) = mpsc::channel();
        let operands = operands.iter().map(|operand| operand.view().into_owned()).collect();
        self.calls.send(Call { operands, reply }).map_err(|_| Error::Cancelled)?;
        answer.recv().unwrap_or(Err(Error::Cancelled))
    }
}

/// What Python raised meanwhile.
#[derive(Default)]
struct Raised {
    /// Such as `KeyboardInterrupt`. It ends the work.
    interruption: Option<PyErr>,
    /// The kernel's first exception. The work may go on, since a probe that fails only shows nothing.
    by_kernel: Option<PyErr>,
}

fn call(kernel: &Bound<'_, PyAny>, operands: &[Array]) -> PyResult<Vec<Array<'static>>> {
    let operands = operands.iter().map(|operand| to_python(kernel.py(), operand)).collect::<PyResult<Vec<_>>>()?;
    let result = kernel.call1((operands,))?;
    let results: Vec<Raw> = if result.is_instance_of::<PyList>() { result.extract()? } else { vec![result.extract()?] };
    results.iter().map(|raw| Ok(raw.array()?.into_owned())).collect()
}

/// Until the job is dropped. A call that gets no reply is cancelled.
fn serve(py: Python<'_>, kernel: Option<&Bound<'_, PyAny>>, mut calls: Receiver<Call>, cancel: &AtomicBool) -> Raised {
    let mut raised = Raised::default();
    loop {
        let calls = &mut calls;
        match (py.detach(move || calls.recv_timeout(PATIENCE)), kernel) {
            (Err(RecvTimeoutError::Disconnected), _) => return raised,
            _ if raised.interruption.is_some() => {}
            (Ok(Call { operands, reply }), Some(kernel)) => match call(kernel, &operands) {
                Ok(result) => drop(reply.send(Ok(result))),
                Err(error) if error.is_instance_of::<PyException>(py) => {
                    drop(reply.send(Err(Error::subject("kernel", &error))));
                    raised.by_kernel.get_or_insert(error);
                }
                Err(error) => raised.interruption = Some(error),
            },
            _ => raised.interruption = py.check_signals().err(),
        }
        cancel.store(raised.interruption.is_some(), Ordering::Relaxed);
    }
}

/// `kernel` takes a list of raw arrays and gives one, or a list as a quantiser does. If it makes the work fail, its own exception is raised.
pub fn run_with<T: Send>(
    py: Python<'_>,
    kernel: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    let (cancel, (calls, received), mut outcome) = (&AtomicBool::new(false), mpsc::channel(), None);
    let Raised { interruption, by_kernel } = with_pool(py, |pool| {
        pool.in_place_scope(|scope| {
            let outcome = &mut outcome;
            scope.spawn(move |_| {
                *outcome = Some(panic::catch_unwind(AssertUnwindSafe(|| work(&Job { cancel, calls }))))
            });
            serve(py, kernel, received, cancel)
        })
    })?;
    match (interruption, outcome.expect("the scope waits for its job"), by_kernel) {
        (Some(interruption), ..) => Err(interruption),
        (_, Ok(Err(Error::Subject { reason, .. })), Some(exception)) => {
            exception.add_note(py, format!("ulplab called the kernel {reason}"))?;
            Err(exception)
        }
        (_, Ok(result), _) => result.map_err(raised),
        (_, Err(payload), _) => {
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Err(PyRuntimeError::new_err(format!("a bug in ulplab: {}", message.unwrap_or("a panic"))))
        }
    }
}

/// For work that calls no kernel.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce(&Job) -> Result<T> + Send) -> PyResult<T> {
    run_with(py, None, work)
}
