//! Reads from a reference what its inputs should be like: from its name if it has one, and otherwise from its graph.

use super::kind::{Kind, Role};
use crate::error::{Error, Result};
use crate::exact::graph::{Along, Op, Pairing, Pointwise};
use crate::exact::{Formula, Parameters};

/// A positive constant up to this one is taken for an eps.
const LARGEST_EPS: f64 = 1e-2;

#[derive(Clone, Debug)]
pub struct Signature {
    pub kind: Kind,
    /// One for each operand. A gradient comes first.
    pub roles: Vec<Role>,
    /// The axis that the reference reduces or scans.
    pub axis: isize,
    pub eps: Option<f64>,
    pub is_interleaved: bool,
    /// Of a gradient, the function whose result it is shaped like.
    pub forward: Option<Formula>,
}

impl Signature {
    pub fn of(reference: &Formula, parameters: &Parameters) -> Result<Self> {
        let text = reference.to_string();
        let gradient_of = text.split_once("_backward").filter(|_| Formula::is_name(&text)).map(|(name, _)| name);
        let operands = &reference.operands()[usize::from(gradient_of.is_some())..];
        let name = gradient_of.unwrap_or(&text);
        let named = Kind::of_name(name).filter(|(_, roles)| roles.len() >= operands.len());
        let (kind, roles) = match named {
            Some((kind, roles)) => (kind, roles[..operands.len()].to_vec()),
            None => {
                let kind = kind_of_formula(reference);
                (kind, roles_of_names(operands, kind))
            }
        };
        Ok(Self {
            forward: gradient_of.map(|name| Formula::named(name, parameters)).transpose()?,
            ..Self::new(reference, kind, gradient_of.map(|_| Role::Gradient).into_iter().chain(roles).collect())
        })
    }

    /// For the inputs of a function, which need not be its formula's operands.
    pub fn of_inputs(reference: &Formula, names: &[String]) -> Result<Self> {
        if names.is_empty() {
            return Err(Error::NoInputs("no input is drawn".into()));
        }
        let kind = kind_of_formula(reference);
        let is_attention = kind == Kind::Products && (names == ["q", "k", "v"] || names == ["query", "key", "value"]);
        Ok(match is_attention {
            true => Self::new(reference, Kind::Attention, vec![Role::Queries, Role::Keys, Role::Values]),
            false => Self::new(reference, kind, roles_of_names(names, kind)),
        })
    }

    fn new(reference: &Formula, kind: Kind, roles: Vec<Role>) -> Self {
        let graph = reference.graph();
        let first_axis = ops(reference).find_map(|op| if let Op::Along(_, axes) = op { axes.last() } else { None });
        let constants = (0..graph.nodes().len()).filter_map(|node| graph.as_decimal(node)?.parse::<f64>().ok());
        let has_rows = !matches!(kind, Kind::Matmul | Kind::Products | Kind::Attention | Kind::Rope);
        Self {
            kind,
            roles,
            axis: first_axis.filter(|_| has_rows).map_or(-1, |&axis| axis as isize),
            eps: constants.filter(|&constant| constant > 0.0 && constant <= LARGEST_EPS).reduce(f64::max),
            is_interleaved: ops(reference).any(|op| *op == Op::QuarterTurn(Pairing::Neighbours)),
            forward: None,
        }
    }

    /// The index of the first operand that is no gradient.
    pub fn leading(&self) -> usize {
        usize::from(self.roles[0] == Role::Gradient)
    }
}

fn ops(reference: &Formula) -> impl Iterator<Item = &Op> {
    reference.graph().nodes().iter().map(|node| &node.op)
}

fn kind_of_formula(reference: &Formula) -> Kind {
    let has = |is_wanted: fn(&Op) -> bool| ops(reference).any(is_wanted);
    let has_maximum = has(|op| matches!(op, Op::Along(Along::Max, _)));
    let has_power = has(|op| matches!(op, Op::Pointwise(Pointwise::Function(function)) if function.name == "exp"));
    if has(|op| matches!(op, Op::Product | Op::SwapAxes(..))) {
        Kind::Products
    } else if has(|op| matches!(op, Op::QuarterTurn(_))) {
        Kind::Rope
    } else if !has(|op| matches!(op, Op::Along(..))) {
        Kind::Elementwise
    } else if has_maximum && has_power {
        Kind::Logits
    } else {
        Kind::Reduction
    }
}

/// Operands that are named as weights, biases and the like are drawn as such, unless they come first.
fn roles_of_names(names: &[String], kind: Kind) -> Vec<Role> {
    let has_weight = names.iter().any(|name| name == "w");
    let role = |name: &String| match name.as_str() {
        "w" | "weight" if kind == Kind::Products => Role::Partner,
        "w" | "weight" | "gamma" => Role::Weight,
        "bias" | "beta" => Role::Bias,
        "b" if has_weight => Role::Bias,
        "target" => Role::Target,
        "cos" => Role::Cosines,
        "sin" => Role::Sines,
        _ => Role::Partner,
    };
    let mut roles: Vec<Role> = names.iter().map(role).collect();
    if let Some(leading) = roles.first_mut() {
        *leading = Role::Rows;
    }
    roles
}
