//! The tensors that a pickle of `torch.save` describes. `torch/_utils.py` has the functions that it names.

use super::pickle::{Id, Object, Pickle};
use crate::array::PAIRS;
use crate::error::{Refusal, excerpt};
use crate::number::DType;

/// Shared containers can make a small file stand for a vast tree.
const MAX_VISITS: usize = 1 << 20;
const MAX_DEPTH: usize = 16;
const MAX_NAME_BYTES: usize = 1024;

const STORAGES: [(&str, DType); 12] = [
    ("BoolStorage", DType::Bool),
    ("ByteStorage", DType::U8),
    ("CharStorage", DType::I8),
    ("ShortStorage", DType::I16),
    ("IntStorage", DType::I32),
    ("LongStorage", DType::I64),
    ("HalfStorage", DType::F16),
    ("BFloat16Storage", DType::BF16),
    ("FloatStorage", DType::F32),
    ("DoubleStorage", DType::F64),
    ("ComplexFloatStorage", DType::C64),
    ("ComplexDoubleStorage", DType::C128),
];

/// Where a tensor's elements lie in one of the archive's storages. The offset and the strides count elements.
pub struct View<'a> {
    pub storage: &'a str,
    pub dtype: DType,
    /// Whether each element is a byte that holds two of e2m1.
    pub has_pairs: bool,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    /// PyTorch notes a negation or a conjugation, and leaves the stored elements as they were.
    pub is_negated: bool,
    pub is_conjugated: bool,
}

impl<'a> Pickle<'a> {
    /// Each tensor under the keys and places that lead to it, joined by dots.
    pub fn tensors(&self) -> Result<Vec<(String, Id)>, Refusal> {
        let (mut found, mut pending, mut visits) = (Vec::new(), vec![(String::new(), self.root, 0)], 0);
        while let Some((name, id, depth)) = pending.pop() {
            let key = |id: Id| match self.objects[id] {
                Object::Text(text) => Some(excerpt(text)),
                Object::Integer(number) => Some(number.to_string()),
                _ => None,
            };
            let children: Vec<(Option<String>, Id)> = match &self.objects[id] {
                Object::Sequence(items) => {
                    items.iter().enumerate().map(|(place, &item)| (Some(place.to_string()), item)).collect()
                }
                Object::Dict(items) => items.as_chunks().0.iter().map(|&[name, value]| (key(name), value)).collect(),
                _ => {
                    found.extend(
                        self.call(id).filter(|(function, _)| function.starts_with("_rebuild")).map(|_| (name, id)),
                    );
                    continue;
                }
            };
            visits += children.len();
            if visits > MAX_VISITS || depth == MAX_DEPTH || name.len() > MAX_NAME_BYTES {
                return Err(format!(
                    "it is past the limit of {MAX_VISITS} items, {MAX_DEPTH} levels or {MAX_NAME_BYTES} bytes in a name"
                )
                .into());
            }
            let leads_on = |&(_, child): &(_, Id)| {
                matches!(self.objects[child], Object::Sequence(_) | Object::Dict(_) | Object::Call { .. })
            };
            let path = |key: String| if depth == 0 { key } else { format!("{name}.{key}") };
            pending.extend(
                children
                    .into_iter()
                    .rev()
                    .filter(leads_on)
                    .filter_map(|(key, child)| Some((path(key?), child, depth + 1))),
            );
        }
        Ok(found)
    }

    /// How many items the file has, if it holds a tuple or a list.
    pub fn length(&self) -> Option<usize> {
        self.sequence(self.root).map(<[Id]>::len)
    }

    pub fn view(&self, id: Id) -> Result<View<'a>, Refusal> {
        let mut call = self.call(id);
        // A parameter or a subclass wraps a plain tensor.
        for _ in 0..MAX_DEPTH {
            call = match call {
                Some(("_rebuild_parameter" | "_rebuild_parameter_with_state", &[data, ..])) => self.call(data),
                Some(("_rebuild_from_type_v2", &[function, _, arguments, ..])) => {
                    self.of_torch(function).zip(self.sequence(arguments))
                }
                _ => break,
            };
        }
        let mut has_pairs = false;
        let (dtype, metadata, arguments) = match call {
            Some(("_rebuild_tensor_v2", arguments)) => (None, arguments.get(6), arguments),
            Some(("_rebuild_tensor_v3", arguments)) => {
                let name = arguments.get(6).and_then(|&id| self.of_torch(id)).unwrap_or_default();
                has_pairs = name == PAIRS;
                let dtype = if has_pairs { Ok(DType::U8) } else { name.parse() };
                let dtype = dtype.map_err(|_| format!("its dtype {} is not supported", excerpt(name)))?;
                (Some(dtype), arguments.get(7), arguments)
            }
            _ => return Err("the tensor is not an ordinary dense one with data; convert it before you save it".into()),
        };
        let view = self.dense(arguments, dtype, metadata.copied()).ok_or("the tensor's description is damaged")?;
        Ok(View { has_pairs, ..view })
    }

    fn dense(&self, arguments: &[Id], dtype: Option<DType>, metadata: Option<Id>) -> Option<View<'a>> {
        let &[storage, offset, shape, strides, ..] = arguments else { return None };
        let Object::Persistent(storage) = self.objects[storage] else { return None };
        let &[_, class, key, ..] = self.sequence(storage)? else { return None };
        let Object::Text(storage) = self.objects[key] else { return None };
        let of_class =
            || STORAGES.iter().find(|(name, _)| Some(*name) == self.of_torch(class)).map(|&(_, dtype)| dtype);
        let sizes = |id| self.sequence(id)?.iter().map(|&size| self.size(size)).collect::<Option<Vec<_>>>();
        let is_set = |flag: &str| {
            match metadata.map(|id| &self.objects[id]) {
            Some(Object::Dict(items)) => items.as_chunks().0.iter().any(|&[name, value]| {
                matches!((&self.objects[name], &self.objects[value]), (&Object::Text(name), Object::Bool(true)) if name == flag)
            }),
            _ => false,
        }
        };
        let (shape, strides) =
            sizes(shape).zip(sizes(strides)).filter(|(shape, strides)| shape.len() == strides.len())?;
        let (dtype, offset) = (dtype.or_else(of_class)?, self.size(offset)?);
        Some(View {
            storage,
            dtype,
            has_pairs: false,
            offset,
            shape,
            strides,
            is_negated: is_set("neg"),
            is_conjugated: is_set("conj"),
        })
    }

    /// The name and the arguments, if it is a call of one of PyTorch's functions.
    fn call(&self, id: Id) -> Option<(&'a str, &[Id])> {
        let Object::Call { function, arguments } = self.objects[id] else { return None };
        self.of_torch(function).zip(self.sequence(arguments))
    }

    fn of_torch(&self, id: Id) -> Option<&'a str> {
        let Object::Global(module, name) = self.objects[id] else { return None };
        (module.split('.').next() == Some("torch")).then_some(name)
    }

    fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Object::Sequence(items) = &self.objects[id] { Some(items) } else { None }
    }

    fn size(&self, id: Id) -> Option<usize> {
        if let Object::Integer(size) = self.objects[id] { size.try_into().ok() } else { None }
    }
}
