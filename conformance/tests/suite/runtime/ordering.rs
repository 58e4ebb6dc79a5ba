//! Seeded random sequences of commands on several queues, against a model on the host.
//!
//! Each command waits for just the earlier ones that share memory with it, by an event only where its queue's order
//! does not serve. Under the profile `reorder`, or on a GPU, a missing barrier then changes the result.

use std::ptr::null_mut;

use scoria_conformance::cl3::command_queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Arg, Buffer, Format, Image, Program, Random, Route, Shape, args, testing};

use super::*;

/// An image's rows have an odd length, which suits no wide copy.
const WIDTH: usize = 61;
const HEIGHT: usize = 16;
const WORDS: usize = WIDTH * HEIGHT;
const BYTES: usize = 4 * WORDS;
const COMMANDS: usize = 60;

/// The model numbers its memory: the buffers, then the host's arrays, then the image.
const BUFFERS: usize = 5;
const ARRAYS: usize = 3;
const IMAGE: usize = BUFFERS + ARRAYS;
/// The buffer that kernels write only by casting `const` away.
const READ_ONLY: usize = BUFFERS - 2;

const KERNELS: &str = "
    #define MIX(to, from) { size_t i = get_global_id(0); (to)[i] = 3 * (to)[i] + (from); }
    kernel void mix(global const uint *to, global const uint *from) MIX((global uint *)to, from[i])
    kernel void note(global ulong *table, uint place, global uint *x) { table[place] = (ulong)x; }
    kernel void follow(global const ulong *table, uint to, uint from)
        MIX((global uint *)table[to], ((global uint *)table[from])[i])
    kernel void sample(global uint *to, read_only image2d_t image)
        MIX(to, read_imageui(image, (int2)(i % get_image_width(image), i / get_image_width(image))).x)";

/// One piece of memory: what it should hold, and the commands since its last write, each with its queue.
#[derive(Default)]
struct Modelled {
    words: Vec<u32>,
    writer: Option<(usize, usize)>,
    readers: Vec<(usize, usize)>,
}

struct Sequence<'a> {
    cl: &'a Client,
    program: &'a Program,
    random: Random,
    /// The last is out of order.
    queues: [Queue; 3],
    buffers: Vec<Buffer<u32>>,
    /// Pinned memory twice, and the application's own.
    arrays: [*mut u32; ARRAYS],
    image: Image,
    /// The addresses of the first two buffers. The others' stay unknown.
    table: Buffer<u64>,
    model: Vec<Modelled>,
    events: Vec<Event>,
}

impl Sequence<'_> {
    /// Enqueues a command that writes `to` from `from`, and makes the same change to the model.
    fn enqueue(
        &mut self,
        [to, from]: [usize; 2],
        change: impl Fn(u32, u32) -> u32,
        enqueue: impl FnOnce(&Self, *mut c_void, &[*mut c_void], *mut *mut c_void),
    ) {
        let queue = self.random.below(self.queues.len());
        let earlier = [self.model[from].writer, self.model[to].writer].into_iter().flatten();
        let earlier = earlier.chain(self.model[to].readers.iter().copied());
        let unordered = earlier.filter(|&(_, other)| other != queue || queue == self.queues.len() - 1);
        let waits: Vec<_> = unordered.map(|(command, _)| self.events[command].raw()).collect();
        let own = (self.events.len(), queue);
        let done = event(|out| enqueue(self, self.queues[queue].raw(), &waits, out));
        self.events.push(done);

        let pairs = self.model[to].words.iter().zip(&self.model[from].words);
        let words = pairs.map(|(&old, &source)| change(old, source)).collect();
        self.model[from].readers.push(own);
        self.model[to] = Modelled { words, writer: Some(own), readers: Vec::new() };
    }

    fn launch(&mut self, ends: [usize; 2], name: &str, arguments: impl for<'s> FnOnce(&'s Self) -> Vec<Arg<'s>>) {
        let kernel = self.program.kernel(name).with(arguments(self));
        let mix = |old: u32, source| old.wrapping_mul(3).wrapping_add(source);
        self.enqueue(ends, mix, |_, queue, waits, out| {
            let (count, waits) = list(waits);
            call!(clEnqueueNDRangeKernel(queue, kernel.raw(), 1, null_mut(), &WORDS, null_mut(), count, waits, out));
        });
    }

    fn transfer(&mut self, ends @ [to, from]: [usize; 2]) {
        self.enqueue(
            ends,
            |_, source| source,
            |this, queue, waits, out| {
                let (count, waits) = list(waits);
                let buffer = |index: usize| this.buffers[index].raw();
                let array = |index: usize| this.arrays[index - BUFFERS].cast();
                let image = this.image.raw();
                let origin = [0; 3];
                let region = [WIDTH, HEIGHT, 1];
                let (origin, region) = (origin.as_ptr(), region.as_ptr());
                match ends {
                    [..BUFFERS, ..BUFFERS] => {
                        call!(clEnqueueCopyBuffer(queue, buffer(from), buffer(to), 0, 0, BYTES, count, waits, out))
                    }
                    [..BUFFERS, IMAGE] => call!(clEnqueueCopyImageToBuffer(
                        queue,
                        image,
                        buffer(to),
                        origin,
                        region,
                        0,
                        count,
                        waits,
                        out
                    )),
                    [IMAGE, ..BUFFERS] => call!(clEnqueueCopyBufferToImage(
                        queue,
                        buffer(from),
                        image,
                        0,
                        origin,
                        region,
                        count,
                        waits,
                        out
                    )),
                    [..BUFFERS, _] => {
                        call!(clEnqueueWriteBuffer(queue, buffer(to), 0, 0, BYTES, array(from), count, waits, out))
                    }
                    [_, ..BUFFERS] => {
                        call!(clEnqueueReadBuffer(queue, buffer(from), 0, 0, BYTES, array(to), count, waits, out))
                    }
                    [IMAGE, _] => call!(clEnqueueWriteImage(
                        queue,
                        image,
                        0,
                        origin,
                        region,
                        0,
                        0,
                        array(from),
                        count,
                        waits,
                        out
                    )),
                    _ => call!(clEnqueueReadImage(queue, image, 0, origin, region, 0, 0, array(to), count, waits, out)),
                }
            },
        );
    }

    fn add_command(&mut self) {
        let to = self.random.below(BUFFERS);
        let from = (to + 1 + self.random.below(BUFFERS - 1)) % BUFFERS;
        let array = BUFFERS + self.random.below(ARRAYS);
        match self.random.below(8) {
            0 | 1 => self.launch([to, from], "mix", |this| args![&this.buffers[to], &this.buffers[from]].into()),
            2 => self
                .launch([to % 2, from % 2], "follow", |this| args![&this.table, to as u32 % 2, from as u32 % 2].into()),
            3 if to != READ_ONLY => {
                self.launch([to, IMAGE], "sample", |this| args![&this.buffers[to], &this.image].into())
            }
            4 => {
                let word = self.random.bits() as u32;
                self.enqueue(
                    [to, to],
                    |_, _| word,
                    |this, queue, waits, out| {
                        let (count, waits) = list(waits);
                        call!(clEnqueueFillBuffer(
                            queue,
                            this.buffers[to].raw(),
                            data(&word),
                            4,
                            0,
                            BYTES,
                            count,
                            waits,
                            out
                        ));
                    },
                );
            }
            _ => {
                let [one, other] =
                    self.random.pick(&[[to, from], [to, array], [to, array], [to, IMAGE], [array, IMAGE]]);
                let ends = self.random.pick(&[[one, other], [other, one]]);
                self.transfer(ends);
            }
        }
    }
}

fn list(waits: &[*mut c_void]) -> (u32, *const *mut c_void) {
    (waits.len() as u32, if waits.is_empty() { NO_WAITS } else { waits.as_ptr() })
}

fn check_sequence(cl: &Client, program: &Program, seed: u64) {
    let mut random = Random(seed);
    let mut contents: Vec<_> = (0..=IMAGE).map(|_| random.words(WORDS)).collect();
    let mut buffer = |index: usize, flags| {
        // SAFETY: the contents are only copied.
        unsafe { cl.buffer_at(flags | CL_MEM_COPY_HOST_PTR, contents[index].as_mut_ptr(), WORDS) }
    };
    let flags = [0, 0, 0, CL_MEM_READ_ONLY, CL_MEM_ALLOC_HOST_PTR];
    let buffers: Vec<_> = flags.into_iter().enumerate().map(|(index, flags)| buffer(index, flags)).collect();
    let pinned = [0, 1].map(|array| buffer(BUFFERS + array, CL_MEM_ALLOC_HOST_PTR));
    let map = |buffer: &Buffer<u32>| {
        create!(clEnqueueMapBuffer(cl.queue().raw(), buffer.raw(), 1, 3, 0, BYTES, 0, NO_WAITS, NO_EVENT)).unwrap()
    };
    let mut own_array = contents[IMAGE - 1].clone();
    let table = cl.buffer(&[0u64; 2]);
    (0..2).for_each(|place| cl.run(program, "note", 1, args![&table, place, &buffers[place as usize]]));
    let mut sequence = Sequence {
        cl,
        program,
        queues: [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|bits| queue_with(cl, bits)),
        buffers,
        arrays: [map(&pinned[0]).cast(), map(&pinned[1]).cast(), own_array.as_mut_ptr()],
        image: cl.image(Format(CL_R, CL_UNSIGNED_INT32), Shape::D2(WIDTH, HEIGHT), &contents[IMAGE]),
        table,
        model: contents.into_iter().map(|words| Modelled { words, ..Modelled::default() }).collect(),
        events: Vec::new(),
        random,
    };

    // Behind a gate, commands reach the device together and so share batches.
    let gate = cl.user_event();
    for queue in sequence.queues.iter().filter(|_| !seed.is_multiple_of(4)) {
        call!(clEnqueueBarrierWithWaitList(queue.raw(), 1, &gate.raw(), NO_EVENT));
    }
    (0..COMMANDS).for_each(|_| sequence.add_command());
    gate.set_status(0);
    sequence.queues.iter().for_each(|queue| queue.finish().unwrap());

    for (index, Modelled { words, .. }) in sequence.model.iter().enumerate() {
        let found = match index {
            ..BUFFERS => sequence.cl.read(&sequence.buffers[index]),
            IMAGE => sequence.cl.read_image(&sequence.image),
            // SAFETY: the array has that many words, and every command has ended.
            _ => unsafe { std::slice::from_raw_parts(sequence.arrays[index - BUFFERS], WORDS) }.to_vec(),
        };
        assert!(found == *words, "seed {seed}: memory {index} is wrong");
    }
}

fn random_sequences_give_what_their_order_says(cl: &Client) {
    let program = cl.build(Route::Source, KERNELS);
    let count = std::env::var("CONFORMANCE_SEQUENCES").map_or(40, |count| count.parse().unwrap());
    (0..count).for_each(|seed| check_sequence(cl, &program, seed));
}

on_both_memory_paths!(random_sequences_give_what_their_order_says);
