//! What a device says of itself, and what follows from that.

use scoria_conformance::cl3::device::*;
use scoria_conformance::{Client, testing};

use super::as_vendor;

fn bytes(cl: &Client, query: u32) -> Option<Vec<u8>> {
    get_device_data(cl.device(), query).ok()
}

fn word(cl: &Client, query: u32) -> u32 {
    u32::from_ne_bytes(bytes(cl, query).unwrap().try_into().unwrap())
}

fn defines(cl: &Client, name: &str) -> bool {
    cl.try_source(format!("#ifndef {name}\n#error\n#endif\nkernel void k() {{}}"), "-cl-std=CL3.0").is_ok()
}

fn own_sub_group_size(cl: &Client) -> u32 {
    const CL_DEVICE_SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
    let sizes = bytes(cl, CL_DEVICE_SUB_GROUP_SIZES_INTEL).unwrap();
    sizes.last_chunk().map_or(0, |&size| usize::from_ne_bytes(size) as u32)
}

#[test]
fn the_user_sets_the_vendor_its_id_and_the_name() {
    let variables =
        [("SCORIA_VENDOR", "Obsidian, Inc."), ("SCORIA_VENDOR_ID", "0xBEEF"), ("SCORIA_DEVICE_NAME", "Tuff GT")];
    testing::isolated(&variables, || {
        let cl = testing::client();
        assert_eq!([CL_DEVICE_VENDOR, CL_DEVICE_NAME].map(|it| cl.info::<String>(it)), ["Obsidian, Inc.", "Tuff GT"]);
        assert_eq!(word(&cl, CL_DEVICE_VENDOR_ID), 0xbeef);
        assert_eq!([CL_DEVICE_WARP_SIZE_NV, CL_DEVICE_BOARD_NAME_AMD].map(|it| bytes(&cl, it)), [None, None]);
    });
}

#[test]
fn a_hidden_extension_loses_its_name_its_macro_and_its_features() {
    testing::isolated(&[("SCORIA_DISABLE", "cl_khr_fp64, cl_ext_float_atomics")], || {
        let cl = testing::client();
        assert!(!cl.has_extension("cl_khr_fp64") && !cl.has_extension("cl_ext_float_atomics"));
        assert_eq!(cl.info::<u64>(CL_DEVICE_DOUBLE_FP_CONFIG), 0);
        let macros = ["cl_ext_float_atomics", "__opencl_c_ext_fp32_global_atomic_add", "cl_khr_depth_images"];
        assert_eq!(macros.map(|name| defines(&cl, name)), [false, false, true]);
    });
}

#[test]
fn nvidias_queries_describe_the_device() {
    as_vendor("nvidia", |cl| {
        assert_eq!(cl.info::<String>(CL_DEVICE_VENDOR), "NVIDIA Corporation");
        assert!(cl.has_extension("cl_nv_device_attribute_query") && bytes(cl, CL_DEVICE_BOARD_NAME_AMD).is_none());
        assert_eq!(word(cl, CL_DEVICE_WARP_SIZE_NV), own_sub_group_size(cl));
        let capability =
            [CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV].map(|it| word(cl, it));
        assert!(if cl.info::<String>(CL_DEVICE_NAME).contains("H100") {
            capability == [9, 0]
        } else {
            capability[0] >= 3
        });
    });
}

#[test]
fn amds_queries_describe_the_device() {
    as_vendor("amd", |cl| {
        assert!(cl.has_extension("cl_amd_device_attribute_query"));
        assert_eq!(cl.info::<String>(CL_DEVICE_BOARD_NAME_AMD), cl.info::<String>(CL_DEVICE_NAME));
        assert_eq!(word(cl, CL_DEVICE_WAVEFRONT_WIDTH_AMD), own_sub_group_size(cl));
        assert_eq!(bytes(cl, CL_DEVICE_TOPOLOGY_AMD).map(|it| (it.len(), it[0])), Some((24, 1)));
        let free = u64::from_ne_bytes(bytes(cl, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD).unwrap()[..8].try_into().unwrap());
        assert!((1..=cl.info::<u64>(CL_DEVICE_GLOBAL_MEM_SIZE) >> 10).contains(&free), "{free}");
    });
}

#[test]
fn another_vendors_gpu_has_none_of_intels_macros_and_still_lists_its_sizes() {
    as_vendor("qualcomm", |cl| {
        assert!(!defines(cl, "cl_intel_subgroups") && !defines(cl, "cl_intel_required_subgroup_size"));
        assert!(!cl.has_extension("cl_intel_subgroups") && cl.has_extension("cl_intel_required_subgroup_size"));
    });
}

#[test]
fn intels_own_gpu_has_its_macros_and_counts_its_units() {
    as_vendor("intel", |cl| {
        assert!(defines(cl, "cl_intel_required_subgroup_size"));
        let counts =
            [CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL].map(|it| word(cl, it));
        assert_eq!(counts[0] * counts[1], word(cl, CL_DEVICE_MAX_COMPUTE_UNITS));
    });
}
