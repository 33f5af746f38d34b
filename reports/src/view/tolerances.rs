//! What is said beside a tolerance.

use super::summary::subject_label;
use crate::model::{Derived, Grade};
use crate::notation::{printable, results_that};

impl Derived {
    /// The subject, and what tells it from others on the same op and dtype.
    pub(crate) fn variant(&self) -> String {
        let promoted =
            (self.result_dtype != self.dtype && self.op == "cast").then(|| format!("to {}", self.result_dtype));
        let ranges = (!self.ranges.is_empty()).then(|| format!("within {}", self.ranges.join(", ")));
        let words = [
            Some(subject_label(&self.subject, &self.settings)),
            promoted,
            ranges,
            Some(self.terms.clone()).filter(|terms| !terms.is_empty()),
        ];
        printable(&words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    /// Its basis, and any reason not to trust it.
    pub(crate) fn remark(&self) -> String {
        let uncovered = (self.uncovered > 0).then(|| results_that(self.uncovered, "fail any tolerance"));
        let useless = (self.exact.tolerance.rtol >= 1.0).then(|| "too loose to test anything".into());
        let kinds: Vec<String> =
            self.findings.iter().filter(|finding| !finding.footnote).map(|finding| printable(&finding.kind)).collect();
        let found = (!kinds.is_empty()).then(|| format!("fitted to a kernel with {}", kinds.join(" and ")));
        let is_unmet = self.basis == "allowance" && self.grade == Some(Grade::BeyondRounding);
        let beyond = is_unmet.then(|| "this kernel is beyond rounding, and may fail it".into());
        let remarks = [
            Some(self.basis.into()),
            (!self.shapes.is_empty()).then(|| format!("for operands of {:?}", self.shapes)),
            self.normwise.then(|| "normwise".into()),
            useless,
            uncovered,
            found,
            beyond,
        ];
        remarks.into_iter().flatten().collect::<Vec<String>>().join(", ")
    }
}
