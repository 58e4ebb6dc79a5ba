//! The names and numbers by which a vendor's GPU and its driver are known.

use std::ffi::CString;

use ash::vk;

use crate::profile::Vendor;

pub struct Identity {
    pub vendor_id: u32,
    pub device_id: u32,
    model: &'static str,
    pub driver_id: vk::DriverId,
    driver_name: &'static str,
    driver_info: &'static str,
    pub driver_version: u32,
}

impl Vendor {
    pub fn identity(self) -> Identity {
        let on_mesa = |vendor_id, device_id, model, driver_id, driver_name| Identity {
            vendor_id,
            device_id,
            model,
            driver_id,
            driver_name,
            driver_info: "Mesa 26.1.0",
            driver_version: vk::make_api_version(0, 26, 1, 0),
        };
        match self {
            Self::Nvidia => Identity {
                vendor_id: 0x10de,
                device_id: 0x2330,
                model: "NVIDIA H100 80GB HBM3",
                driver_id: vk::DriverId::NVIDIA_PROPRIETARY,
                driver_name: "NVIDIA",
                driver_info: "580.178.04",
                driver_version: 580 << 22 | 178 << 14 | 4 << 6,
            },
            Self::Amd => on_mesa(0x1002, 0x73bf, "AMD Radeon RX 6800", vk::DriverId::MESA_RADV, "radv"),
            Self::Intel => on_mesa(
                0x8086,
                0x56a0,
                "Intel(R) Arc(tm) A770 Graphics",
                vk::DriverId::INTEL_OPEN_SOURCE_MESA,
                "Intel open-source Mesa driver",
            ),
            Self::Adreno => {
                on_mesa(0x5143, 0x4305_0a01, "Turnip Adreno (TM) 740", vk::DriverId::MESA_TURNIP, "turnip Mesa driver")
            }
        }
    }
}

impl Identity {
    /// It says what is beneath, so that no figure from a profile passes for a GPU's.
    pub fn device_name(&self) -> CString {
        CString::new(format!("{} (llvmpipe)", self.model)).unwrap_or_default()
    }

    /// `driverName` and `driverInfo`.
    pub fn driver_texts(&self) -> [[std::ffi::c_char; vk::MAX_DRIVER_NAME_SIZE]; 2] {
        [self.driver_name, self.driver_info]
            .map(|text| std::array::from_fn(|index| text.as_bytes().get(index).map_or(0, |&byte| byte as _)))
    }
}
