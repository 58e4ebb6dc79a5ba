//! Compiles the kernels that the runtime launches for its own ends.

use crate::abi::image::ImageKey;
use crate::abi::{LaunchKey, Shader};
use crate::ir::{Builder, Function, Terminator, Value, Values};
use crate::optimise::inline_calls;
use crate::signature::{Parameter, ParameterKind, Qualifiers, Signature};
use crate::target::{Options, Target};
use crate::{Error, Program, library};

/// How such a kernel is launched. Its memory may lie anywhere.
pub struct Interface<'a> {
    pub parameters: &'a [ParameterKind],
    pub images: &'a [ImageKey],
    pub group_size: u32,
}

/// A kernel that calls the library's function `name` with what `arguments` builds.
pub fn compile_call(
    target: &Target,
    interface: &Interface,
    name: &str,
    arguments: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Result<Shader, Error> {
    let mut target = target.clone();
    // Its launcher computes no reciprocals.
    target.tuning.quick_division = false;
    let program = Program::link(Vec::new(), &target, &Options::default())?;
    let missing = || Error::internal("link", format_args!("`{name}` is not in the library"), "");
    let (callee, _) = library::find(name).ok_or_else(missing)?;
    let body = program.finish(callee)?;

    let mut f = Function::new(name, Vec::new());
    let mut b = Builder::new(&mut f, Function::ENTRY);
    let arguments = arguments(&mut b);
    b.call(callee, &arguments, &[]);
    b.end(Terminator::Return(Values::new()));
    inline_calls(&mut f, |_| Some(&body));
    compile(&program, interface, f)
}

/// A kernel that is the function `f`.
pub fn compile(program: &Program, interface: &Interface, f: Function) -> Result<Shader, Error> {
    let parameter = |&kind| Parameter { kind, name: None, type_name: None, qualifiers: Qualifiers::default() };
    let signature =
        Signature { parameters: interface.parameters.iter().map(parameter).collect(), ..Signature::default() };
    let group_size = [interface.group_size, 1, 1];
    let key = LaunchKey {
        group_size,
        enqueued_group_size: group_size,
        irregular: true,
        has_far_objects: true,
        images: interface.images.into(),
        ..Default::default()
    };
    program.complete(f, signature)?.compile(&key)
}
