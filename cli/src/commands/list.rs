use anyhow::Result;
use serde::Serialize;
use ulplab_accuracy::quantization::BlockFormat;
use ulplab_accuracy::{plan, reference};
use ulplab_kernels::{DType, Device, Isa, cuda, ops};
use ulplab_reports::text;

use crate::options::Common;
use crate::terminal;

#[derive(Serialize)]
struct Listing {
    ops: Vec<Op>,
    references: Vec<&'static str>,
    block_formats: Vec<&'static str>,
    matrix_families: Vec<&'static str>,
    dtypes: Vec<&'static str>,
    backends: Vec<Component>,
    isas: Vec<Component>,
    libraries: Vec<Component>,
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
    reason: Option<String>,
    /// What it is, if it is available.
    detail: Option<String>,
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
    fn new(name: impl ToString, state: Result<Option<String>, impl ToString>) -> Self {
        let reason = state.as_ref().err().map(ToString::to_string);
        Self { name: name.to_string(), available: reason.is_none(), reason, detail: state.ok().flatten() }
    }

    fn backend(device: Device) -> Self {
        let on_host = (device == Device::CudaHost).then_some("the CUDA source, run on the processor");
        Self::new(device, device.gpu_name().map(|gpu| gpu.or(on_host).map(String::from)))
    }

    fn table(components: &[Self]) -> String {
        let state = |component: &Self| match (&component.reason, &component.detail) {
            (Some(why), _) => format!("not available: {why}"),
            (_, Some(detail)) => format!("available: {detail}"),
            _ => "available".into(),
        };
        text::table(&components.iter().map(|each| vec![format!("  {}", each.name), state(each)]).collect::<Vec<_>>())
    }
}

pub fn run(common: &Common) -> Result<()> {
    let more_gpus = (1..).map(|number| Component::backend(Device::Cuda(number))).take_while(|gpu| gpu.available);
    let backends =
        [Device::Cpu, Device::Cuda(0), Device::CudaHost].map(Component::backend).into_iter().chain(more_gpus);
    let listing = Listing {
        ops: ops::entries().map(Op::new).collect(),
        references: reference::names(),
        block_formats: BlockFormat::ALL.iter().map(|format| format.name).collect(),
        matrix_families: plan::family_names().collect(),
        dtypes: DType::ALL.iter().map(|dtype| dtype.name()).collect(),
        backends: backends.collect(),
        isas: Isa::ALL
            .iter()
            .map(|isa| Component::new(isa, isa.is_available().then_some(None).ok_or("this processor lacks it")))
            .collect(),
        libraries: vec![Component::new(
            "nvrtc",
            cuda::nvrtc_version().map(|version| Some(format!("version {version}"))),
        )],
    };
    if common.json {
        return terminal::print_json(&listing);
    }
    terminal::print(format_args!(
        "Ops\n{}\nReference functions\n  {}\n\nBlock formats\n  {}\n\nMatrix families\n  {}\n\nDtypes\n  {}\n\nBack ends\n{}\nLibraries\n{}\nInstruction sets\n{}",
        text::table(&listing.ops.iter().map(Op::row).collect::<Vec<_>>()),
        listing.references.chunks(12).map(|names| names.join(" ")).collect::<Vec<_>>().join("\n  "),
        listing.block_formats.join(" "),
        listing.matrix_families.join(" "),
        listing.dtypes.join(" "),
        Component::table(&listing.backends),
        Component::table(&listing.libraries),
        Component::table(&listing.isas),
    ))
}
