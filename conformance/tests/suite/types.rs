//! Every scalar and vector type, through every address space and the basic operators.

use std::fmt::Debug;

use bytemuck::Pod;
use scoria_conformance::features::{self, Feature};
use scoria_conformance::{Arg, Random, Range, Route, args, testing};

const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];
const ITEMS: usize = 8;

fn type_name(scalar: &str, width: usize) -> String {
    if width == 1 { scalar.into() } else { format!("{scalar}{width}") }
}

/// The lanes that mean something: a 3-vector's fourth is padding.
fn lanes<T: Copy>(data: &[T], width: usize) -> Vec<T> {
    data.chunks(width.next_power_of_two()).flat_map(|vector| &vector[..width]).copied().collect()
}

/// Sends values through constant, private and local memory and a call, and combines them by `expression`.
fn check<T: Pod + PartialEq + Debug>(scalar: &str, expression: &str, make: fn(u64) -> T, host: fn(T, T, T) -> T) {
    let kernel = |width| {
        let t = type_name(scalar, width);
        format!(
            "__attribute__((noinline)) {t} combine{width}({t} a, {t} b, {t} c) {{ return {expression}; }}
             kernel void tour{width}(global const {t} *in, constant {t} *fixed, {t} c, local {t} *shared, global {t} *out) {{
                 size_t i = get_global_id(0);
                 {t} own[4];
                 for (size_t k = 0; k < 4; k++) own[(i + k) % 4] = fixed[k];
                 shared[i] = in[i];
                 barrier(CLK_LOCAL_MEM_FENCE);
                 out[i] = combine{width}(shared[i ^ 1], own[i / 2], c);
             }}\n"
        )
    };
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n{}", WIDTHS.map(kernel).concat());
    let cl = testing::client();
    let mut random = Random(2);
    for route in Route::ALL {
        let program = cl.build(route, &source);
        for width in WIDTHS {
            let stride = width.next_power_of_two();
            let [input, fixed, c, mut out] =
                [ITEMS, 4, 1, ITEMS].map(|n| (0..n * stride).map(|_| make(random.bits())).collect::<Vec<_>>());
            let value = Arg::Value(bytemuck::cast_slice(&c).into());
            let shared = Arg::Local(size_of_val(&input[..]));
            let arguments = args![&input, &fixed, value, shared, &mut out];
            cl.run(&program, &format!("tour{width}"), Range::new(ITEMS).local(ITEMS), arguments);
            let lane = |at: usize| {
                let (i, lane) = (at / stride, at % stride);
                host(input[(i ^ 1) * stride + lane], fixed[(i / 2 + 4 - i % 4) % 4 * stride + lane], c[lane])
            };
            let expected: Vec<_> = (0..ITEMS * stride).map(lane).collect();
            assert_eq!(lanes(&out, width), lanes(&expected, width), "{route:?} {}", type_name(scalar, width));
        }
    }
}

macro_rules! integers {
    ($($test:ident: $scalar:literal $rust:ty,)*) => {$(
        #[test]
        fn $test() {
            // No step can overflow, which would be undefined for signed types.
            let expression = concat!("a < b ? a / (c | (", $scalar, ")2) : (a >> 1) - (b >> 2) ^ ~(b % (c | (", $scalar, ")2))");
            let host = |a: $rust, b: $rust, c: $rust| {
                if a < b { a / (c | 2) } else { (a >> 1).wrapping_sub(b >> 2) ^ !(b % (c | 2)) }
            };
            check($scalar, expression, |bits| bits as $rust, host);
        }
    )*};
}

integers! {
    chars_of_every_width_survive_every_address_space: "char" i8,
    uchars_of_every_width_survive_every_address_space: "uchar" u8,
    shorts_of_every_width_survive_every_address_space: "short" i16,
    ushorts_of_every_width_survive_every_address_space: "ushort" u16,
    ints_of_every_width_survive_every_address_space: "int" i32,
    uints_of_every_width_survive_every_address_space: "uint" u32,
    longs_of_every_width_survive_every_address_space: "long" i64,
    ulongs_of_every_width_survive_every_address_space: "ulong" u64,
}

#[test]
fn floats_of_every_width_survive_every_address_space() {
    check(
        "float",
        "a < b ? a * c : -(b - c)",
        |bits| bits as i32 as f32 / 77.0,
        |a, b, c| if a < b { a * c } else { -(b - c) },
    );
}

#[test]
fn doubles_of_every_width_survive_every_address_space() {
    check(
        "double",
        "a < b ? a / c : -(b - c)",
        |bits| bits as i64 as f64 / 77.0,
        |a, b, c| if a < b { a / c } else { -(b - c) },
    );
}

#[test]
fn integers_widen_by_their_own_sign_and_narrow_by_truncation() {
    let source = "
        kernel void resize(global const long *in, global long8 *out) {
            long x = in[get_global_id(0)];
            out[get_global_id(0)] = (long8)((long)(char)x, (long)(uchar)x, (long)(short)x, (long)(ushort)x, (long)(int)x,
                                            (long)(uint)x, (long)(uint)(char)x, (long)(bool)(short)x);
        }";
    let input = [-1, 0x80, 0x8000, 0x8000_0000, 0x1_0000, 0x7654_3210_fedc_ba98, i64::MIN];
    let resize = |x: i64| {
        let narrow = [(x as i8).into(), (x as u8).into(), (x as i16).into(), (x as u16).into()];
        [narrow, [(x as i32).into(), (x as u32).into(), (x as i8 as u32).into(), i64::from(x as i16 != 0)]]
    };
    let cl = testing::client();
    for route in Route::ALL {
        let mut out = [[[0i64; 4]; 2]; 7];
        cl.run(&cl.build(route, source), "resize", 7, args![&input, &mut out]);
        assert_eq!(out, input.map(resize), "{route:?}");
    }
}

#[test]
fn wide_vectors_are_swizzled_indexed_and_reinterpreted() {
    let source = "
        kernel void stir(global const uchar16 *in, global uint16 *out) {
            size_t i = get_global_id(0);
            uint16 v = convert_uint16(*in).sfedcba9876543210;
            v.odd.hi = as_uint4(*in);
            v[i] = v[15 - i] + 1;
            out[i] = v;
        }";
    let input: [u8; 16] = std::array::from_fn(|i| 3 * i as u8 + 1);
    let stir = |i: usize| {
        let mut v: [u32; 16] = std::array::from_fn(|lane| input[15 - lane].into());
        [v[9], v[11], v[13], v[15]] = bytemuck::cast(input);
        v[i] = v[15 - i] + 1;
        v
    };
    let cl = testing::client();
    for route in Route::ALL {
        let mut out = [[0u32; 16]; 16];
        cl.run(&cl.build(route, source), "stir", 16, args![&input, &mut out]);
        assert_eq!(out, std::array::from_fn(stir), "{route:?}");
    }
}

#[test]
fn each_of_the_doctors_features_gives_its_results() {
    let cl = testing::client();
    let offered = |feature: &&Feature| feature.extension.is_empty() || cl.has_extension(feature.extension);
    for feature in features::ALL.iter().filter(offered) {
        assert_eq!(feature.check(&cl).map_err(|error| error.to_string()), Ok(()), "{}", feature.name);
    }
}
