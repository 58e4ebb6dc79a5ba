//! The reader of inline PTX.

use scoria_frontend::ptx::{Operand, Space, Statement};

const OPERANDS: [Operand; 5] = [
    Operand::Output { bits: 32, tied: Some(2) },
    Operand::Output { bits: 64, tied: None },
    Operand::Input(32),
    Operand::Input(64),
    Operand::Pointer(Space::Global),
];

/// The text of an `asm` statement.
pub fn check(input: &[u8]) -> bool {
    let translate = |statement: Statement| {
        let shared = Statement::shared_registers([&statement].into_iter());
        statement.translate("statement", &OPERANDS, &shared)
    };
    let translated = Statement::parse(&String::from_utf8_lossy(input)).and_then(translate);
    match &translated {
        // Clang compiles it, so it must hold no directive, string or comment, and its brackets must match.
        Ok(source) => {
            assert!(source.is_ascii() && !source.contains(['#', '"', '\\', '$']) && !source.contains("/*"), "{source}");
            for [open, close] in [['(', ')'], ['{', '}']] {
                assert_eq!(source.matches(open).count(), source.matches(close).count(), "{source}");
            }
        }
        Err(refusal) => assert!(!refusal.to_string().is_empty()),
    }
    translated.is_ok()
}

/// Inputs that are accepted.
pub fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        "{ .reg .b32 lo, hi; mov.b64 {lo, hi}, $3; shfl.sync.idx.b32 lo, lo, $2, 0x1f, -1; mov.b64 $1, {hi, lo}; }",
        "addc.cc.u32 $0, $2, 017; madc.hi.u64 $1, $3, $3, 0b11; // a comment\n lop3.b32 $0, $0, $2, %tid.x, 0x96;",
        ".reg .pred p<2>; top: setp.ltu.and.f32 p0|p1, $2, 0f3f800000, !p1; @!p0 bra top; cvt.rz.sat.f16.f64 $0, 1.5e3;",
        "atom.acq_rel.gpu.global.inc.u32 $0, [$4+8], 9; ld.shared.v2.f32 {$0, _}, [$2]; /* */ cvta.to.global.u64 $1, $3;",
        "bar.sync 0;",
    ];
    texts.map(Vec::from).into()
}
