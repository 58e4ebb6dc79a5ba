//! The cores of GPUs whose drivers tell only their names.

/// A name that holds an earlier one comes first. Apple's counts are those of a whole chip; some are sold with fewer.
const APPLE: &[(&str, u32)] = &[
    ("M1 Ultra", 64),
    ("M1 Max", 32),
    ("M1 Pro", 16),
    ("M1 ", 8),
    ("M2 Ultra", 76),
    ("M2 Max", 38),
    ("M2 Pro", 19),
    ("M2 ", 10),
];

/// Shader CPUs, with the models that have so many.
const ADRENO: &[(u32, &[&str])] = &[
    (1, &["605", "608", "610", "612", "615", "616", "618", "619", "620", "702", "810"]),
    (2, &["621", "623", "630", "640", "643", "7c+", "8c"]),
    (3, &["644", "650", "660", "663", "735", "X1-45"]),
    (4, &["680", "725", "730", "829"]),
    (6, &["740", "740v3", "750", "830", "840", "A32", "X1-85"]),
    (8, &["690", "X2-85"]),
];

/// The compute units of the device that Vulkan calls `name`.
pub(super) fn compute_units(name: &str) -> Option<u32> {
    if let Some(model) = name.strip_prefix("Apple ") {
        return APPLE.iter().find(|(known, _)| model.starts_with(known)).map(|&(_, cores)| cores);
    }
    let (_, model) = name.split_once("Adreno")?;
    let model = model.split_whitespace().find(|&word| word != "(TM)")?;
    ADRENO.iter().find(|(_, known)| known.contains(&model)).map(|&(cores, _)| cores)
}

#[cfg(test)]
mod tests {
    use super::compute_units;

    #[test]
    fn models_are_found_in_the_names_that_drivers_give() {
        let names =
            ["Apple M1 (G13G B1)", "Apple M2 Max (G14C B1)", "Turnip Adreno (TM) 630", "Adreno X1-85", "Adreno623"];
        assert_eq!(names.map(compute_units), [8, 38, 2, 6, 2].map(Some));
        assert_eq!(["Apple M10 (G22G A0)", "Turnip Adreno (TM) 999", "llvmpipe"].map(compute_units), [None; 3]);
    }
}
