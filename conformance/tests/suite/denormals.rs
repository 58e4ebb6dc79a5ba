//! Long runs of arithmetic on doubles, in which denormals come and go.

use std::fmt::Write;

use scoria_conformance::{Random, Route, args, testing};

const ITEMS: usize = 2048;
const INPUTS: usize = 4;
const STEPS: usize = 80;
/// Every so many results are stored.
const KEPT: usize = 4;

type Operation = (&'static str, fn(f64, f64, f64) -> f64);

const OPERATIONS: [Operation; 12] = [
    ("A + B", |a, b, _| a + b),
    ("A - B", |a, b, _| a - b),
    ("A * B", |a, b, _| a * b),
    ("-(A * B)", |a, b, _| -(a * b)),
    ("fma(A, B, C)", f64::mul_add),
    ("fma(A, B, -(A * B))", |a, b, _| a.mul_add(b, -(a * b))),
    ("A < B ? C : fabs(A)", |a, b, c| if a < b { c } else { a.abs() }),
    ("A == A ? as_double(as_ulong(A) ^ 1) : B", |a, b, _| if a.is_nan() { b } else { f64::from_bits(a.to_bits() ^ 1) }),
    ("A / B", |a, b, _| a / b),
    ("sqrt(A * A)", |a, _, _| (a * a).sqrt()),
    ("A * 0x1p-150", |a, _, _| a * 2f64.powi(-150)),
    ("A + 0x1p-1030", |a, _, _| a + f64::from_bits(1 << 44)),
];

/// Each work-item's inputs are of like size, so that they cancel, and most are small.
fn inputs(random: &mut Random) -> [f64; INPUTS] {
    let exponent = [random.below(60), 500 + random.below(523), 1000 + random.below(40), random.below(2040)];
    let exponent = exponent[random.below(4)] as u64;
    [(); INPUTS].map(|()| match random.below(12) {
        0 => 0.0,
        1 => 1.5,
        _ => f64::from_bits(random.bits() & !(0x7ff << 52) | (exponent + random.below(2) as u64) << 52),
    })
}

#[test]
fn a_run_of_operations_gives_what_each_gives_alone() {
    let cl = testing::client();
    for seed in 0..8 {
        let mut random = Random(seed);
        // The rarer operations come in only with later seeds.
        let offered = &OPERATIONS[..5 + seed as usize];
        let mut step = |known: usize| {
            let operands = [known - 1 - random.below(INPUTS), random.below(known), random.below(INPUTS)];
            (offered[random.below(offered.len())], operands)
        };
        let steps: Vec<_> = (INPUTS..INPUTS + STEPS).map(&mut step).collect();

        let mut body = String::new();
        (0..INPUTS).for_each(|k| writeln!(body, "double v{k} = in[i * {INPUTS} + {k}];").unwrap());
        for (k, ((text, _), [a, b, c])) in (INPUTS..).zip(&steps) {
            let text =
                text.replace('A', &format!("v{a}")).replace('B', &format!("v{b}")).replace('C', &format!("v{c}"));
            writeln!(body, "double v{k} = {text};").unwrap();
        }
        for k in 0..STEPS / KEPT {
            writeln!(body, "out[i * {} + {k}] = v{};", STEPS / KEPT, INPUTS + k * KEPT).unwrap();
        }
        let source = format!(
            "#pragma OPENCL FP_CONTRACT OFF
             kernel void k(global const double *in, global double *out) {{ size_t i = get_global_id(0); {body} }}"
        );
        let input: Vec<_> = (0..ITEMS).flat_map(|_| inputs(&mut random)).collect();
        let mut out = vec![0f64; ITEMS * STEPS / KEPT];
        cl.run(&cl.build(Route::Source, &source), "k", ITEMS, args![&input, &mut out]);

        for (given, found) in input.chunks(INPUTS).zip(out.chunks(STEPS / KEPT)) {
            let mut values = given.to_vec();
            for &((_, compute), [a, b, c]) in &steps {
                values.push(compute(values[a], values[b], values[c]));
            }
            for (k, (right, found)) in values[INPUTS..].iter().step_by(KEPT).zip(found).enumerate() {
                let is_same = right.to_bits() == found.to_bits() || (right.is_nan() && found.is_nan());
                assert!(is_same, "seed {seed}, from {given:?}: result {k} is {found:e}, not {right:e}");
            }
        }
    }
}
