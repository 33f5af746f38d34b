//! A quantiser's record, and the cost of quantisation, in words.

use crate::model::{Grade, Noise, Quantization, Record, SignalToNoise};
use crate::notation::{grouped, printable};

/// What the grade of a quantiser rests on.
pub fn reason(record: &Record, found: &Quantization, grade: Grade) -> String {
    let (scales, elements) = (grouped(found.blocks), grouped(record.count));
    let rules = match &found.fitting_rules[..] {
        _ if found.scale_rule == "any" => " The scales are held to no rule.".into(),
        [] => String::new(),
        [only] => format!(" The scales follow the rule {only}."),
        several => {
            format!(" The scales follow the rules {}, which these inputs do not tell apart.", several.join(" and "))
        }
    };
    match grade {
        Grade::CorrectlyRounded => {
            let save = if record.findings.is_empty() { "" } else { ", or are a sound choice for a special block" };
            format!("All {scales} scales and {elements} elements are the exact rule's{save}.{rules}")
        }
        Grade::Rounding => {
            format!("None of {scales} scales and {elements} elements errs by more than a rounding.{rules}")
        }
        Grade::Inconclusive => {
            "Nothing could be judged: under these scales, the elements hold nothing of the input.".into()
        }
        Grade::BeyondRounding => {
            let (wrong_scales, wrong_elements) = (grouped(found.wrong_scales), grouped(found.wrong_elements));
            let padding = match found.wrong_padding {
                0 => String::new(),
                count => format!(", and so are {} places of padding", grouped(count)),
            };
            format!(
                "{wrong_scales} of {scales} scales and {wrong_elements} of {elements} elements are wrong{padding}.{rules}"
            )
        }
    }
}

/// Rows for the table of figures, each after its label.
pub fn statistics(record: &Record) -> impl Iterator<Item = (&'static str, Option<String>)> {
    let blocks = record.quantization.as_ref().map(|Quantization { block, scale_layout, tensor_scale, .. }| {
        let scales =
            scale_layout.as_ref().map_or("inferred from the values".into(), |layout| format!("stored {layout}"));
        let tensor_scale = tensor_scale.as_ref().map_or(String::new(), |scale| format!(", tensor_scale={scale}"));
        printable(&format!("block={block}{tensor_scale}, with scales {scales}"))
    });
    let ratios = record.signal_to_noise.iter().map(|ratio| ("signal to noise", Some(ratio_in_words(ratio))));
    [("read as", blocks)].into_iter().chain(ratios)
}

/// The figure, and whose error it is.
pub fn ratio_in_words(SignalToNoise { noise, operand, format, db }: &SignalToNoise) -> String {
    let figure = db.map_or("no noise".into(), |db| format!("{db:.1} dB"));
    let to = format.as_ref().map_or(String::new(), |format| format!(" to {format}"));
    let source = match (noise, operand) {
        (Noise::Quantization, Some(operand)) => format!("in {operand}, from its quantisation{to}"),
        (Noise::Quantization, None) => "in the result, from the quantisation of the operands".into(),
        (Noise::Kernel, _) => "in the result, from the kernel's own arithmetic".into(),
    };
    printable(&format!("{figure} {source}"))
}
