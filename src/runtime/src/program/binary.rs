//! Program binaries: a container around the original OpenCL SPIR-V, so that it loads on any device and later release.
//!
//! Numbers are little-endian, and `bytes` is a 64-bit length followed by that many bytes.
//!
//! ```text
//! binary = "SCORIA\0\0" format:u32 kind:u32 count:u32 unit* checksum
//! unit   = from_source:u32 options:bytes count:u32 (id:u32 value:u64)* spirv:bytes
//! ```
//!
//! The checksum is the 32-byte BLAKE3 hash of all before it.

use std::sync::Arc;

use crate::error::{Result, ensure, error};

const MAGIC: &[u8; 8] = b"SCORIA\0\0";
const FORMAT: u32 = 1;

/// `CL_PROGRAM_BINARY_TYPE`, by its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryKind {
    /// The result of `clCompileProgram`.
    Object = 1,
    /// The result of linking with `-create-library`.
    Library = 2,
    /// A program whose kernels can run.
    Executable = 4,
}

/// A program as applications store it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binary {
    pub(crate) kind: BinaryKind,
    pub(crate) units: Vec<Arc<Unit>>,
}

/// One compiled module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unit {
    /// Whether it came from OpenCL C, whose version then governs its launches.
    pub from_source: bool,
    /// The options that it was compiled with.
    pub options: String,
    pub specializations: Vec<(u32, u64)>,
    pub spirv: Vec<u8>,
}

impl Binary {
    /// Its bytes, in the current format.
    pub fn encode(&self) -> Vec<u8> {
        let word = |out: &mut Vec<u8>, value: usize| out.extend((value as u32).to_le_bytes());
        let bytes = |out: &mut Vec<u8>, value: &[u8]| {
            out.extend((value.len() as u64).to_le_bytes());
            out.extend_from_slice(value);
        };
        let mut out = MAGIC.to_vec();
        [FORMAT as usize, self.kind as usize, self.units.len()].into_iter().for_each(|value| word(&mut out, value));
        for unit in &self.units {
            word(&mut out, unit.from_source.into());
            bytes(&mut out, unit.options.as_bytes());
            word(&mut out, unit.specializations.len());
            for (id, value) in &unit.specializations {
                out.extend(id.to_le_bytes().into_iter().chain(value.to_le_bytes()));
            }
            bytes(&mut out, &unit.spirv);
        }
        out.extend(*blake3::hash(&out).as_bytes());
        out
    }

    /// Reads what any release has encoded.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let damaged = || error!(CL_INVALID_BINARY, "the binary is damaged");
        let mut header = Reader(bytes);
        ensure!(header.array() == Some(*MAGIC), CL_INVALID_BINARY, "this is not a Scoria program binary");
        let format = header.u32().ok_or_else(damaged)?;
        ensure!(format == FORMAT, CL_INVALID_BINARY, "the binary has format {format}; this release reads {FORMAT}");
        let (body, checksum) = header.0.split_last_chunk::<32>().ok_or_else(damaged)?;
        let intact = blake3::hash(&bytes[..bytes.len() - checksum.len()]) == *checksum;
        intact.then(|| Reader(body).binary()).flatten().ok_or_else(damaged)
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn binary(mut self) -> Option<Binary> {
        let kind = self.u32()?;
        let kinds = [BinaryKind::Object, BinaryKind::Library, BinaryKind::Executable];
        let kind = kinds.into_iter().find(|&known| known as u32 == kind)?;
        let units: Vec<_> = (0..self.u32()?).map(|_| self.unit().map(Arc::new)).collect::<Option<_>>()?;
        (self.0.is_empty() && !units.is_empty()).then_some(Binary { kind, units })
    }

    fn unit(&mut self) -> Option<Unit> {
        Some(Unit {
            from_source: self.u32()? != 0,
            options: String::from_utf8(self.bytes()?).ok()?,
            specializations: (0..self.u32()?).map(|_| self.u32().zip(self.u64())).collect::<Option<_>>()?,
            spirv: self.bytes()?,
        })
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let len = usize::try_from(self.u64()?).ok()?;
        self.0.split_off(..len).map(<[u8]>::to_vec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library() -> Binary {
        let unit = |from_source, options: &str, specializations| {
            Arc::new(Unit { from_source, options: options.into(), specializations, spirv: vec![3, 2, 35, 7] })
        };
        Binary {
            kind: BinaryKind::Library,
            units: vec![unit(true, "-DA", vec![]), unit(false, "", vec![(7, 1 << 40)])],
        }
    }

    #[test]
    fn a_binary_decodes_to_what_was_encoded() {
        assert_eq!(Binary::decode(&library().encode()), Ok(library()));
    }

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        let bytes = library().encode();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 0x10;
            for damaged in [&changed[..], &bytes[..at]] {
                assert_eq!(Binary::decode(damaged).unwrap_err().code(), opencl_sys::CL_INVALID_BINARY);
            }
        }
    }
}
