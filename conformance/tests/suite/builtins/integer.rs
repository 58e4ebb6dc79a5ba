//! Integer functions agree with 128-bit arithmetic at every width.

use bytemuck::Pod;
use scoria_conformance::{Random, testing};

use super::Expressions;

/// An integer type of OpenCL C.
pub trait Integer: Pod + Into<i128> {
    const NAME: &str;
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    const MIN: i128;
    const MAX: i128;

    fn wrap(value: i128) -> Self;

    /// Mostly values near zero, powers of two and the ends of the range.
    fn sample(random: &mut Random) -> Self {
        let noise = i128::from(random.bits() as i64 >> random.below(64));
        let base = [0, Self::MIN, Self::MAX, 1 << random.below(Self::BITS as usize)];
        Self::wrap(random.pick(&base) + random.pick(&[noise, noise, -1, 0, 1]))
    }
}

macro_rules! integers {
    ($($rust:ident $name:literal)*) => {$(
        impl Integer for $rust {
            const NAME: &str = $name;
            const MIN: i128 = $rust::MIN as i128;
            const MAX: i128 = $rust::MAX as i128;

            fn wrap(value: i128) -> Self {
                value as Self
            }
        }
    )*};
}
integers!(i8 "char" u8 "uchar" i16 "short" u16 "ushort" i32 "int" u32 "uint" i64 "long" u64 "ulong");

fn expected<T: Integer>([x, y, z]: [i128; 3]) -> [i128; 12] {
    let saturated = |value: i128| value.clamp(T::MIN, T::MAX);
    let bits = x as u128 & ((1 << T::BITS) - 1);
    let turn = y.rem_euclid(T::BITS.into()) as u32;
    [
        x.abs(),
        (x - y).abs(),
        saturated(x + y),
        saturated(x - y),
        (x + y) >> 1,
        (x + y + 1) >> 1,
        (x.wrapping_mul(y) >> T::BITS) + z,
        saturated(x.saturating_mul(y).saturating_add(z)),
        (bits << turn | bits >> (T::BITS - turn)) as i128,
        (bits.leading_zeros() + T::BITS - 128).into(),
        bits.count_ones().into(),
        x.min(y).max(z),
    ]
}

const FUNCTIONS: [&str; 12] = [
    "abs(x)",
    "abs_diff(x, y)",
    "add_sat(x, y)",
    "sub_sat(x, y)",
    "hadd(x, y)",
    "rhadd(x, y)",
    "mad_hi(x, y, z)",
    "mad_sat(x, y, z)",
    "rotate(x, y)",
    "clz(x)",
    "popcount(x)",
    "max(min(x, y), z)",
];

fn check<T: Integer>() {
    let cl = testing::client();
    let mut random = Random(2);
    let operands: Vec<[T; 3]> = (0..4096).map(|_| [(); 3].map(|()| T::sample(&mut random))).collect();
    let vector = format!("{}16", T::NAME);
    let all = format!("({vector})({}, 0, 0, 0, 0)", FUNCTIONS.map(|call| format!("(T){call}")).join(", "));
    let results = Expressions::build(&cl, T::NAME, [(vector.as_str(), all)]).evaluate::<T, [T; 16]>(0, &operands);
    for (given, results) in operands.iter().map(|given| given.map(T::into)).zip(results) {
        for ((call, expected), result) in FUNCTIONS.iter().zip(expected::<T>(given)).zip(results) {
            assert_eq!(result.into(), T::wrap(expected).into(), "{call} of {} {given:?}", T::NAME);
        }
    }
}

#[test]
fn signed_functions_are_exact() {
    check::<i8>();
    check::<i16>();
    check::<i32>();
    check::<i64>();
}

#[test]
fn unsigned_functions_are_exact() {
    check::<u8>();
    check::<u16>();
    check::<u32>();
    check::<u64>();
}
