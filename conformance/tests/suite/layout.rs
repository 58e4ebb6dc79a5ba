//! Structs lie in memory as OpenCL C says, however a producer reaches their fields.

use scoria_conformance::{Arg, Random, Range, Route, args, testing};

const LOADS: &str = "
    %id = OpLoad %i32 %id_field
    %threshold = OpLoad %f32 %threshold_field
    %first = OpLoad %i16 %first_field
    %count = OpLoad %i16 %count_field";

fn check_stages(fields: &str) {
    let stages: Vec<(i32, f32, i16, i16)> =
        (0..13).map(|i| (i * i - 40, 0.3 * i as f32, -700 * i as i16, 900 - i as i16)).collect();
    let mut cascade = (stages.len() as i32).to_le_bytes().to_vec();
    for (id, threshold, first, count) in &stages {
        cascade.extend(
            [&id.to_le_bytes()[..], &threshold.to_le_bytes(), &first.to_le_bytes(), &count.to_le_bytes()].concat(),
        );
    }
    let cl = testing::client();
    let program = cl.assemble(&include_str!("data/stages.spvasm").replace("; FIELDS", fields));
    let mut rows = [[-1; 4]; 16];
    cl.run(&program, "describe_all", 16, args![&cascade, &mut rows]);
    let expected = stages
        .iter()
        .map(|&(id, threshold, first, count)| [id, threshold.to_bits() as i32, first.into(), count.into()]);
    assert_eq!(rows.to_vec(), expected.chain([[-1; 4]; 3]).collect::<Vec<_>>());
}

#[test]
fn a_callee_reads_an_elements_fields_by_index() {
    check_stages(&format!(
        "%id_field = OpInBoundsAccessChain %Int %stage %n0
         %threshold_field = OpPtrAccessChain %Float %stage %n0 %n1
         %first_field = OpAccessChain %Short %stage %n2
         %count_field = OpInBoundsPtrAccessChain %Short %stage %n0 %n3 {LOADS}"
    ));
}

#[test]
fn a_callee_reads_an_elements_fields_through_casts() {
    check_stages(&format!(
        "%id_field = OpBitcast %Int %stage
         %floats = OpBitcast %Float %stage
         %shorts = OpBitcast %Short %stage
         %threshold_field = OpPtrAccessChain %Float %floats %n1
         %first_field = OpPtrAccessChain %Short %shorts %n4
         %count_field = OpPtrAccessChain %Short %shorts %n5 {LOADS}"
    ));
}

#[test]
fn a_callee_copies_an_element_whole() {
    check_stages(
        "%copy = OpVariable %StageSlot Function
         OpCopyMemory %copy %stage
         %whole = OpLoad %Stage %copy
         %id = OpCompositeExtract %i32 %whole 0
         %threshold = OpCompositeExtract %f32 %whole 1
         %first = OpCompositeExtract %i16 %whole 2
         %count_field = OpAccessChain %ShortSlot %copy %n3
         %count = OpLoad %i16 %count_field",
    );
}

/// An offset and a size.
type Field = (usize, usize);

/// Structs, each with its size and its fields `a`, `b` and `c`.
const STRUCTS: [(&str, usize, [Field; 3]); 5] = [
    ("struct { uchar a; ulong b; ushort c; }", 24, [(0, 1), (8, 8), (16, 2)]),
    ("struct __attribute__((packed)) { uchar a; ulong b; uint c; }", 13, [(0, 1), (1, 8), (9, 4)]),
    ("struct { uchar a; uchar3 gap; ushort b; uint3 wide; uint c; }", 48, [(0, 1), (8, 2), (32, 4)]),
    ("struct { ushort a; uint b __attribute__((aligned(32))); uchar c; }", 64, [(0, 2), (32, 4), (36, 1)]),
    ("struct { struct { uchar gap[3]; ushort a; }; union { uint b; uchar c; }; }", 12, [(4, 2), (8, 4), (8, 1)]),
];

#[test]
fn fields_keep_their_offsets_in_every_address_space() {
    let kernel = "
        #define FIELDS(s) (ulong4)((s).a, (s).b, (s).c, sizeof(S))
        __attribute__((noinline)) S pass(S s) { return s; }
        kernel void fields(global const S *in, constant S *fixed, char before, S value, global ulong4 *out) {
            local S shared[4];
            S own[3];
            size_t i = get_global_id(0);
            shared[i] = in[i];
            for (int k = 0; k < 3; k++) own[k] = in[k];
            barrier(CLK_LOCAL_MEM_FENCE);
            S returned = pass(in[i]);
            out += 6 * i;
            out[0] = FIELDS(in[i]);
            out[1] = FIELDS(fixed[i]);
            out[2] = FIELDS(shared[3 - i]);
            out[3] = FIELDS(own[i % 3]);
            out[4] = FIELDS(returned);
            out[5] = FIELDS(value);
        }";
    let cl = testing::client();
    for (definition, size, fields) in STRUCTS {
        let bytes: Vec<u8> = bytemuck::cast_slice(&Random(1).words(size)).to_vec();
        let element = |index: usize| {
            let field = |(at, length)| {
                bytes[index * size + at..][..length].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
            };
            let [a, b, c] = fields.map(field);
            [a, b, c, size as u64]
        };
        let expected: Vec<_> = (0..4).flat_map(|i| [i, i, 3 - i, i % 3, i, 1].map(element)).collect();
        for route in Route::ALL {
            let program = cl.build(route, &format!("typedef {definition} S;\n{kernel}"));
            let value = Arg::Value(bytes[size..][..size].into());
            let mut out = vec![[0u64; 4]; 24];
            cl.run(&program, "fields", Range::new(4).local(4), args![&bytes, &bytes, 7i8, value, &mut out]);
            assert_eq!(out, expected, "{route:?} {definition}");
        }
    }
}

#[test]
fn constants_may_point_into_one_another() {
    let source = r#"
        typedef struct { char tag; constant short *row; constant char *name; } Entry;
        constant short grid[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10}};
        constant Entry entries[] = {{'x', &grid[1][2], "seven"}, {'y', grid[2], "nine"}, {'z', 0, ""}};
        kernel void follow(global int *out) {
            constant Entry *entry = &entries[get_global_id(0)];
            vstore3((int3)(entry->tag, entry->row ? entry->row[1] : -1, entry->name[0]), get_global_id(0), out);
        }"#;
    let cl = testing::client();
    for route in Route::ALL {
        let mut out = [[0; 3]; 3];
        cl.run(&cl.build(route, source), "follow", 3, args![&mut out]);
        assert_eq!(out, [['x' as i32, 8, 's' as i32], ['y' as i32, 10, 'n' as i32], ['z' as i32, -1, 0]], "{route:?}");
    }
}
