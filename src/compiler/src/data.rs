//! A program's variables, and their layout in its one buffer: its own first, then the library's tables.

use std::ops::Index;

use crate::Error;
use crate::abi::ProgramData;
use crate::ir::{Function, Initializer, Op, Space, Symbol, Value, Variable};
use crate::limits::MAX_DATA_BYTES;

#[derive(Default)]
pub struct Variables {
    all: Vec<Variable>,
    /// The index in `all` of the library's first variable.
    library: usize,
    offsets: Vec<u64>,
    bytes: u64,
}

impl Variables {
    pub fn new(mut all: Vec<Variable>, tables: &[Variable]) -> Result<Self, Error> {
        let library = all.len();
        all.extend_from_slice(tables);
        let pointers = all[library..].iter_mut().flat_map(|variable| &mut variable.initializer.pointers);
        pointers.for_each(|(_, target)| *target += library as u32);

        let mut offsets = Vec::new();
        let mut end = 0u64;
        for variable in &all {
            let offset = end.next_multiple_of(variable.align);
            offsets.push(offset);
            if variable.space == Space::Global {
                end = offset + variable.size;
            }
            if end > MAX_DATA_BYTES {
                return Err(Error::TooLarge {
                    name: variable.name.clone(),
                    what: "bytes of variables up to its end",
                    limit: MAX_DATA_BYTES,
                });
            }
        }
        Ok(Self { all, library, offsets, bytes: end })
    }

    /// The size of the program's data.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    fn position(&self, symbol: Symbol) -> usize {
        match symbol {
            Symbol::Program(index) => index as usize,
            Symbol::Library(index) => self.library + index as usize,
        }
    }

    /// Where a variable lies in the program's data.
    pub fn offset(&self, symbol: Symbol) -> u64 {
        self.offsets[self.position(symbol)]
    }

    /// The read-only variable that an address is a constant offset from, and that offset.
    pub fn constant_at(&self, f: &Function, address: Value) -> Option<(&Variable, u64)> {
        let (base, offset) = f.base_and_offset(address);
        let Op::Variable(symbol) = f[base].op else { return None };
        self.all.get(self.position(symbol)).filter(|variable| variable.read_only).map(|variable| (variable, offset))
    }

    pub fn data(&self) -> ProgramData {
        let mut data = ProgramData { size: self.bytes, alignment: 1, ..ProgramData::default() };
        for (variable, &offset) in
            self.all.iter().zip(&self.offsets).filter(|(variable, _)| variable.space == Space::Global)
        {
            let Initializer { bytes, pointers } = &variable.initializer;
            data.pieces.push((offset, bytes[..bytes.len().min(variable.size as usize)].to_vec()));
            let inside = pointers.iter().filter(|&&(at, _)| at as u64 + 8 <= variable.size);
            data.relocations.extend(inside.map(|&(at, target)| (offset + at as u64, self.offsets[target as usize])));
            data.alignment = data.alignment.max(variable.align);
            data.variable_bytes += if variable.read_only { 0 } else { variable.size };
        }
        data
    }
}

impl Index<Symbol> for Variables {
    type Output = Variable;
    fn index(&self, symbol: Symbol) -> &Variable {
        &self.all[self.position(symbol)]
    }
}
