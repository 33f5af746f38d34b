//! Puts what the lab suggests after an error in terms of flags.

use ulplab_accuracy::{Error, Remedy, Setting};

/// The error with all its causes, and what to do about it.
pub fn explained(error: &anyhow::Error) -> String {
    let (text, remedy) = (format!("{error:#}"), error.downcast_ref().and_then(Error::remedy));
    match remedy.map(in_flags) {
        // After a traceback or a subject's last words, it would be taken for part of those.
        Some(advice) if text.contains('\n') => format!("{text}\n{}{}.", advice[..1].to_uppercase(), &advice[1..]),
        Some(advice) => format!("{text}; {advice}"),
        None => text,
    }
}

fn in_flags(remedy: Remedy) -> String {
    match remedy {
        Remedy::NameDType(example) => format!("name the dtype, as in --dtype {example}"),
        Remedy::NameDTypeOfBits => "if these are the bits of floats, name their dtype, as in --dtype bf16".into(),
        Remedy::NameEachDType(integers, float) => {
            format!("name a dtype for each operand, as in --dtype {integers},{float} or --dtype {float},{float}")
        }
        Remedy::NameSavedDType(dtype) => {
            format!("if it is not widened from {dtype}, name its own dtype with --dtype or --result-dtype")
        }
        Remedy::NameResultDType(Some(dtype)) => {
            format!("if the kernel should return {dtype}, say so with --result-dtype {dtype}")
        }
        Remedy::NameResultDType(None) => "name the result's dtype too, with --result-dtype".into(),
        Remedy::Convert(dtype) => {
            format!("to convert its values, run: ulplab eval tile FILE --reps 1 --cast {dtype} --output NEW.npy")
        }
        Remedy::NameSubject => "name one with --subject, or score its results with --input and --result".into(),
        Remedy::GiveResult => "save the result, and give it with --result".into(),
        Remedy::NameLimit => "give it one with --max-ulp or --require".into(),
        Remedy::LeaveOut(Setting::Plan | Setting::Ranges) => {
            "choose matrices with --family and --size, and other tensors with --shape".into()
        }
        Remedy::LeaveOut(Setting::Shapes) => "leave out --shape".into(),
        Remedy::LeaveOut(Setting::Unscreened) => "leave out --oracle".into(),
        Remedy::LeaveOut(Setting::Families) => "--family and --size are for matrix_exp".into(),
        Remedy::LeaveOut(Setting::Pieces) => "leave out --shard, --resume and --checkpoints".into(),
        Remedy::LeaveOut(Setting::Flush) => "leave out --flush".into(),
        Remedy::LeaveOut(Setting::ResultDType) => "leave out --result-dtype".into(),
        Remedy::Resume => "add --resume to continue".into(),
        Remedy::StartAfresh => "start afresh, without --resume".into(),
        Remedy::UseMpfrAlone => "use the MPFR oracle alone (--oracle mpfr)".into(),
        Remedy::RaiseTimeout => "if it is only slow, raise --timeout".into(),
        Remedy::PickInterpreter => "--python picks another interpreter".into(),
    }
}
