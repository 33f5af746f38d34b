//! Imports run one way, as docs/architecture.md says. Cargo sees to that between crates, and this test within each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::repository;

/// Each child of a folder, and the others that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).collect()
}

/// The paths from the crate's root that a file of this module names, without its comments and its tests.
fn paths_in(text: &str, module: &[String]) -> Vec<Vec<String>> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().map(|line| line.split("//").next().unwrap().to_owned() + "\n").collect();
    let code = code.replace("pub(in crate", "").replace("pub(in super", "");
    let mut paths = Vec::new();
    for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        let end = code[start..].find(|c: char| !(c.is_alphanumeric() || "_:".contains(c))).unwrap() + start;
        if code[..start].ends_with("::") {
            continue;
        }
        let mut path = module.to_vec();
        for word in code[start..end].split_terminator("::") {
            match word {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                _ => path.push(word.into()),
            }
        }
        let group = code[end..].strip_prefix('{').map_or("", |rest| rest.split('}').next().unwrap());
        let members = group.split(',').map(|member| member.trim().split([':', ' ']).next().unwrap().to_owned());
        paths.extend(members.map(|member| [&path[..], &[member]].concat()));
    }
    paths
}

/// Among the children of the module `parent`. What is taken through the parent itself shows as a name that is no child's.
fn imports(krate: &str, parent: &[&str]) -> Imports {
    let (root, mut imports) = (repository().join(krate).join("src"), Imports::new());
    for file in sources(&root.join(parent.join("/"))) {
        let module = file.strip_prefix(&root).unwrap().with_extension("");
        let module: Vec<String> = module.iter().map(|part| part.display().to_string()).collect();
        let module = module.strip_suffix(&["mod".to_owned()]).unwrap_or(&module);
        let Some(own) = module.get(parent.len()).filter(|own| !["lib", "main"].contains(&own.as_str())) else {
            continue;
        };
        let paths = paths_in(&fs::read_to_string(&file).unwrap(), module);
        let inside = paths.iter().filter(|path| path.iter().take(parent.len()).eq(parent));
        let named = inside.filter_map(|path| path.get(parent.len())).filter(|&name| name != own && !name.is_empty());
        imports.entry(own.clone()).or_default().extend(named.cloned());
    }
    imports
}

/// The modules in the first column of the manual's table for this folder.
fn documented_layers(krate: &str) -> Vec<String> {
    let manual = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let section = manual.split("\n## ").find(|section| section.starts_with(&format!("Inside `{krate}`"))).unwrap();
    let cells = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    cells.flat_map(|cell| cell.split(',')).map(|name| name.trim_matches([' ', '`']).into()).collect()
}

/// What is left when all that imports nothing is taken away, again and again.
fn circles(mut imports: Imports) -> Imports {
    while let Some(leaf) = imports.iter().find(|(_, named)| named.is_empty()).map(|(name, _)| name.clone()) {
        imports.remove(&leaf);
        imports.values_mut().for_each(|named| named.retain(|name| *name != leaf));
    }
    imports
}

#[test]
fn each_module_imports_only_those_that_the_manual_lists_above_it() {
    for krate in ["kernels", "reports", "accuracy", "bench", "cli"] {
        let (layers, imports) = (documented_layers(krate), imports(krate, &[]));
        assert_eq!(layers.iter().collect::<BTreeSet<_>>(), imports.keys().collect(), "the modules of {krate}");
        for (place, layer) in layers.iter().enumerate() {
            let upward: Vec<_> = imports[layer].iter().filter(|name| !layers[..place].contains(name)).collect();
            assert!(upward.is_empty(), "{krate}/src/{layer} imports {upward:?}");
        }
    }
}

#[test]
fn the_files_of_the_cuda_runtime_form_no_circle() {
    let imports = imports("kernels", &["cuda"]);
    assert!(imports.values().any(|named| !named.is_empty()));
    assert_eq!(circles(imports), Imports::new());
}

#[test]
fn every_form_of_import_is_seen() {
    let text = "use super::super::{a::B, c};\n// crate::d\nfn f() { $crate::e::g(); super::h() }\n";
    let paths: Vec<String> = paths_in(text, &["x".into(), "y".into()]).iter().map(|path| path.join(" ")).collect();
    assert_eq!(paths, ["e g ", "a", "c", "x h "]);
    let circle = Imports::from([("a", "b"), ("b", "a")].map(|(from, to)| (from.into(), [to.into()].into())));
    assert_eq!(circles(circle.clone()), circle);
}
