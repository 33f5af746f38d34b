use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use ulplab_accuracy::{MatrixAudit, reference};
use ulplab_kernels::{DType, Isa, ops};
use ulplab_reports::text;

use crate::options::{Backend, Common};
use crate::terminal;

#[derive(Serialize)]
struct Listing {
    ops: Vec<Op>,
    references: Vec<&'static str>,
    matrix_families: Vec<&'static str>,
    dtypes: Vec<&'static str>,
    backends: Vec<Component>,
    isas: Vec<Component>,
}

#[derive(Serialize)]
struct Op {
    name: &'static str,
    operands: Vec<&'static str>,
    formula: &'static str,
    dtypes: Vec<&'static str>,
}

#[derive(Serialize)]
struct Component {
    name: String,
    available: bool,
    reason: Option<&'static str>,
}

impl Op {
    fn new(op: ops::Entry) -> Self {
        let dtypes = DType::ALL.iter().filter(|&&dtype| op.supports(dtype)).map(|dtype| dtype.name());
        Self { name: op.name(), operands: op.operand_names(), formula: op.formula(), dtypes: dtypes.collect() }
    }

    fn row(&self) -> Vec<String> {
        let lacking = DType::ALL.iter().map(|dtype| dtype.name()).filter(|name| !self.dtypes.contains(name));
        let dtypes = match lacking.collect::<Vec<_>>() {
            lacking if lacking.is_empty() => "every dtype".into(),
            lacking if lacking.len() < self.dtypes.len() => format!("all but {}", lacking.join(" ")),
            _ => self.dtypes.join(" "),
        };
        vec![format!("  {}({})", self.name, self.operands.join(", ")), self.formula.into(), dtypes]
    }
}

impl Component {
    fn new(name: String, reason: Option<&'static str>) -> Self {
        Self { name, available: reason.is_none(), reason }
    }

    fn table(components: &[Self]) -> String {
        let state =
            |component: &Self| component.reason.map_or("available".into(), |why| format!("not available: {why}"));
        text::table(&components.iter().map(|each| vec![format!("  {}", each.name), state(each)]).collect::<Vec<_>>())
    }
}

pub fn run(common: &Common) -> Result<()> {
    let backends = Backend::value_variants().iter().map(|backend| Component::new(backend.name(), backend.obstacle()));
    let listing = Listing {
        ops: ops::entries().map(Op::new).collect(),
        references: reference::ALL
            .iter()
            .map(|reference| reference.name())
            .chain(ops::entries().filter(|op| op.takes_matrices()).map(ops::Entry::name))
            .collect(),
        matrix_families: MatrixAudit::family_names().collect(),
        dtypes: DType::ALL.iter().map(|dtype| dtype.name()).collect(),
        backends: backends.collect(),
        isas: Isa::ALL.iter().map(|isa| Component::new(isa.to_string(), isa.obstacle())).collect(),
    };
    if common.json {
        return terminal::print_json(&listing);
    }
    terminal::print(format_args!(
        "Ops\n{}\nReference functions\n  {}\n\nMatrix families\n  {}\n\nDtypes\n  {}\n\nBack ends\n{}\nInstruction sets\n{}",
        text::table(&listing.ops.iter().map(Op::row).collect::<Vec<_>>()),
        listing.references.join(" "),
        listing.matrix_families.join(" "),
        listing.dtypes.join(" "),
        Component::table(&listing.backends),
        Component::table(&listing.isas),
    ))
}
