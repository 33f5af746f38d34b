use anyhow::{Result, ensure};
use clap::Args;
use ulplab_accuracy::{Array, Closure, DType, Subject, explain};
use ulplab_kernels::ops;

use crate::grading::Steps;
use crate::options::Common;
use crate::subjects::{Chosen, Outside};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab explain exp 8.875 --dtype bf16 --got 7136
  ulplab explain xlogy -0.69140625 3072 --dtype bf16
  ulplab explain 'sqrt(x + 1) - sqrt(x)' 1e30 --dtype f64 --got 0
  ulplab explain dot '[1e8, 1, -1e8]' '[1, 1, 1]' --dtype f32 --got 0
  ulplab explain exp 0xbbe7328f --dtype f32 --json")]
pub struct Arguments {
    /// The reference: a name or a formula
    #[arg(allow_hyphen_values = true)]
    op: String,
    /// Each a decimal, a hex float (0x1.8p3), a bit pattern (0x3fc0) or a complex number (1-2i). A tensor is a nested list
    #[arg(required = true, value_name = "X")]
    operands: Vec<String>,
    /// The operands' dtype, or one for each, as f16,f64
    #[arg(long, required = true, value_delimiter = ',')]
    dtype: Vec<DType>,
    /// The result to judge [default: that of our kernel, if there is one]
    #[arg(long, value_name = "V")]
    got: Option<String>,
    /// Its dtype [default: the one that the operands promote to]
    #[arg(long, value_name = "DTYPE")]
    result_dtype: Option<DType>,
    /// Whose result to judge, as for audit
    #[arg(long, conflicts_with = "got")]
    subject: Option<String>,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    outside: Outside,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<()> {
        let reference = self.steps.reference(&self.op)?;
        let op = reference.name();
        let got = self.got.as_deref().map(|text| (text, self.result_dtype));
        let explain = |subject: Option<&dyn Subject>| {
            explain(&reference, &self.operands, &self.dtype, got, subject, common.overflow, self.steps.steps)
        };
        // Our kernels do not compute in the dtypes of block formats.
        let is_for_blocks = self.dtype.iter().chain(&self.result_dtype).any(|dtype| dtype.is_for_blocks());
        let needs_cast = op == "cast" && got.is_none();
        let has_kernel = (ops::entry(op).is_ok() || needs_cast) && !is_for_blocks;
        let explanation = match self.subject.as_deref().or(has_kernel.then_some("ulplab")) {
            Some(text) => {
                let chosen = self.outside.choose(text, common, self.result_dtype, 1)?;
                Chosen::check_flags([&chosen], common)?;
                chosen.audited(op, self.result_dtype, common, |subject| explain(Some(subject)))?
            }
            None => match self.result_dtype.filter(|_| needs_cast) {
                Some(to) => {
                    let rounded = |x: &[Array]| Array::rounded(&x[0].values(), to, x[0].shape());
                    explain(Some(&Closure::of_arrays("correct rounding", rounded)))?
                }
                None => explain(None)?,
            },
        };
        if let Some(wanted) = self.result_dtype {
            let found = &explanation.result_dtype;
            ensure!(
                wanted.name() == found,
                "this call gives {found}, not {wanted}; name a result of that dtype with --got"
            );
        }
        if common.json { terminal::print_json(&explanation) } else { terminal::print(format_args!("{explanation}\n")) }
    }
}
