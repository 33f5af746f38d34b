use anyhow::Result;
use clap::Args;
use ulplab_accuracy::{explain, reference};
use ulplab_kernels::DType;

use crate::options::Common;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab explain exp 8.875 --dtype bf16 --got 7136
  ulplab explain xlogy -0.69140625 3072 --dtype bf16
  ulplab explain exp 0xbbe7328f --dtype f32 --json")]
pub struct Arguments {
    /// The reference function
    op: String,
    /// Each a decimal, a hex float (0x1.8p3), a bit pattern (0x3fc0) or a complex number (1-2i)
    #[arg(required = true, value_name = "X")]
    operands: Vec<String>,
    /// The operands' dtype, or one for each, as f16,f64
    #[arg(long, required = true, value_delimiter = ',')]
    dtype: Vec<DType>,
    /// The result to judge [default: that of our kernel]
    #[arg(long, value_name = "V")]
    got: Option<String>,
    /// Its dtype [default: the one that the operands promote to]
    #[arg(long, value_name = "DTYPE", requires = "got")]
    result_dtype: Option<DType>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<()> {
        let op = reference::find(&self.op)?.name();
        let ours = common.ours(op)?;
        let got = self.got.as_deref().map(|text| (text, self.result_dtype));
        let explanation = explain(op, &self.operands, &self.dtype, got, &ours, common.overflow)?;
        if common.json { terminal::print_json(&explanation) } else { terminal::print(format_args!("{explanation}\n")) }
    }
}
