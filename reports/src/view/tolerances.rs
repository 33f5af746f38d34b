//! What is said beside a tolerance.

use super::summary::subject_label;
use crate::model::Derived;
use crate::notation::{grouped, printable};

impl Derived {
    /// The subject, and what tells it from others on the same op and dtype.
    pub(crate) fn variant(&self) -> String {
        let promoted =
            (self.result_dtype != self.dtype && self.op == "cast").then(|| format!("to {}", self.result_dtype));
        let ranges = (!self.ranges.is_empty()).then(|| format!("within {}", self.ranges.join(", ")));
        let words = [Some(subject_label(&self.subject, &self.settings)), promoted, ranges];
        printable(&words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    /// Its basis, and any reason not to trust it.
    pub(crate) fn remark(&self) -> String {
        let uncovered =
            (self.uncovered > 0).then(|| format!("{} result(s) fail any tolerance", grouped(self.uncovered)));
        let useless = (self.exact.tolerance.rtol >= 1.0).then(|| "too loose to test anything".into());
        let kinds: Vec<String> = self.findings.iter().map(|finding| printable(&finding.kind)).collect();
        let found = (!kinds.is_empty()).then(|| format!("fitted to a kernel with {}", kinds.join(" and ")));
        let remarks = [Some(self.basis.into()), self.normwise.then(|| "normwise".into()), useless, uncovered, found];
        remarks.into_iter().flatten().collect::<Vec<String>>().join(", ")
    }
}
