//! Kernels that evaluate expressions.

use std::fmt::Write;

use bytemuck::Pod;

use crate::{Client, Program, Route, args};

/// Expressions in `x`, `y` and `z`, built as one program with a kernel for each.
pub struct Expressions<'a> {
    cl: &'a Client,
    program: Program,
}

impl<'a> Expressions<'a> {
    /// The operands have the OpenCL C type `T`. `n` is an `int` that is given, and `t` and `i` take second results.
    pub fn build(
        cl: &'a Client,
        operand: &str,
        expressions: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
    ) -> Self {
        let mut source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\ntypedef {operand} T;\n");
        for (index, (result, expression)) in expressions.into_iter().enumerate() {
            let _ = writeln!(
                source,
                "kernel void k{index}(global {result} *out, global T *in, global int *integers) {{
                     size_t id = get_global_id(0);
                     T x = in[3 * id], y = in[3 * id + 1], z = in[3 * id + 2], t;
                     int n = integers[id], i;
                     out[id] = {};
                 }}",
                expression.as_ref()
            );
        }
        Self { cl, program: cl.build(Route::Source, &source) }
    }

    /// One expression's value for each `[x, y, z]`, with the `n` that goes with it.
    pub fn evaluate_with<T: Pod, R: Pod>(&self, index: usize, operands: &[[T; 3]], integers: &[i32]) -> Vec<R> {
        let mut results = vec![R::zeroed(); operands.len()];
        self.cl.run(&self.program, &format!("k{index}"), operands.len(), args![&mut results, operands, integers]);
        results
    }

    /// The same, where `n` is zero.
    pub fn evaluate<T: Pod, R: Pod>(&self, index: usize, operands: &[[T; 3]]) -> Vec<R> {
        self.evaluate_with(index, operands, &vec![0; operands.len()])
    }
}
