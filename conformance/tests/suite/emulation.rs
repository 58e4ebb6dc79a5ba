//! Types that a device lacks give the same answers in software.

use scoria_conformance::{Random, Range, Route, args, testing};

const FLOAT64: u32 = 10;
const INT16: u32 = 22;
const INT8: u32 = 39;

/// The capabilities that the shaders of this process declare.
fn capabilities_used() -> Vec<u32> {
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    let declared = |bytes: Vec<u8>| {
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        words[5..].chunks(2).take_while(|pair| pair[0] == OP_CAPABILITY).map(|pair| pair[1]).collect::<Vec<_>>()
    };
    let used: Vec<_> = testing::shaders("").into_iter().flat_map(declared).collect();
    assert!(!used.is_empty(), "no shader was dumped");
    used
}

/// Mostly doubles at the ends of the range, near 1, or with long runs of equal bits, where rounding is delicate.
fn awkward(random: &mut Random) -> f64 {
    let exponents =
        [0, 0, 1, 2046, 2047, 511, 1535, 1023 + random.below(64), 1023 - random.below(64), random.below(2048)];
    let exponent = if random.below(2) == 0 { 1022 + random.below(3) } else { random.pick(&exponents) };
    let fractions =
        [0, random.bits(), random.bits(), random.bits() << random.below(64), random.bits() >> random.below(64)];
    let fraction = random.pick(&fractions) ^ random.pick(&[0, 0, u64::MAX]);
    f64::from_bits(random.bits() << 63 | (exponent as u64) << 52 | fraction & ((1 << 52) - 1))
}

#[test]
fn software_doubles_are_correctly_rounded() {
    testing::isolated(&[("SCORIA_DISABLE", "fp64")], || {
        let cl = testing::client();
        let program = cl.build(
            Route::Source,
            "kernel void k(global const double *in, global double *out) {
                 in += 3 * get_global_id(0), out += 16 * get_global_id(0);
                 double x = in[0], y = in[1], z = in[2];
                 int order = (x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y);
                 double16 all = (double16)(x + y, x - y, x * y, x / y, fma(x, y, z), sqrt(x), floor(x), ceil(x), rint(x),
                                           (float)x, as_float((uint)as_ulong(y)), as_long(x), as_ulong(x),
                                           convert_long_sat(x), convert_uint_sat(x), order);
                 vstore16(all, 0, out);
             }",
        );
        let mut random = Random(64);
        let operands = |index: usize| {
            let [x, y, z] = [(); 3].map(|()| awkward(&mut random));
            let near = |value: f64, random: &mut Random| f64::from_bits(value.to_bits() ^ random.bits() >> 60);
            match index % 4 {
                0 => [x, y, near(-x * y, &mut random)],
                1 => [x, near(x, &mut random), z],
                2 => [x * x, x, z],
                _ => [x, y, z],
            }
        };
        let input: Vec<_> = (0..1 << 18).map(operands).collect();
        let mut output = vec![[0f64; 16]; input.len()];
        cl.run(&program, "k", input.len(), args![&input, &mut output]);

        for (&[x, y, z], results) in input.iter().zip(output) {
            let order = u8::from(x < y) + 2 * u8::from(x <= y) + 4 * u8::from(x == y) + 8 * u8::from(x != y);
            let expected = [
                [x + y, x - y, x * y, x / y],
                [x.mul_add(y, z), x.sqrt(), x.floor(), x.ceil()],
                [
                    x.round_ties_even(),
                    (x as f32).into(),
                    f32::from_bits(y.to_bits() as u32).into(),
                    x.to_bits() as i64 as f64,
                ],
                [x.to_bits() as f64, x as i64 as f64, (x as u32).into(), order.into()],
            ];
            for (index, (got, wanted)) in results.iter().zip(expected.as_flattened()).enumerate() {
                let same = got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan();
                assert!(same, "result {index} of {x:e}, {y:e}, {z:e} is {got:e}, not {wanted:e}");
            }
        }
        assert!(!capabilities_used().contains(&FLOAT64));
    });
}

fn check_narrow_integers() {
    let cl = testing::client();
    let program = cl.build(
        Route::Source,
        "kernel void k(global const char *a, global const short *b, global char *bytes, global short *shorts) {
             local char shared[60];
             size_t id = get_global_id(0), place = get_local_id(0);
             char own[5];
             for (int i = 0; i < 5; i++) own[i] = a[id] * i;
             shared[place] = a[id];
             barrier(CLK_LOCAL_MEM_FENCE);
             char2 pair = (char2)(a[id], shared[59 - place]) / (char2)(-3, 5);
             vstore3((char3)(max(pair.x, pair.y), own[id % 5], as_char2(b[id]).y), id, bytes);
             short2 halves = ((short2)(b[id], a[id]) >> (short2)3) - as_short2(pair.xyyx);
             shorts[id] = halves.x < halves.y ? halves.x : (short)((float)halves.y / 2);
         }",
    );
    let words = Random(8).words(600);
    let a: Vec<_> = words.iter().map(|&word| word as i8).collect();
    let b: Vec<_> = words.iter().map(|&word| (word >> 8) as i16).collect();
    let mut bytes = vec![[0i8; 3]; 600];
    let mut shorts = vec![0i16; 600];
    cl.run(&program, "k", Range::new(600).local(60), args![&a, &b, &mut bytes, &mut shorts]);
    for id in 0..600 {
        let x = a[id] / -3;
        let y = a[id / 60 * 60 + 59 - id % 60] / 5;
        assert_eq!(bytes[id], [x.max(y), a[id].wrapping_mul((id % 5) as i8), (b[id] >> 8) as i8], "work-item {id}");
        let first = (b[id] >> 3).wrapping_sub(i16::from_le_bytes([x as u8, y as u8]));
        let second = (i16::from(a[id]) >> 3).wrapping_sub(i16::from_le_bytes([y as u8, x as u8]));
        assert_eq!(shorts[id], if first < second { first } else { second / 2 }, "work-item {id}");
    }
}

#[test]
fn bytes_work_on_a_device_without_them() {
    testing::isolated(&[("SCORIA_DISABLE", "int8")], || {
        check_narrow_integers();
        assert!(!capabilities_used().contains(&INT8));
    });
}

#[test]
fn shorts_work_on_a_device_without_them() {
    testing::isolated(&[("SCORIA_DISABLE", "int16")], || {
        check_narrow_integers();
        assert!(!capabilities_used().contains(&INT16));
    });
}

#[test]
fn bytes_and_shorts_work_on_a_device_with_neither() {
    testing::isolated(&[("SCORIA_DISABLE", "int8,int16")], || {
        check_narrow_integers();
        assert!(!capabilities_used().iter().any(|used| [INT8, INT16].contains(used)));
    });
}

/// Programs set flags so, and hardware that stores bytes lets them.
#[test]
fn work_items_that_store_the_same_byte_all_read_it_back() {
    testing::isolated(&[("SCORIA_DISABLE", "int8")], || {
        let cl = testing::client();
        let program = cl.build(
            Route::Source,
            "kernel void k(volatile global uchar *flags, global uint *wrong) {
                 uint count = 0;
                 for (int i = 0; i < 64; i++) {
                     flags[1] = 0x5a;
                     count += flags[1] != 0x5a;
                 }
                 wrong[get_global_id(0)] = count;
             }",
        );
        let mut flags = vec![0xa5u8; 4];
        let mut wrong = vec![1u32; 1 << 16];
        cl.run(&program, "k", Range::new(1 << 16), args![&mut flags, &mut wrong]);
        assert_eq!(flags, [0xa5, 0x5a, 0xa5, 0xa5]);
        assert_eq!(wrong.iter().sum::<u32>(), 0);
    });
}
