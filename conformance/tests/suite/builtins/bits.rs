//! Bit fields and integer dot products.

use scoria_conformance::{Random, Route, args, testing};

#[test]
fn bit_fields_may_be_empty_or_fill_the_word() {
    let cl = testing::client();
    for (name, width) in [("char", 8), ("int", 32), ("long", 64)] {
        let program = cl.build(
            Route::Source,
            &format!(
                "kernel void k(global const ulong4 *in, global long4 *out) {{
                     ulong4 v = in[get_global_id(0)];
                     u{name} x = v.x, y = v.y;
                     out[get_global_id(0)] = (long4)(bitfield_insert(x, y, v.z, v.w), bitfield_extract_signed(x, v.z, v.w),
                                                     bitfield_extract_unsigned(x, v.z, v.w), bit_reverse(x));
                 }}"
            ),
        );
        let mut random = Random(width);
        let fields = (0..=width).flat_map(|offset| (0..=width - offset).map(move |count| (offset, count)));
        let input: Vec<_> = fields.map(|(offset, count)| [random.bits(), random.bits(), offset, count]).collect();
        let mut output = vec![[0u64; 4]; input.len()];
        cl.run(&program, "k", input.len(), args![&input, &mut output]);
        for (&[x, y, offset, count], results) in input.iter().zip(output) {
            let [x, y] = [x, y].map(|word| i128::from(word) & ((1 << width) - 1));
            let mask = (1 << count) - 1;
            let field = x >> offset & mask;
            let expected = [
                x & !(mask << offset) | (y & mask) << offset,
                if field > mask / 2 { field - mask - 1 } else { field },
                field,
                ((x as u64).reverse_bits() >> (64 - width)).into(),
            ];
            assert_eq!(results, expected.map(|value| value as u64), "{count} bits at {offset} of a {name}");
        }
    }
}

#[test]
fn dot_products_extend_each_side_by_its_own_sign_and_saturate() {
    let cl = testing::client();
    let source = "kernel void k(uint a, uint b, global int *out) {
        out[0] = dot(as_uchar4(a), as_uchar4(b));
        out[1] = dot(as_char4(a), as_char4(b));
        out[2] = dot_4x8packed_us_int(a, b);
        out[3] = dot_4x8packed_su_int(a, b);
        out[4] = dot_acc_sat_4x8packed_uu_uint(a, b, UINT_MAX - 9);
        out[5] = dot_acc_sat(as_uchar4(a), as_char4(b), INT_MIN + 9);
    }";
    let program = cl.build(Route::Source, source);
    let mut output = [0i32; 6];
    cl.run(&program, "k", 1, args![0x0000_02ffu32, 0x0000_0380u32, &mut output]);
    assert_eq!(output, [255 * 128 + 6, 128 + 6, -255 * 128 + 6, -128 + 6, -1, i32::MIN]);
}
