//! Sets of named truths.

/// Declares a struct of `bool`s, each named after its field with hyphens for underscores.
macro_rules! switches {
    ($(#[$doc:meta])* pub struct $name:ident { $($(#[$field_doc:meta])* pub $field:ident: bool,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: bool,)*
        }

        impl $name {
            /// No entry holds.
            pub const NONE: Self = Self { $($field: false,)* };

            /// The entries that hold in either.
            #[must_use]
            pub fn union(self, other: Self) -> Self {
                Self { $($field: self.$field || other.$field,)* }
            }

            /// Each entry's name, and whether it holds.
            pub fn entries(&self) -> impl Iterator<Item = (String, bool)> + use<> {
                [$((stringify!($field), self.$field)),*].into_iter().map(|(name, holds)| (name.replace('_', "-"), holds))
            }

            /// Sets the entry called `name`, and tells whether there is one.
            #[must_use]
            pub fn set(&mut self, name: &str, holds: bool) -> bool {
                match name.replace('-', "_").as_str() {
                    $(stringify!($field) => self.$field = holds,)*
                    _ => return false,
                }
                true
            }
        }
    };
}

pub(crate) use switches;
