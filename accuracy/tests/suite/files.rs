//! Tensor files. `scripts/differential.py` also exchanges them with NumPy and safetensors themselves.

use std::fs;
use std::path::Path;

use tempfile::tempdir;
use ulplab_accuracy::files::{Destination, read};
use ulplab_accuracy::{Error, Result};
use ulplab_kernels::{DType, Tensor, make_tensor};

fn save(path: &Path, tensors: &[(&str, &Tensor)]) -> Result<String> {
    let named: Vec<_> = tensors.iter().map(|&(name, tensor)| (name.into(), tensor.clone())).collect();
    Destination::new(path)?.write(&named).map(|()| path.display().to_string())
}

fn npy(header: &str, data: &[u8], bits_as: Option<DType>) -> Result<Tensor> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.npy");
    fs::write(
        &path,
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat(),
    )
    .unwrap();
    read(path.to_str().unwrap(), bits_as)
}

fn header(descr: &str, order: &str, shape: &str) -> String {
    format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n")
}

#[test]
fn every_dtype_and_shape_comes_back_as_it_was_written() {
    let folder = tempdir().unwrap();
    for (&dtype, name) in DType::ALL.iter().flat_map(|dtype| [(dtype, "x.npy"), (dtype, "a b:c.SafeTensors")]) {
        for shape in [&[][..], &[0, 2], &[5], &[2, 3, 4]] {
            let tensor = make_tensor(shape, dtype).noncontiguous(true).build().unwrap();
            match save(&folder.path().join(name), &[("x", &tensor)]) {
                Ok(path) => assert_eq!(format!("{:?}", read(&path, Some(dtype)).unwrap()), format!("{tensor:?}")),
                Err(error) => assert!(matches!(dtype, DType::C32 | DType::C128) && name != "x.npy", "{error}"),
            }
        }
    }
}

#[test]
fn byte_order_fortran_order_and_raw_bits_are_honoured() {
    let values = |tensor: Result<Tensor>| tensor.unwrap().to_dtype(DType::F32).unwrap().to_vec::<f32>().unwrap();
    assert_eq!(values(npy(&header(">f2", "False", "(1,)"), &[0x3c, 0], None)), [1.0]);
    assert_eq!(
        values(npy(&header("|u1", "True", "(2, 3)"), &[0, 3, 1, 4, 2, 5], None)),
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]
    );
    for descr in ["<V2", "<u2", "<i2"] {
        assert_eq!(values(npy(&header(descr, "False", "()"), &[0xc0, 0x3f], Some(DType::BF16))), [1.5]);
    }
}

#[test]
fn a_name_picks_one_of_several_tensors() {
    let folder = tempdir().unwrap();
    let [one, two] = [1, 2].map(|value| Tensor::full(&[], value, DType::I8).unwrap());
    let path = save(&folder.path().join("x.safetensors"), &[("a", &one), ("layer:0", &two)]).unwrap();
    assert_eq!(read(&format!("{path}:layer:0"), None).unwrap().to_string(), "2");
    for source in [path.clone(), format!("{path}:b")] {
        assert!(read(&source, None).unwrap_err().to_string().ends_with(r#"FILE:NAME from ["a", "layer:0"]"#));
    }
}

#[test]
fn a_bad_header_is_refused_with_its_cause() {
    for (header, cause) in [
        (header("<V2", "False", "(1,)"), "name their dtype, as in --dtype bf16"),
        (header("|O", "False", "(1,)"), "are not supported"),
        (header("<f2", "False", "(2,)"), "does not match its header"),
        (header("<f2", "False", "(1099511627776, 1099511627776)"), "size overflows"),
        (header("<f2", "False", "(-1,)"), "header is damaged"),
        ("{'descr': [('a', '<f2')], 'fortran_order': False, 'shape': (1,)}".into(), "structured array"),
        (" ".repeat(20_000), "past the limit"),
    ] {
        let message = npy(&header, &[0, 0], None).unwrap_err().to_string();
        assert!(message.contains("x.npy") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_cut_file_is_refused_and_a_changed_byte_never_panics() {
    let folder = tempdir().unwrap();
    for name in ["x.npy", "x.safetensors"] {
        let path =
            save(&folder.path().join(name), &[("x", &make_tensor(&[2, 3], DType::F32).build().unwrap())]).unwrap();
        let whole = fs::read(&path).unwrap();
        for place in 0..whole.len() {
            fs::write(&path, &whole[..place]).unwrap();
            assert!(matches!(read(&path, None), Err(Error::File { .. })), "{name} cut at {place}");
            for byte in [0, b'9', b'(', 0xff] {
                fs::write(&path, [&whole[..place], &[byte], &whole[place + 1..]].concat()).unwrap();
                assert!(read(&path, None).map_or(true, |tensor| tensor.numel() * tensor.dtype().size() == 24));
            }
        }
    }
}
