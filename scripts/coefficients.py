#!/usr/bin/env python3
"""Derives the builtin library's constants and minimax polynomials.

Usage: scripts/coefficients.py > src/compiler/library/coefficients.cl
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import mpmath as mp

mp.mp.prec = 320

Real = Any  # mpmath has no type annotations.
Curve = Callable[[Real], Real]


@dataclass(frozen=True)
class Format:
    """A binary floating-point format, with its spelling in OpenCL C."""

    name: str
    precision: int
    bias: int
    suffix: str

    def round(self, value: Real) -> Real:
        return round_to(value, self.precision)

    def literal(self, value: Real) -> str:
        digits, exponent = float(self.round(value)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


SINGLE = Format("float", 24, 127, "f")
DOUBLE = Format("double", 53, 1023, "")


@dataclass(frozen=True)
class Fit:
    """Asks for the P that minimises the relative error of `target(x) = offset(x) + factor(x) * P(x)`."""

    name: str
    formula: str
    target: Curve
    offset: Curve
    factor: Curve
    # The interval and the number of terms, for each format that needs the polynomial.
    shapes: dict[Format, tuple[float, float, int]]


def round_to(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +mp.mpf(value)


def split(value: Real, *widths: int) -> list[Real]:
    """Writes `value` as a sum of terms with the given numbers of significant bits."""
    terms: list[Real] = []
    for width in widths:
        terms.append(round_to(value - sum(terms), width))
    return terms


def remez(fit: Fit, form: Format) -> tuple[list[Real], Real]:
    """Runs Remez's exchange on a dense grid. Returns rounded coefficients, highest first, and their error."""
    low, high, terms = fit.shapes[form]
    size = 40 * terms
    grid = [low + (high - low) * (1 - mp.cospi((i + mp.mpf(0.5)) / size)) / 2 for i in range(size)]
    targets = [fit.target(x) for x in grid]
    wanted = [(t - fit.offset(x)) / fit.factor(x) for x, t in zip(grid, targets, strict=True)]
    weights = [abs(fit.factor(x) / t) for x, t in zip(grid, targets, strict=True)]

    def errors(coefficients: list[Real]) -> list[Real]:
        return [(mp.polyval(coefficients, x) - y) * w for x, y, w in zip(grid, wanted, weights, strict=True)]

    def exchange(error: list[Real]) -> list[int]:
        runs = groupby(range(size), key=lambda i: error[i] > 0)
        peaks = [max(run, key=lambda i: abs(error[i])) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(error[peaks[0]]) < abs(error[peaks[-1]]) else -1)
        return peaks

    nodes = [(2 * i + 1) * size // (2 * terms + 2) for i in range(terms + 1)]
    while True:
        rows = [
            [grid[i] ** k for k in reversed(range(terms))] + [(-1) ** row / weights[i]] for row, i in enumerate(nodes)
        ]
        solution = list(mp.lu_solve(mp.matrix(rows), mp.matrix([wanted[i] for i in nodes])))[:-1]
        previous, nodes = nodes, exchange(errors(solution))
        if nodes == previous:
            rounded = [form.round(c) for c in solution]
            return rounded, max(abs(e) for e in errors(rounded))


def both(low: float, high: float, single: int, double: int) -> dict[Format, tuple[float, float, int]]:
    return {SINGLE: (low, high, single), DOUBLE: (low, high, double)}


def odd(name: str, function: Curve, limit: float, single: int, double: int) -> Fit:
    formula = f"{name}(x) = x + x^3 P(x^2)"
    shapes = both(0, limit**2, single, double)
    return Fit(name, formula, lambda z: function(mp.sqrt(z)), mp.sqrt, lambda z: z * mp.sqrt(z), shapes)


def one(_: Real) -> Real:
    return mp.mpf(1)


def zero(_: Real) -> Real:
    return mp.mpf(0)


def identity(x: Real) -> Real:
    return x


def square(x: Real) -> Real:
    return x * x


def scaled_erfc(q: Real) -> Real:
    x = (1 + 2 * q) / (0.5 - q)
    return mp.erfc(x) * mp.exp(x * x) * (x + 2) / 2


def stirling(t: Real) -> Real:
    return mp.exp(mp.loggamma(1 / t) + (1 / t - 0.5) * mp.log(t) + 1 / t)


FITS = [
    Fit("exp", "exp(x) = 1 + x P(x)", mp.exp, one, identity, both(-0.3467, 0.3467, 5, 11)),
    Fit("exp2", "2^x = 1 + x P(x)", lambda x: 2**x, one, identity, both(-0.5, 0.5, 5, 11)),
    Fit("expm1", "exp(x) - 1 = x + x^2 P(x)", mp.expm1, identity, square, both(-0.348, 0.348, 5, 11)),
    Fit("log", "log(1 + x) = x + x^2 P(x)", mp.log1p, identity, square, {SINGLE: (-0.2929, 0.4143, 8)}),
    Fit(
        "atanh",
        "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2)",
        lambda z: 2 * mp.atanh(mp.sqrt(z)),
        lambda z: mp.sqrt(z) * (2 + 2 * z / 3),
        lambda z: mp.sqrt(z) * z * z,
        both(0, 0.1716**2, 3, 7),
    ),
    Fit("cbrt", "cbrt(x) = P(x)", mp.cbrt, zero, one, both(1, 2, 4, 5)),
    odd("sin", mp.sin, 0.8, 3, 6),
    Fit("cos", "cos(x) = 1 + x^2 P(x^2)", lambda z: mp.cos(mp.sqrt(z)), one, identity, both(0, 0.8**2, 3, 7)),
    odd("tan", mp.tan, 0.8, 6, 14),
    odd("asin", mp.asin, 0.5, 5, 12),
    odd("atan", mp.atan, 1, 8, 20),
    odd("sinh", mp.sinh, 1, 3, 7),
    Fit("erf", "erf(x) = x + x P(x^2)", lambda z: mp.erf(mp.sqrt(z)), mp.sqrt, mp.sqrt, both(0, 1, 7, 12)),
    Fit(
        "erfc",
        "erfc(x) exp(x^2) (x + 2) / 2 = 1 + u P(u - 1/2), where u = x / (x + 2)",
        scaled_erfc,
        one,
        lambda q: q + 0.5,
        {SINGLE: (-0.5, 0.336, 8), DOUBLE: (-0.5, 0.432, 23)},
    ),
    Fit("gamma", "1 / gamma(1 + x) = 1 + x P(x)", lambda x: mp.rgamma(1 + x), one, identity, both(-0.5, 0.5, 8, 15)),
    Fit("stirling", "gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)", stirling, zero, one, both(0, 0.1, 4, 9)),
]


def constants(form: Format) -> dict[str, Real]:
    full = form.precision
    # A "HEAD" leaves room for an exact product with any exponent that the library meets.
    head = full - (8 if form is SINGLE else 12)
    piece = 12 if form is SINGLE else 32
    values = {
        "SQRT_HALF": mp.sqrt(0.5),
        "CBRT_2": mp.cbrt(2),
        "CBRT_4": mp.cbrt(4),
        "LOG2_10": mp.log(10, 2),
        "LOG2_E": 1 / mp.ln2,
        "LN_2": mp.ln2,
        "LN_10": mp.ln10,
        "INVERSE_PI": 1 / mp.pi,
        "TWO_BY_SQRT_PI": 2 / mp.sqrt(mp.pi),
        "DEGREES_PER_RADIAN": 180 / mp.pi,
        "RADIANS_PER_DEGREE": mp.pi / 180,
    }
    for names, value, widths in [
        ("LN_2_HEAD LN_2_TAIL", mp.ln2, (head, full)),
        ("LOG10_2_HEAD LOG10_2_TAIL", mp.log10(2), (head, full)),
        ("LOG10_E LOG10_E_LOW", 1 / mp.ln10, (full, full)),
        ("TWO_THIRDS TWO_THIRDS_LOW", mp.mpf(2) / 3, (full, full)),
        ("HALF_PI HALF_PI_LOW HALF_PI_LOWER", mp.pi / 2, (full, full, full)),
        ("HALF_PI_1 HALF_PI_2 HALF_PI_3 HALF_PI_4", mp.pi / 2, (piece, piece, piece, full)),
    ]:
        values.update(zip(names.split(), split(value, *widths), strict=True))
    # The least arguments whose results are infinite, and normal.
    for name, log_2 in [("EXP", mp.ln2), ("EXP10", mp.log10(2))]:
        for limit, exponent in [("OVERFLOW", form.bias + 1), ("UNDERFLOW", 1 - form.bias)]:
            values[f"{name}_{limit}"] = mp.fmul(log_2, exponent, prec=full, rounding="c")
    return values


def print_two_by_pi() -> None:
    words = 19
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * words))
    digits = [f"{bits >> 64 * i & (2**64 - 1):#018x}UL" for i in reversed(range(words + 1))]
    print(f"#define QUARTER_PI_FIXED {int(mp.ldexp(mp.pi, 62)):#x}UL\n")
    print("// 2 / pi in base 2^64, from its integer part down.")
    for i in range(1, 5):
        print(f"#define TWO_BY_PI_{i} {digits[i]}")
    print("static constant ulong two_by_pi[] = {")
    for i in range(0, len(digits), 5):
        print(f"    {', '.join(digits[i : i + 5])},")
    print("};")


def print_polynomial(fit: Fit, form: Format) -> None:
    coefficients, error = remez(fit, form)
    low, high, _ = fit.shapes[form]
    print(f"\n// {fit.formula}; P on [{low:.4g}, {high:.4g}]; relative error 2^{float(mp.log(error, 2)):.1f}.")
    print(f"HELPER {form.name} {fit.name}_polynomial({form.name} x) {{")
    print(f"    {form.name} p = {form.literal(coefficients[0])};")
    for coefficient in coefficients[1:-1]:
        print(f"    p = mul_add(p, x, {form.literal(coefficient)});")
    print(f"    return mul_add(p, x, {form.literal(coefficients[-1])});\n}}")


def main() -> None:
    print("// Written by scripts/coefficients.py. Change that script, not this file.\n")
    doubles = constants(DOUBLE)
    for name, value in constants(SINGLE).items():
        print(f"#define {name} BY_WIDTH({SINGLE.literal(value)}, {DOUBLE.literal(doubles[name])})")
    print_two_by_pi()
    for fit in FITS:
        for form in fit.shapes:
            print_polynomial(fit, form)


if __name__ == "__main__":
    main()
