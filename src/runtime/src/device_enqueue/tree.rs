//! The commands and events of a launch and its descendants, and which of them wait for which.

use std::ops::{Index, IndexMut};

use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST};
use rustc_hash::FxHashMap;

/// Names a node until it has ended.
pub(crate) type Id = u32;

/// Launches, markers and user events that have not ended. `C` is what it takes to launch a command.
pub(super) struct Tree<C> {
    nodes: FxHashMap<Id, Node<C>>,
    next: Id,
    /// Launches that wait for nothing any more.
    pub ready: Vec<(Id, C)>,
    /// The nodes that have ended, for the caller to take.
    pub ended: Vec<Ended>,
}

pub(super) struct Node<C> {
    parent: Option<Id>,
    /// Its launch, until that is ready.
    command: Option<C>,
    /// The events that it has yet to wait for.
    waits: usize,
    /// The children that have not ended, and itself until it has run.
    open: usize,
    dependents: Vec<Id>,
    status: i32,
    /// The handle of its event, while kernels hold that.
    event: Option<u32>,
    /// When its launch started and ended.
    pub times: [u64; 2],
}

pub(super) struct Ended {
    pub id: Id,
    pub status: i32,
    pub event: Option<u32>,
    pub times: [u64; 2],
}

impl<C> Tree<C> {
    pub fn new() -> Self {
        Self { nodes: FxHashMap::default(), next: 0, ready: Vec::new(), ended: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.nodes.contains_key(&id)
    }

    /// Adds a node that does nothing until it is [finished](Self::finish) or [made a command](Self::enqueue).
    pub fn add(&mut self, event: Option<u32>) -> Id {
        while self.contains(self.next) {
            self.next = self.next.wrapping_add(1);
        }
        let id = self.next;
        let dependents = Vec::new();
        self.next = id.wrapping_add(1);
        let status = CL_COMPLETE;
        self.nodes.insert(
            id,
            Node { parent: None, command: None, waits: 0, open: 1, dependents, status, event, times: [0; 2] },
        );
        id
    }

    /// Makes a node a launch, or with no `command` a marker. Each of its `waits` is a node, or the status that one
    /// ended with.
    pub fn enqueue(&mut self, id: Id, parent: Id, command: Option<C>, waits: impl Iterator<Item = Result<Id, i32>>) {
        self[parent].open += 1;
        (self[id].parent, self[id].command, self[id].waits) = (Some(parent), command, 1);
        for wait in waits {
            match wait {
                Ok(other) => {
                    self[other].dependents.push(id);
                    self[id].waits += 1;
                }
                Err(status) => self[id].note_wait(status),
            }
        }
    }

    /// Takes in that no kernel holds a node's event. A user event that nothing waits for then goes too.
    pub fn forget_event(&mut self, id: Id) {
        self[id].event = None;
        if !self[id].is_enqueued() && self[id].dependents.is_empty() {
            self.nodes.remove(&id);
        }
    }

    /// Lets a command that has been enqueued start when it may.
    pub fn release(&mut self, id: Id) {
        if let Some(status) = self.pass(id, CL_COMPLETE) {
            self.finish(id, status);
        }
    }

    /// Takes in that a command has one wait less. Gives its status if that leaves it nothing to do.
    fn pass(&mut self, id: Id, status: i32) -> Option<i32> {
        let node = self.nodes.get_mut(&id)?;
        node.note_wait(status);
        node.waits -= 1;
        if node.waits > 0 {
            return None;
        }
        let command = node.command.take().filter(|_| node.status == CL_COMPLETE);
        let Some(command) = command else { return Some(node.status) };
        self.ready.push((id, command));
        None
    }

    /// Takes in that a launch has run or a user event is set, and ends all that then can.
    pub fn finish(&mut self, id: Id, status: i32) {
        let mut pending = vec![(id, status)];
        while let Some((id, status)) = pending.pop() {
            let node = &mut self[id];
            (node.status, node.open) = (node.status.min(status), node.open - 1);
            if node.open > 0 {
                continue;
            }
            let Node { parent, dependents, status, event, times, .. } =
                self.nodes.remove(&id).expect("it was just there");
            self.ended.push(Ended { id, status, event, times });
            pending.extend(parent.map(|parent| (parent, status)));
            for dependent in dependents {
                pending.extend(self.pass(dependent, status).map(|status| (dependent, status)));
            }
        }
    }
}

impl<C> Node<C> {
    /// Whether it is a command, and not a user event or the root.
    pub fn is_enqueued(&self) -> bool {
        self.parent.is_some()
    }

    fn note_wait(&mut self, status: i32) {
        if status < 0 {
            self.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        }
    }
}

impl<C> Index<Id> for Tree<C> {
    type Output = Node<C>;
    fn index(&self, id: Id) -> &Node<C> {
        &self.nodes[&id]
    }
}

impl<C> IndexMut<Id> for Tree<C> {
    fn index_mut(&mut self, id: Id) -> &mut Node<C> {
        self.nodes.get_mut(&id).expect("the node has not ended")
    }
}
