//! Imports run one way.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// For each top-level module of a crate, the others that it names.
fn imports(sources: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let files = walkdir::WalkDir::new(sources).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|path| path.extension().is_some_and(|it| it == "rs")) {
        let top = Path::new(file.strip_prefix(sources).unwrap().iter().next().unwrap());
        let module = top.file_stem().unwrap().to_str().unwrap();
        for path in std::fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let group = path.strip_prefix('{').and_then(|it| it.split('}').next());
            let items = group.map_or(vec![path], |group| group.split(',').collect());
            let named = items.iter().filter_map(|it| it.trim().split(|c| !is_word(c)).next());
            imports
                .entry(module.to_owned())
                .or_default()
                .extend(named.filter(|it| *it != module).map(str::to_owned));
        }
    }
    imports
}

#[test]
fn no_two_modules_of_a_crate_import_each_other() {
    let libraries =
        std::fs::read_dir(repository().join("crates")).unwrap().map(|it| it.unwrap().path());
    for folder in
        libraries.chain(["cli", "crds", "operator", "webhook"].map(|it| repository().join(it)))
    {
        // Taking away those that import none of the rest leaves only cycles, and what imports them.
        let mut left = imports(&folder.join("src"));
        while let Some(leaf) = left
            .iter()
            .find(|(_, named)| !named.iter().any(|it| left.contains_key(it)))
            .map(|(module, _)| module.clone())
        {
            left.remove(&leaf);
        }
        assert_eq!(left, BTreeMap::new(), "{}", folder.display());
    }
}
