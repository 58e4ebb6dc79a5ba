//! What a device does where Vulkan leaves the choice to it.

crate::switches::switches! {
    /// Behaviour that a probe shader can see. The default assumes the worst of the arithmetic.
    pub struct Behaviour {
        /// Single-precision `Fma` rounds once.
        pub fused_fma32: bool,
        /// Double-precision `Fma` rounds once.
        pub fused_fma64: bool,
        /// Single-precision denormals survive arithmetic.
        pub denormals32: bool,
        /// Double-precision denormals survive arithmetic.
        pub denormals64: bool,
        /// Division and square root are correctly rounded over the whole range.
        pub exact_divide_sqrt: bool,
        /// Loops stop in silence once a sub-group has used up a budget of trips.
        pub caps_loops: bool,
    }
}
