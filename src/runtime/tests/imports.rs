//! The direction of the runtime's imports, which cargo cannot see.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may import only those before it. The other modules are a context, its objects and their commands.
const FOUNDATIONS: [&str; 13] = [
    "error", "log", "config", "stack", "pool", "lifetime", "cache", "dump", "trace", "poison", "printf", "shader",
    "device",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn modules_are_imported_by_name_and_foundations_know_no_context() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rank = |module: &str| FOUNDATIONS.iter().position(|known| *known == module).unwrap_or(FOUNDATIONS.len());
    for file in sources(&root) {
        let own = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap()).file_stem().unwrap();
        let text = fs::read_to_string(&file).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//") && !line.contains('$')) {
            let is_import = !line.starts_with("pub(crate) use") && !line.contains("pub(in crate::");
            let Some((_, path)) = line.split_once("crate::").filter(|_| is_import) else { continue };
            let path = if path.starts_with('{') { path } else { path.split("::").next().unwrap() };
            for module in path.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()) {
                let is_module = root.join(module).is_dir() || root.join(module).with_extension("rs").is_file();
                assert!(is_module && rank(module) <= rank(own.to_str().unwrap()), "{}: {line}", file.display());
            }
        }
    }
}
