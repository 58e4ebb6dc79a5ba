//! Natural loops and how they nest.

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::Error;
use crate::ir::{Block, Function};
use crate::limits::MAX_LOOP_NESTING;

/// The blocks on cycles through a header that dominates them.
pub struct Loop {
    pub header: Block,
    /// Its blocks, with those of inner loops, in reverse postorder. The header is first.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
}

/// The natural loops of a function. A cycle with several entries is none.
pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: Vec<Loop>,
    /// For each block, the header of the innermost loop that holds it.
    innermost: SecondaryMap<Block, Option<Block>>,
    /// For each header, that of the loop around its own.
    parent: SecondaryMap<Block, Option<Block>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        Self::within(cfg, usize::MAX).expect("no nest is that deep")
    }

    /// Gives nothing if more than `depth` loops hold one block. The time that this takes grows with the depth.
    pub fn within(cfg: &Cfg, depth: usize) -> Option<Self> {
        let mut depths = SecondaryMap::<Block, usize>::new();
        let mut loops = Self { all: Vec::new(), innermost: SecondaryMap::new(), parent: SecondaryMap::new() };
        let mut visited_for = SecondaryMap::<Block, Option<Block>>::new();
        for &header in cfg.order.iter().rev() {
            let mut pending: Vec<_> = cfg.predecessors(header).iter().filter(|&&p| cfg.dominates(header, p)).collect();
            if pending.is_empty() {
                continue;
            }
            let mut found = Loop { header, blocks: vec![header], is_innermost: true };
            visited_for[header] = Some(header);
            loops.innermost[header] = Some(header);
            while let Some(&block) = pending.pop() {
                if visited_for[block].replace(header) == Some(header) {
                    continue;
                }
                found.blocks.push(block);
                pending.extend(cfg.predecessors(block));
                if *loops.innermost[block].get_or_insert(header) == block {
                    loops.parent[block].get_or_insert(header);
                    found.is_innermost = false;
                }
            }
            found.blocks.sort_unstable_by_key(|&block| cfg.rank(block));
            for &block in &found.blocks {
                depths[block] = Some(depths[block] + 1).filter(|&reached| reached <= depth)?;
            }
            loops.all.push(found);
        }
        Some(loops)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block] == Some(block)
    }

    /// The headers of the loops that hold `block`, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost[block], |&inner| self.parent[inner])
    }

    /// Whether the loop with this header holds `block`.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.around(block).any(|around| around == header)
    }
}

/// Refuses loops that nest past the limit.
pub fn check_nesting(f: &Function) -> Result<(), Error> {
    let fits = f.blocks.len() <= MAX_LOOP_NESTING || Loops::within(&Cfg::new(f), MAX_LOOP_NESTING).is_some();
    if fits { Ok(()) } else { Err(Error::too_deep(&f.name)) }
}
