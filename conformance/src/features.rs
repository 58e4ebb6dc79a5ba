//! One small kernel for each feature that a device may get wrong, with the results that it must give.

use crate::{Client, Range, args};

const ITEMS: u32 = 1024;
const GROUP: u32 = 64;

/// A feature's check.
pub struct Feature {
    /// What it checks.
    pub name: &'static str,
    /// The extension that it needs, or nothing.
    pub extension: &'static str,
    /// Declarations, then a blank line, then statements that set `result`. `i` is the global id, `l` the local one,
    /// `x` is [`input`]`(i)`, and `words` is a zeroed buffer with two words for each work-item.
    source: &'static str,
    /// The result from `i` and `x`.
    expected: fn(u32, u32) -> u32,
}

fn input(i: u32) -> u32 {
    (i + 1).wrapping_mul(0x9e37_79b9)
}

/// The inputs of the work-items in the group of `i`.
fn group(i: u32) -> impl Iterator<Item = u32> {
    (0..GROUP).map(move |l| input(i / GROUP * GROUP + l))
}

const fn feature(name: &'static str, source: &'static str, expected: fn(u32, u32) -> u32) -> Feature {
    Feature { name, extension: "", source, expected }
}

impl Feature {
    const fn needing(self, extension: &'static str) -> Self {
        Self { extension, ..self }
    }

    /// The error names the first wrong result.
    pub fn check(&self, cl: &Client) -> Result<(), Box<dyn std::error::Error>> {
        let (declarations, statements) = self.source.split_once("\n\n").unwrap_or(("", self.source));
        let source = format!(
            "{declarations}
             kernel void k(global uint *out, global const uint *in, global uint *words) {{
                 uint i = get_global_id(0), l = get_local_id(0), x = in[i], result;
                 {statements}
                 out[i] = result;
             }}"
        );
        let program = cl.try_source(source, "-cl-std=CL3.0")?;
        let inputs = Vec::from_iter((0..ITEMS).map(input));
        let mut results = vec![0u32; inputs.len()];
        let words = vec![0u32; 2 * inputs.len()];
        let range = Range::new(inputs.len()).local(GROUP as usize);
        cl.try_run(&program, "k", range, args![&mut results, &inputs, &words])?;
        let mut pairs = (0..).zip(results).map(|(i, found)| (i, found, (self.expected)(i, input(i))));
        match pairs.find(|(_, found, expected)| found != expected) {
            Some((i, found, expected)) => Err(format!("work-item {i} gave {found:#x}, not {expected:#x}").into()),
            None => Ok(()),
        }
    }
}

/// Pipes and images are missing because the benchmarks check them.
pub const ALL: &[Feature] = &[
    feature("signed division", "result = (int)x / (int)(l - 70) + (int)x % (int)(l + 1);", |i, x| {
        let l = (i % GROUP) as i32;
        (x as i32 / (l - 70)).wrapping_add(x as i32 % (l + 1)) as u32
    }),
    feature("64-bit integers", "result = (ulong)x * x / (i + 3) >> 20 ^ mul_hi((ulong)x << 32, (ulong)x);", |i, x| {
        let square = u64::from(x) * u64::from(x);
        (((square / u64::from(i + 3)) >> 20) ^ (square >> 32)) as u32
    }),
    feature("bit counts", "result = popcount(x) | clz(x >> l) << 8 | ctz(x) << 16 | rotate(x, i) << 24;", |i, x| {
        x.count_ones() | (x >> (i % 32)).leading_zeros() << 8 | x.trailing_zeros() << 16 | x.rotate_left(i) << 24
    }),
    feature(
        "saturation",
        "result = as_uint(add_sat(as_uchar4(x), (uchar4)(100))) ^ convert_ushort_sat((float)(x >> 15) - 9000);",
        |_, x| {
            u32::from_le_bytes(x.to_le_bytes().map(|byte| byte.saturating_add(100)))
                ^ u32::from(((x >> 15) as f32 - 9000.0) as u16)
        },
    ),
    feature("packed shorts", "result = as_ulong((ushort4)(x, i, x >> 16, l)) >> 13;", |i, x| {
        ((u64::from(x & 0xffff) | u64::from(i) << 16 | u64::from(x >> 16) << 32) >> 13) as u32
    }),
    feature(
        "byte stores",
        "global uchar *bytes = (global uchar *)words;
         bytes[i] = x;
         barrier(CLK_GLOBAL_MEM_FENCE);
         result = words[i / 4];",
        |i, _| u32::from_le_bytes([0, 1, 2, 3].map(|byte| input(i / 4 * 4 + byte) as u8)),
    ),
    feature(
        "local memory",
        "local ushort shorts[64];
         shorts[l] = x;
         barrier(CLK_LOCAL_MEM_FENCE);
         result = shorts[63 - l];",
        |i, _| input(i ^ 63) & 0xffff,
    ),
    feature(
        "large private arrays",
        "uint table[2000];
         for (uint n = 0; n < 2000; n++) table[n] = n * x;
         result = table[x % 2000];",
        |_, x| (x % 2000).wrapping_mul(x),
    ),
    feature("constant tables", "constant uchar primes[] = {2, 3, 5, 7, 11};\n\nresult = primes[x % 5];", |_, x| {
        [2, 3, 5, 7, 11][x as usize % 5]
    }),
    feature(
        "generic pointers",
        "local uint ours[64];
         uint mine = 1;
         ours[l] = 2, words[i] = 3;
         uint *any = x % 3 == 0 ? (uint *)&mine : x % 3 == 1 ? (uint *)(ours + l) : (uint *)(words + i);
         *any += 10;
         result = mine | ours[l] << 8 | words[i] << 16;",
        |_, x| 0x03_02_01 + (10 << (x % 3 * 8)),
    ),
    feature(
        "divergent loops",
        "for (result = 0, x = i + 1; x != 1; result++) x = x & 1 ? 3 * x + 1 : x / 2;",
        |i, _| {
            let next = |&x: &u32| (x != 1).then(|| if x & 1 == 1 { 3 * x + 1 } else { x / 2 });
            std::iter::successors(Some(i + 1), next).count() as u32 - 1
        },
    ),
    feature(
        "local atomics",
        "local uint most;
         most = 0;
         barrier(CLK_LOCAL_MEM_FENCE);
         atomic_max(&most, x);
         barrier(CLK_LOCAL_MEM_FENCE);
         result = most;",
        |i, _| group(i).max().unwrap_or(0),
    ),
    feature(
        "contended atomics",
        "global atomic_uint *sum = (global atomic_uint *)words + get_group_id(0);
         uint old = atomic_load(sum);
         while (!atomic_compare_exchange_weak(sum, &old, old + x)) {}
         barrier(CLK_GLOBAL_MEM_FENCE);
         result = atomic_load(sum);",
        |i, _| group(i).fold(0, u32::wrapping_add),
    ),
    feature(
        "64-bit atomics",
        "global ulong *sum = (global ulong *)words + get_group_id(0);
         atom_add(sum, x);
         barrier(CLK_GLOBAL_MEM_FENCE);
         result = *sum >> 8;",
        |i, _| (group(i).map(u64::from).sum::<u64>() >> 8) as u32,
    )
    .needing("cl_khr_int64_base_atomics"),
    feature(
        "work-group functions",
        "result = work_group_scan_inclusive_add(x) ^ work_group_broadcast(x, 7);",
        |i, _| group(i).take(i as usize % 64 + 1).fold(0, u32::wrapping_add) ^ input(i / GROUP * GROUP + 7),
    ),
    feature(
        "sub-groups",
        "uint before = sub_group_scan_exclusive_add(1u);
         result = sub_group_shuffle_xor(x, 1) + before - get_sub_group_local_id();",
        |i, _| input(i ^ 1),
    )
    .needing("cl_khr_subgroup_shuffle"),
    feature("fused multiply-add", "float f = x >> 8;\nresult = (int)fma(f, f, -(f * f));", |_, x| {
        let f = (x >> 8) as f32;
        f.mul_add(f, -(f * f)) as i32 as u32
    }),
    feature(
        "rounded conversions",
        "result = as_uint(convert_float_rtz(x)) + as_uint((float)((ulong)x * x));",
        |_, x| {
            let truncated = x & !(u32::MAX >> x.leading_zeros() >> 24);
            (truncated as f32).to_bits().wrapping_add(((u64::from(x) * u64::from(x)) as f32).to_bits())
        },
    ),
    feature("denormal doubles", "result = as_ulong(as_double((ulong)x) / 3);", |_, x| {
        (f64::from_bits(x.into()) / 3.0).to_bits() as u32
    })
    .needing("cl_khr_fp64"),
    feature("stored halves", "result = 0;\nvstore_half(x * 1e-5f, 0, (half *)&result);", |_, x| {
        half::f16::from_f32(x as f32 * 1e-5).to_bits().into()
    }),
];
