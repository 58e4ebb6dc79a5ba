//! The instructions that compute one expression of their operands, and the comparisons.

use super::{
    Refusal,
    function::Translator,
    types::{Kind, Type},
};

const INTEGERS: &str = "u16 u32 u64 s16 s32 s64";
const NARROW: &str = "u16 u32 s16 s32";
const WORD: &str = "u32 s32";
const WORDS: &str = "u32 u64 s32 s64";
const SIGNED: &str = "s16 s32 s64";
const BITS: &str = "b16 b32 b64";
const LOGIC: &str = "b16 b32 b64 pred";
const FLOATS: &str = "f32 f64";
const ANY: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";

/// Each form has a name with its modifiers, the types that it may have, its operands, and its value.
///
/// The operands are the result, and then `a`, `b` and so on. A letter gives the type of each: `t` is the instruction's
/// own, `w` twice as wide, `u` a `uint`, `p` a predicate, and `s` the instruction's second type. `-` is no result.
/// In the value, `U` is the own type made unsigned, `W` is twice as wide, and `N` is the own type's bits.
#[rustfmt::skip]
const FORMS: &[(&str, &str, &str, &str)] = &[
    ("add",          INTEGERS,  "ttt",    "a + b"),
    ("sub",          INTEGERS,  "ttt",    "a - b"),
    ("add.sat",      "s32",     "ttt",    "add_sat(a, b)"),
    ("sub.sat",      "s32",     "ttt",    "sub_sat(a, b)"),
    ("mul.lo",       INTEGERS,  "ttt",    "a * b"),
    ("mul.hi",       INTEGERS,  "ttt",    "mul_hi(a, b)"),
    ("mul.wide",     NARROW,    "wtt",    "(W)a * b"),
    ("mad.lo",       INTEGERS,  "tttt",   "a * b + c"),
    ("mad.hi",       INTEGERS,  "tttt",   "mul_hi(a, b) + c"),
    ("mad.hi.sat",   "s32",     "tttt",   "add_sat(mul_hi(a, b), c)"),
    ("mad.wide",     NARROW,    "wttw",   "(W)a * b + c"),
    ("mul24.lo",     WORD,      "ttt",    "(a << 8 >> 8) * (b << 8 >> 8)"),
    ("mul24.hi",     WORD,      "ttt",    "(W)(a << 8 >> 8) * (b << 8 >> 8) >> 16"),
    ("mad24.lo",     WORD,      "tttt",   "(a << 8 >> 8) * (b << 8 >> 8) + c"),
    ("mad24.hi",     WORD,      "tttt",   "((W)(a << 8 >> 8) * (b << 8 >> 8) >> 16) + c"),
    ("sad",          INTEGERS,  "tttt",   "abs_diff(a, b) + c"),
    ("div",          INTEGERS,  "ttt",    "a / b"),
    ("rem",          INTEGERS,  "ttt",    "a % b"),
    ("abs",          SIGNED,    "tt",     "abs(a)"),
    ("neg",          SIGNED,    "tt",     "-a"),
    ("min",          INTEGERS,  "ttt",    "min(a, b)"),
    ("max",          INTEGERS,  "ttt",    "max(a, b)"),
    ("dp4a",         WORD,      "utsu",   "dot_bytes(a, b, c)"),
    ("dp2a.lo",      WORD,      "utsu",   "dot_shorts(a, b, c)"),
    ("dp2a.hi",      WORD,      "utsu",   "dot_shorts(a, b >> 16, c)"),

    ("add.cc",       WORDS,     "ttt",    "add_carry((U)a, (U)b, 0, &carry)"),
    ("addc",         WORDS,     "ttt",    "a + b + carry"),
    ("addc.cc",      WORDS,     "ttt",    "add_carry((U)a, (U)b, carry, &carry)"),
    ("sub.cc",       WORDS,     "ttt",    "subtract_borrow((U)a, (U)b, 0, &carry)"),
    ("subc",         WORDS,     "ttt",    "a - b - carry"),
    ("subc.cc",      WORDS,     "ttt",    "subtract_borrow((U)a, (U)b, carry, &carry)"),
    ("mad.lo.cc",    WORDS,     "tttt",   "add_carry((U)(a * b), (U)c, 0, &carry)"),
    ("mad.hi.cc",    WORDS,     "tttt",   "add_carry((U)mul_hi(a, b), (U)c, 0, &carry)"),
    ("madc.lo",      WORDS,     "tttt",   "a * b + c + carry"),
    ("madc.hi",      WORDS,     "tttt",   "mul_hi(a, b) + c + carry"),
    ("madc.lo.cc",   WORDS,     "tttt",   "add_carry((U)(a * b), (U)c, carry, &carry)"),
    ("madc.hi.cc",   WORDS,     "tttt",   "add_carry((U)mul_hi(a, b), (U)c, carry, &carry)"),

    ("and",          LOGIC,     "ttt",    "a & b"),
    ("or",           LOGIC,     "ttt",    "a | b"),
    ("xor",          LOGIC,     "ttt",    "a ^ b"),
    ("not",          BITS,      "tt",     "~a"),
    ("not",          "pred",    "tt",     "!a"),
    ("cnot",         BITS,      "tt",     "!a"),
    ("lop3",         "b32",     "ttttt",  "look_up(a, b, c, d)"),
    ("shl",          BITS,      "ttu",    "b < N ? a << b : 0"),
    ("shr",          SIGNED,    "ttu",    "a >> min(b, N - 1)"),
    ("shr",          "b16 b32 b64 u16 u32 u64", "ttu", "b < N ? a >> b : 0"),
    ("shf.l.wrap",   "b32",     "tttt",   "upsample(b, a) << (c & 31) >> 32"),
    ("shf.l.clamp",  "b32",     "tttt",   "upsample(b, a) << min(c, N) >> 32"),
    ("shf.r.wrap",   "b32",     "tttt",   "upsample(b, a) >> (c & 31)"),
    ("shf.r.clamp",  "b32",     "tttt",   "upsample(b, a) >> min(c, N)"),
    ("popc",         "b32 b64", "ut",     "popcount(a)"),
    ("clz",          "b32 b64", "ut",     "clz(a)"),
    ("brev",         "b32 b64", "tt",     "bit_reverse(a)"),
    ("bfind",        WORDS,     "ut",     "N - 1 - clz(a < 0 ? ~a : a)"),
    ("bfind.shiftamt", WORDS,   "ut",     "(a < 0 ? ~a : a) ? clz(a < 0 ? ~a : a) : -1"),
    ("bfe",          WORDS,     "ttuu",   "extract_field(a, b & 255, c & 255)"),
    ("bfi",          "b32 b64", "tttuu",  "insert_field(a, b, c & 255, d & 255)"),
    ("prmt",         "b32",     "tttt",   "permute(a, b, c)"),
    ("prmt.f4e",     "b32",     "tttt",   "permute_by_mode(a, b, c, 0x6543543243213210)"),
    ("prmt.b4e",     "b32",     "tttt",   "permute_by_mode(a, b, c, 0x0123701267015670)"),
    ("prmt.rc8",     "b32",     "tttt",   "permute_by_mode(a, b, c, 0x3333222211110000)"),
    ("prmt.ecl",     "b32",     "tttt",   "permute_by_mode(a, b, c, 0x3333322232113210)"),
    ("prmt.ecr",     "b32",     "tttt",   "permute_by_mode(a, b, c, 0x3210221011100000)"),
    ("prmt.rc16",    "b32",     "tttt",   "permute_by_mode(a, b, c, 0x3232101032321010)"),
    ("selp",         ANY,       "tttp",   "c ? a : b"),
    ("slct",         ANY,       "ttts",   "c >= 0 ? a : b"),

    ("add",          FLOATS,    "ttt",    "a + b"),
    ("sub",          FLOATS,    "ttt",    "a - b"),
    ("mul",          FLOATS,    "ttt",    "a * b"),
    ("fma",          FLOATS,    "tttt",   "fma(a, b, c)"),
    ("mad",          FLOATS,    "tttt",   "fma(a, b, c)"),
    ("abs",          FLOATS,    "tt",     "fabs(a)"),
    ("neg",          FLOATS,    "tt",     "-a"),
    ("min",          FLOATS,    "ttt",    "fmin(a, b)"),
    ("max",          FLOATS,    "ttt",    "fmax(a, b)"),
    ("copysign",     FLOATS,    "ttt",    "copysign(b, a)"),
    // These three are correctly rounded, which OpenCL C promises only of doubles.
    ("div",          FLOATS,    "ttt",    "(double)a / (double)b"),
    ("rcp",          FLOATS,    "tt",     "1.0 / (double)a"),
    ("sqrt",         FLOATS,    "tt",     "sqrt((double)a)"),
    ("div.full",     "f32",     "ttt",    "a / b"),
    ("div.approx",   "f32",     "ttt",    "native_divide(a, b)"),
    ("rcp.approx",   FLOATS,    "tt",     "1 / a"),
    ("sqrt.approx",  "f32",     "tt",     "sqrt(a)"),
    ("rsqrt.approx", FLOATS,    "tt",     "rsqrt(a)"),
    ("sin.approx",   "f32",     "tt",     "native_sin(a)"),
    ("cos.approx",   "f32",     "tt",     "native_cos(a)"),
    ("lg2.approx",   "f32",     "tt",     "native_log2(a)"),
    ("ex2.approx",   "f32",     "tt",     "native_exp2(a)"),
    ("tanh.approx",  "f32",     "tt",     "tanh(a)"),
    ("testp.finite",     FLOATS, "pt",    "isfinite(a)"),
    ("testp.infinite",   FLOATS, "pt",    "isinf(a)"),
    ("testp.number",     FLOATS, "pt",    "!isnan(a)"),
    ("testp.notanumber", FLOATS, "pt",    "isnan(a)"),
    ("testp.normal",     FLOATS, "pt",    "isnormal(a) || as_bits(fabs(a)) == 0"),
    ("testp.subnormal",  FLOATS, "pt",    "isfinite(a) && !isnormal(a) && as_bits(fabs(a)) != 0"),

    ("activemask",       "b32",  "t",     "ballot(true)"),
    ("vote.ballot",      "b32",  "tp",    "ballot(a)"),
    ("vote.any",         "pred", "pp",    "ballot(a)"),
    ("vote.all",         "pred", "pp",    "!ballot(!a)"),
    ("vote.uni",         "pred", "pp",    "!ballot(a) | !ballot(!a)"),
    ("vote.sync.ballot", "b32",  "tpu",   "ballot(a) & b"),
    ("vote.sync.any",    "pred", "ppu",   "ballot(a) & b"),
    ("vote.sync.all",    "pred", "ppu",   "!(ballot(!a) & b)"),
    ("vote.sync.uni",    "pred", "ppu",   "!(ballot(a) & b) | !(ballot(!a) & b)"),
    ("shfl.up",          "b32",  "tttt",  "shuffle_up(a, b, c, &is_valid)"),
    ("shfl.down",        "b32",  "tttt",  "shuffle_down(a, b, c, &is_valid)"),
    ("shfl.bfly",        "b32",  "tttt",  "shuffle_butterfly(a, b, c, &is_valid)"),
    ("shfl.idx",         "b32",  "tttt",  "shuffle_index(a, b, c, &is_valid)"),
    ("shfl.sync.up",     "b32",  "ttttt", "shuffle_up(a, b, c, &is_valid)"),
    ("shfl.sync.down",   "b32",  "ttttt", "shuffle_down(a, b, c, &is_valid)"),
    ("shfl.sync.bfly",   "b32",  "ttttt", "shuffle_butterfly(a, b, c, &is_valid)"),
    ("shfl.sync.idx",    "b32",  "ttttt", "shuffle_index(a, b, c, &is_valid)"),

    ("bar.warp.sync",    "",     "-u",    "warp_barrier()"),
    ("bar.sync",         "",     "-u",    "barrier(ALL_MEMORY)"),
    ("bar.red.popc",     "u32",  "tup",   "(barrier(ALL_MEMORY), work_group_reduce_add(b))"),
    ("bar.red.and",      "pred", "pup",   "(barrier(ALL_MEMORY), work_group_all(b))"),
    ("bar.red.or",       "pred", "pup",   "(barrier(ALL_MEMORY), work_group_any(b))"),
    ("membar.cta",       "",     "-",     "FENCE(seq_cst, work_group)"),
    ("membar.gl",        "",     "-",     "FENCE(seq_cst, device)"),
    ("membar.sys",       "",     "-",     "FENCE(seq_cst, all_svm_devices)"),
    ("fence.cta",        "",     "-",     "FENCE(seq_cst, work_group)"),
    ("fence.gpu",        "",     "-",     "FENCE(seq_cst, device)"),
    ("fence.sys",        "",     "-",     "FENCE(seq_cst, all_svm_devices)"),
    // It may sleep for no time.
    ("nanosleep",        "u32",  "-t",    "(void)a"),
];

/// Each comparison with its expression. The four in the middle are for unsigned integers.
#[rustfmt::skip]
const COMPARISONS: [(&str, &str); 18] = [
    ("eq", "a == b"), ("ne", "a < b || a > b"), ("lt", "a < b"), ("le", "a <= b"), ("gt", "a > b"), ("ge", "a >= b"),
    ("lo", "a < b"), ("ls", "a <= b"), ("hi", "a > b"), ("hs", "a >= b"),
    ("equ", "!(a < b || a > b)"), ("neu", "a != b"), ("ltu", "!(a >= b)"), ("leu", "!(a > b)"), ("gtu", "!(a <= b)"),
    ("geu", "!(a < b)"), ("num", "a == a && b == b"), ("nan", "a != a || b != b"),
];

impl Translator<'_> {
    /// Translates one of the [`FORMS`].
    pub(super) fn compute(&mut self) -> Result<(), Refusal> {
        if self.opcode == "prefetch" {
            self.modifiers.clear();
            return Ok(());
        }
        let ty = self.types.first().copied().unwrap_or(Type::U32);
        let flushes = self.take(&["ftz"]).is_some();
        let saturates = ty.is_float() && self.take(&["sat"]).is_some();
        // These name what happens anyway.
        match self.opcode {
            "bar" | "barrier" => self.take(&["aligned", "cta"]),
            "fence" => self.take(&["sc", "acq_rel"]),
            _ => self.take(&["rn"]),
        };
        let opcode = if self.opcode == "barrier" { "bar" } else { self.opcode };
        let has_name = |name: &str| {
            let mut parts = name.split('.');
            parts.next() == Some(opcode)
                && parts.clone().count() == self.modifiers.len()
                && parts.all(|part| self.modifiers.contains(&part))
        };
        let has_type = |types: &str| types.split(' ').any(|name| Type::parse(name) == self.types.first().copied());
        let form = FORMS.iter().find(|(name, types, ..)| has_name(name) && has_type(types));
        let &(_, _, letters, value) = form.ok_or_else(|| self.unknown())?;
        self.modifiers.clear();

        // Only integers of a word and floats can be a second type, and only `slct` takes a float.
        let second = self.types.get(1).filter(|it| it.bits == 32 && (opcode == "slct" || !it.is_float()));
        if self.types.len() > 1 + usize::from(letters.contains('s')) {
            return Err(self.unknown());
        }
        let wide = Type { bits: 64.min(2 * ty.bits), ..ty };
        let type_of = |letter| match letter {
            't' => Some(ty),
            'w' => Some(wide),
            'p' => Some(Type::PREDICATE),
            's' => second.copied(),
            _ => Some(Type::U32),
        };
        let types = letters.chars().filter(|&letter| letter != '-').map(type_of).collect::<Option<Vec<_>>>();
        let types = types.ok_or_else(|| self.unknown())?;
        let arguments = self.all_arguments();
        if arguments.len() != types.len() {
            return Err(self.miscounted());
        }

        let results = usize::from(!letters.starts_with('-'));
        self.emit(format!("typedef {} U; typedef {} W", ty.as_unsigned().c_name(), wide.c_name()));
        self.emit(format!("const uint N = {}; bool is_valid = true", ty.bits));
        for ((argument, &ty), name) in arguments.iter().zip(&types).skip(results).zip('a'..) {
            let value = flushed(self.read(argument, ty)?, ty, flushes);
            self.emit(format!("{} {name} = {value}", ty.c_name()));
        }
        if results == 0 {
            self.emit(value.into());
            return Ok(());
        }
        let value = if types[0].is_float() { format!("({})({value})", types[0].c_name()) } else { value.into() };
        let value = flushed(if saturates { format!("saturate({value})") } else { value }, types[0], flushes);
        self.write_pair(&arguments[0], types[0], &value, "is_valid")
    }

    /// Translates `setp`, which gives a predicate and perhaps its complement, or `set`, which gives a number.
    pub(super) fn compare(&mut self) -> Result<(), Refusal> {
        let (result, ty) = match (self.opcode, &self.types[..]) {
            ("setp", &[ty]) => (Type::PREDICATE, ty),
            ("set", &[result @ Type { bits: 32, .. }, ty]) => (result, ty),
            _ => return Err(self.unknown()),
        };
        let flushes = self.take(&["ftz"]).is_some();
        let comparison = COMPARISONS.iter().find(|(name, _)| self.take(&[name]).is_some());
        let (name, test) = *comparison.ok_or_else(|| self.unknown())?;
        let test = if name == "ne" && !ty.is_float() { "a != b" } else { test };
        let combination = self.take(&["and", "or", "xor"]);
        let (destination, a, b, rest) = match (self.all_arguments(), combination) {
            ([destination, a, b], None) => (destination, a, b, String::new()),
            ([destination, a, b, c], Some(name)) => {
                let operator = match name {
                    "and" => '&',
                    "or" => '|',
                    _ => '^',
                };
                (destination, a, b, format!(" {operator} {}", self.read(c, Type::PREDICATE)?))
            }
            _ => return Err(self.miscounted()),
        };
        for (name, argument) in [('a', a), ('b', b)] {
            self.emit(format!("{} {name} = {}", ty.c_name(), flushed(self.read(argument, ty)?, ty, flushes)));
        }
        self.emit(format!("int holds = ({test}){rest}, fails = !({test}){rest}"));
        let is_mask = !matches!(result.kind, Kind::Float | Kind::Predicate);
        self.write_pair(destination, result, if is_mask { "-holds" } else { "holds" }, "fails")
    }
}

/// Applies `.ftz`, which concerns only single precision.
pub(super) fn flushed(value: String, ty: Type, flushes: bool) -> String {
    if flushes && ty.is_float() && ty.bits == 32 { format!("flush({value})") } else { value }
}
