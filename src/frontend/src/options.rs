//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::{iter::Peekable, path::PathBuf};

use crate::words;

/// The options of other compilers that bear only on speed or on what is logged. `*` stands for any ending.
const FOREIGN: &str = "-O -O0 -O1 -O2 -O3 -O4 -O5 -Os -Oz -Og \
    -cl-nv-verbose -cl-nv-maxrregcount* -cl-nv-opt-level* -cl-nv-arch* -nv-line-info \
    -fbin-* -fno-bin-* -save-temps* \
    -cl-intel-* -ze-intel-* -ze-opt-* -cl-auto-vectorize-* -auto-vectorize-* \
    -qcom-accelerate-16-bit* -qcom-sched-rule* -fkernel-unroller* -fno-kernel-unroller -fkernel-vectorizer* \
    -fno-kernel-vectorizer -funroll-loops -fno-unroll-loops";
/// Those whose value may be the next word.
const FOREIGN_WITH_VALUE: [&str; 3] = ["-cl-nv-maxrregcount", "-cl-nv-opt-level", "-cl-nv-arch"];

/// The call that an option string was given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `clBuildProgram`.
    Build,
    /// `clCompileProgram`.
    Compile,
    /// `clLinkProgram`.
    Link,
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standard {
    /// OpenCL C 1.0.
    Cl10,
    /// OpenCL C 1.1.
    Cl11,
    /// OpenCL C 1.2, which a program gets unless it asks for another.
    #[default]
    Cl12,
    /// OpenCL C 2.0.
    Cl20,
    /// OpenCL C 3.0.
    Cl30,
    /// OpenCL C 3.1.
    Cl31,
    /// C++ for OpenCL 1.0, which builds on OpenCL C 2.0.
    Cpp10,
    /// C++ for OpenCL 2021, which builds on OpenCL C 3.0.
    Cpp2021,
}

impl Standard {
    const ALL: [Self; 8] =
        [Self::Cl10, Self::Cl11, Self::Cl12, Self::Cl20, Self::Cl30, Self::Cl31, Self::Cpp10, Self::Cpp2021];

    pub(crate) fn is_cpp(self) -> bool {
        self >= Self::Cpp10
    }

    /// What clang is asked for. Version 3.1 differs from 3.0 only in its macros, and in requiring some extensions.
    pub(crate) fn base(self) -> Self {
        if self == Self::Cl31 { Self::Cl30 } else { self }
    }

    /// The value of `-cl-std` that selects it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cl10 => "CL1.0",
            Self::Cl11 => "CL1.1",
            Self::Cl12 => "CL1.2",
            Self::Cl20 => "CL2.0",
            Self::Cl30 => "CL3.0",
            Self::Cl31 => "CL3.1",
            Self::Cpp10 => "CLC++",
            Self::Cpp2021 => "CLC++2021",
        }
    }
}

/// What becomes of warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Warnings {
    /// They go to the build log.
    #[default]
    Log,
    /// `-w`, which wins over `-Werror`.
    Ignore,
    /// `-Werror`.
    Fail,
}

/// The floating-point options. Each is also set by the options that imply it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Math {
    /// `-cl-single-precision-constant`.
    pub single_precision_constant: bool,
    /// `-cl-denorms-are-zero`.
    pub denorms_are_zero: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide_sqrt: bool,
    /// `-cl-mad-enable`.
    pub mad_enable: bool,
    /// `-cl-no-signed-zeros`.
    pub no_signed_zeros: bool,
    /// `-cl-unsafe-math-optimizations`.
    pub unsafe_optimizations: bool,
    /// `-cl-finite-math-only`.
    pub finite_only: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed: bool,
}

/// A parsed option string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Each `-D` in order, as `name` or `name=definition`.
    defines: Vec<String>,
    /// Each `-I` in order.
    pub include_directories: Vec<PathBuf>,
    /// `-cl-std`.
    pub standard: Standard,
    /// Whether that was given.
    pub(crate) has_standard: bool,
    /// Options such as `-Wall` and `-Wno-unused-variable`, in order.
    warning_switches: Vec<String>,
    /// The floating-point options.
    pub math: Math,
    /// `-w` and `-Werror`.
    pub warnings: Warnings,
    /// `-cl-opt-disable`.
    pub opt_disable: bool,
    /// `-cl-uniform-work-group-size`. OpenCL C 1.x needs uniform groups with or without it.
    pub uniform_work_group_size: bool,
    /// `-cl-kernel-arg-info`. The SPIR-V keeps that information with or without it.
    pub kernel_arg_info: bool,
    /// `-g`, with which a kernel that cannot enqueue a command is told why.
    pub debug: bool,
    /// Whether the SPIR-V has the lines of the source, their text and the names of variables. No option sets it.
    pub lines: bool,
    /// `-create-library`.
    pub create_library: bool,
    /// `-enable-link-options`.
    pub enable_link_options: bool,
    /// The options that tune another compiler, and have no effect.
    ignored: Vec<String>,
}

/// What is wrong with an option string.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    /// The specification has no such option.
    #[error("unknown option `{0}`")]
    Unknown(String),
    /// A linker option was given to the compiler, or the reverse.
    #[error("`{option}` is not a {} option", if *stage == Stage::Link { "linker" } else { "compiler" })]
    Misplaced {
        /// The option.
        option: String,
        /// The call that it was given to.
        stage: Stage,
    },
    /// The string ends after `-D` or `-I`.
    #[error("`{0}` needs a value")]
    MissingValue(String),
    /// The value of `-D` does not start with an identifier.
    #[error("`-D {0}` does not name a macro")]
    BadMacro(String),
    /// `-cl-std` names no supported version.
    #[error("`-cl-std={0}` is none of CL1.0, CL1.1, CL1.2, CL2.0, CL3.0, CL3.1, CLC++ and CLC++2021")]
    UnknownStandard(String),
    /// A double quote is left open.
    #[error("the options have an unclosed quote")]
    UnclosedQuote,
    /// `-enable-link-options` came without `-create-library`.
    #[error("`-enable-link-options` needs `-create-library`")]
    LinkOptionsWithoutLibrary,
}

impl Options {
    /// Parses the option string of one call.
    pub fn parse(text: &str, stage: Stage) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = words::split(text)?.into_iter().peekable();
        while let Some(word) = words.next() {
            let linking = stage == Stage::Link;
            let belongs = if options.take_shared(&word) || options.take_foreign(&word, &mut words) {
                true
            } else if options.take_linker(&word) {
                linking
            } else if options.take_compiler(&word, &mut words)? {
                !linking
            } else {
                return Err(OptionError::Unknown(word));
            };
            if !belongs {
                return Err(OptionError::Misplaced { option: word, stage });
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        let math = &mut options.math;
        math.finite_only |= math.fast_relaxed;
        math.unsafe_optimizations |= math.fast_relaxed;
        math.no_signed_zeros |= math.unsafe_optimizations;
        math.mad_enable |= math.unsafe_optimizations;
        math.denorms_are_zero |= math.unsafe_optimizations;
        Ok(options)
    }

    /// Each `-D` in order, as `name` or `name=definition`.
    pub fn defines(&self) -> &[String] {
        &self.defines
    }

    /// Options such as `-Wall` and `-Wno-unused-variable`, in order.
    pub fn warning_switches(&self) -> &[String] {
        &self.warning_switches
    }

    /// What the build log should say of the options. `-Werror` concerns the source, so these stay warnings.
    pub fn log(&self) -> String {
        let ignored = self.ignored.iter().filter(|_| self.warnings != Warnings::Ignore);
        ignored.map(|option| format!("warning: `{option}` tunes another compiler, and is ignored\n")).collect()
    }

    /// Whether every launch's global size must be a multiple of its group size.
    pub fn needs_uniform_groups(&self) -> bool {
        self.uniform_work_group_size || self.standard < Standard::Cl20
    }

    fn take_shared(&mut self, word: &str) -> bool {
        match word {
            "-cl-denorms-are-zero" => self.math.denorms_are_zero = true,
            "-cl-no-signed-zeros" => self.math.no_signed_zeros = true,
            "-cl-unsafe-math-optimizations" => self.math.unsafe_optimizations = true,
            "-cl-finite-math-only" => self.math.finite_only = true,
            "-cl-fast-relaxed-math" => self.math.fast_relaxed = true,
            // Independent forward progress is never promised, so there is nothing to give up.
            "-cl-no-subgroup-ifp" => {}
            _ => return false,
        }
        true
    }

    fn take_foreign(&mut self, word: &str, rest: &mut Peekable<impl Iterator<Item = String>>) -> bool {
        let fits = |pattern: &str| pattern.strip_suffix('*').map_or(word == pattern, |start| word.starts_with(start));
        let is_foreign = FOREIGN.split(' ').any(fits);
        if is_foreign {
            let value = rest.next_if(|next| FOREIGN_WITH_VALUE.contains(&word) && !next.starts_with('-'));
            self.ignored.push(value.map_or_else(|| word.into(), |value| format!("{word} {value}")));
        }
        is_foreign
    }

    fn take_linker(&mut self, word: &str) -> bool {
        match word {
            "-create-library" => self.create_library = true,
            "-enable-link-options" => self.enable_link_options = true,
            _ => return false,
        }
        true
    }

    fn take_compiler(&mut self, word: &str, rest: &mut impl Iterator<Item = String>) -> Result<bool, OptionError> {
        let mut value = |joined: &str| match joined {
            "" => rest.next().ok_or_else(|| OptionError::MissingValue(word.into())),
            _ => Ok(joined.to_owned()),
        };
        if let Some(joined) = word.strip_prefix("-D") {
            let define = value(joined)?;
            // This also keeps clang from reading a value that starts with `@` as a file of further options.
            if !define.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                return Err(OptionError::BadMacro(define));
            }
            self.defines.push(define);
        } else if let Some(joined) = word.strip_prefix("-I") {
            self.include_directories.push(value(joined)?.into());
        } else if let Some(name) = word.strip_prefix("-cl-std=") {
            let plain = if name.eq_ignore_ascii_case("CLC++1.0") { "CLC++" } else { name };
            let standard = Standard::ALL.into_iter().find(|standard| standard.name().eq_ignore_ascii_case(plain));
            self.standard = standard.ok_or_else(|| OptionError::UnknownStandard(name.into()))?;
            self.has_standard = true;
        } else if is_warning_switch(word) {
            self.warning_switches.push(word.into());
        } else {
            match word {
                "-cl-single-precision-constant" => self.math.single_precision_constant = true,
                "-cl-fp32-correctly-rounded-divide-sqrt" => self.math.correctly_rounded_divide_sqrt = true,
                "-cl-mad-enable" => self.math.mad_enable = true,
                "-cl-opt-disable" => self.opt_disable = true,
                "-cl-uniform-work-group-size" => self.uniform_work_group_size = true,
                "-cl-kernel-arg-info" => self.kernel_arg_info = true,
                "-w" => self.warnings = Warnings::Ignore,
                "-Werror" if self.warnings == Warnings::Log => self.warnings = Warnings::Fail,
                "-g" => self.debug = true,
                // Aliasing rules are a licence that we do not use.
                "-Werror" | "-cl-strict-aliasing" => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

/// Whether an option turns warnings on or off. One with a comma, such as `-Wp,-MD`, would hand options to a tool.
fn is_warning_switch(word: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-+=#_".contains(c);
    word != "-Werror" && word.strip_prefix("-W").is_some_and(|name| name.chars().all(is_in_name))
}
