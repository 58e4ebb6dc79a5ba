//! OpenCL C as applications really supply it.

use scoria_conformance::{Route, args, testing};

#[test]
fn a_kernel_gives_the_same_answer_by_every_route() {
    let cl = testing::client();
    for route in Route::ALL {
        let program = cl.build(route, "kernel void scale(global int *x, int by) { x[get_global_id(0)] *= by; }");
        let mut data = [1, 2, 3];
        cl.run(&program, "scale", 3, args![&mut data, 10]);
        assert_eq!(data, [10, 20, 30], "{route:?}");
    }
}
