//! The parser of build options.

use scoria_frontend::{Options, Stage};

/// An option string, for each of the calls that take one.
pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let parsed = [Stage::Build, Stage::Compile, Stage::Link].map(|stage| Options::parse(&text, stage));
    assert_eq!(parsed[0].as_ref().ok(), parsed[1].as_ref().ok());
    for options in &parsed {
        match options {
            // Each becomes an argument of clang, which must not take it for an option or for a file of them.
            Ok(options) => {
                assert!(options.defines().iter().all(|define| !define.starts_with(['-', '@'])));
                assert!(options.warning_switches().iter().all(|it| it.starts_with("-W") && !it.contains(',')));
            }
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
    parsed.iter().any(Result::is_ok)
}

/// Inputs that are accepted.
pub fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        r#"-D XM2S(x)=#x -DNAME="a b" -I 'some dir' -I/other\ dir -DC='\'' -cl-std=CL3.0 -w"#,
        "-cl-fast-relaxed-math -cl-mad-enable -cl-opt-disable -cl-kernel-arg-info -Werror -Wno-unused -g",
        "-create-library -enable-link-options -cl-denorms-are-zero -cl-no-signed-zeros",
    ];
    texts.map(Vec::from).into()
}
