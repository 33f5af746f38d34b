//! Finds a reference by the name that a user or a record gives.

use std::sync::{Arc, LazyLock};

use super::{Definition, MatrixFunction, Reference, functions};
use crate::error::{Error, Result};

static BUILT_IN: LazyLock<Vec<Reference>> = LazyLock::new(|| {
    let of_matrices = [MatrixFunction::Exp, MatrixFunction::ExpBackward].map(Definition::Matrix).map(Reference);
    functions::all().map(Reference::from).chain(of_matrices).collect()
});

/// Every built-in reference.
pub fn all() -> &'static [Reference] {
    &BUILT_IN
}

/// The built-in reference of this name, in any case.
pub fn find(name: &str) -> Result<Reference> {
    References::default().find(name)
}

/// The references that saved records may name: the built-in ones, and any of your own.
///
/// A record holds only its reference's name. To merge shards, to name the inputs that got worse and to plant faults for
/// a tolerance, the lab needs the function itself.
#[derive(Clone, Debug, Default)]
pub struct References {
    custom: Vec<Reference>,
}

impl References {
    /// With one more. Its name must be no other's.
    pub fn with(mut self, reference: impl Into<Reference>) -> Result<Self> {
        let reference = reference.into();
        match self.find(reference.name()) {
            Ok(known) if is_same(&known, &reference) => {}
            Ok(_) => return Err(Error::NameTaken(reference.name().into())),
            Err(_) => self.custom.push(reference),
        }
        Ok(self)
    }

    /// The one of this name, in any case.
    pub fn find(&self, name: &str) -> Result<Reference> {
        let known = all().iter().chain(&self.custom);
        let found = known.clone().find(|reference| reference.name().eq_ignore_ascii_case(name));
        found.cloned().ok_or_else(|| Error::unknown("op", name, known.map(Reference::name)))
    }
}

fn is_same(a: &Reference, b: &Reference) -> bool {
    match (&a.0, &b.0) {
        (Definition::Elementwise(a), Definition::Elementwise(b)) => Arc::ptr_eq(a, b),
        (Definition::Matrix(a), Definition::Matrix(b)) => a == b,
        _ => false,
    }
}
