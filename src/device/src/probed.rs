//! What a device does where Vulkan leaves the choice to it.

crate::switches::switches! {
    /// ProbedProperties that a probe shader can see. The default assumes the worst of the arithmetic.
    pub struct ProbedProperties {
        /// Single-precision `Fma` rounds once.
        pub fused_fma32: bool,
        /// Double-precision `Fma` rounds once.
        pub fused_fma64: bool,
        /// Single-precision denormals survive arithmetic.
        pub denormals32: bool,
        /// Double-precision denormals survive arithmetic.
        pub denormals64: bool,
        /// Halves are rounded to the nearest even without a mode that says so.
        pub nearest_by_default16: bool,
        /// So are floats.
        pub nearest_by_default32: bool,
        /// So are doubles.
        pub nearest_by_default64: bool,
        /// Denormal halves survive every operation without a mode that says so.
        pub denormals_by_default16: bool,
        /// So do floats.
        pub denormals_by_default32: bool,
        /// So do doubles.
        pub denormals_by_default64: bool,
        /// Some single-precision arithmetic keeps denormals, and some flushes them.
        pub uneven_denormals32: bool,
        /// A conversion is not rounded if another follows it.
        pub merges_conversions: bool,
        /// Nor is a product or a sum of floats or doubles, whatever `NoContraction` says.
        pub merges_arithmetic: bool,
        /// The same of halves.
        pub merges_arithmetic16: bool,
        /// Division and square root are correctly rounded over the whole range.
        pub exact_divide_sqrt: bool,
        /// The same of doubles alone.
        pub exact_divide_sqrt64: bool,
        /// Single-precision `Sqrt` errs by at most an ulp, and knows the special values.
        pub tight_sqrt: bool,
        /// So does `Exp2` where its result is normal, and it is exact at whole numbers.
        pub tight_exp2: bool,
        /// So does `Log2`, even near 1, and it is exact at powers of two.
        pub tight_log2: bool,
        /// Like `tight_sqrt`, with up to 2.25 ulp.
        pub close_sqrt: bool,
        /// Like `tight_exp2`, with up to 2.25 ulp.
        pub close_exp2: bool,
        /// Like `tight_log2`, with up to 2.25 ulp, and only for operands below 1/2 or above 2.
        pub close_log2: bool,
        /// Single-precision `Ldexp` and `Frexp` do what C's do, for every operand.
        pub ldexp32: bool,
        /// The same in double precision, denormals included.
        pub ldexp64: bool,
        /// Conversions between half and single precision round to even and keep denormals.
        pub half_conversions: bool,
        /// `NMin` and `NMax` give the operand that is not a NaN.
        pub min_max_numbers: bool,
        /// Loops stop in silence once a sub-group has used up a budget of iterations.
        pub caps_loops: bool,
        /// Texture units blend bytes in so few bits that the result can be a whole step off.
        pub coarse_blends: bool,
    }
}

impl ProbedProperties {
    /// What AMD documents of the Navi 21.
    pub const NAVI21: Self = Self {
        fused_fma32: true,
        fused_fma64: true,
        denormals32: true,
        denormals64: true,
        tight_sqrt: true,
        tight_exp2: true,
        tight_log2: true,
        close_sqrt: true,
        close_exp2: true,
        close_log2: true,
        ldexp32: true,
        ldexp64: true,
        half_conversions: true,
        min_max_numbers: true,
        ..Self::NONE
    };

    /// Whether quotients and roots of doubles are correctly rounded.
    pub fn divides_doubles_exactly(&self) -> bool {
        self.exact_divide_sqrt || self.exact_divide_sqrt64
    }

    /// Whether the driver merges any operations that must each be rounded.
    pub fn merges_operations(&self) -> bool {
        self.merges_conversions || self.merges_arithmetic || self.merges_arithmetic16
    }

    /// Takes a property to hold, or all those of a GPU, and tells whether there is any of that name.
    #[must_use]
    pub fn assume(&mut self, name: &str) -> bool {
        if name == "navi21" {
            return Self::NAVI21.entries().filter(|&(_, holds)| holds).all(|(name, _)| self.set(&name, true));
        }
        self.set(name, true)
    }
}
