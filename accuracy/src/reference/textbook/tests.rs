use rug::Float;

use crate::exact::{Formula, Parameters, PointFormula};
use crate::number::{Class, DType, Format, Target};
use crate::reference::all;

#[test]
fn every_function_has_a_formula_with_the_same_values() {
    let sizes = [0.0, 1e-30, 0.1, 0.5, 1.0, 2.0, 3.5, 40.0, 1e30, f64::INFINITY];
    let edges: Vec<f64> = sizes.iter().flat_map(|&size| [size, -size]).chain([f64::NAN]).collect();
    let format = Format::of(DType::F64);
    for function in all().iter().filter_map(|reference| reference.function()) {
        let formula = Formula::named(&function.name, &Parameters::default()).unwrap();
        assert_eq!(formula.operands(), function.operand_names());
        let (point, arity) = (PointFormula::new(&formula).unwrap(), function.operands.len() as u32);
        for case in (0..edges.len().pow(arity)).step_by(if arity == 3 { 5 } else { 1 }) {
            let operand = |place: u32| Float::with_val(53, edges[case / edges.len().pow(place) % edges.len()]);
            let operands: Vec<Float> = (0..arity).map(operand).collect();
            let exacts = [(function.real)(&operands, 128), point.decide(&operands, format)];
            let [own, found] = [0, 1].map(|which| Target::of_exact(&exacts[which], format));
            let has_any_zero = function.has_any_zero && own.class == Class::Zero;
            let is_same = own.rounded == found.rounded || has_any_zero && found.class == Class::Zero;
            assert!(is_same && exacts[1].is_known, "{formula} at {operands:?}: {exacts:?}");
        }
    }
}
