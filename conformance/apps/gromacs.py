"""GROMACS, with the short-range forces in a box of water on the device."""

import math
import re
from functools import partial
from pathlib import Path

from .application import Application, Case, Failure, Report, Sandbox, ask

TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
"""
PARAMETERS = "nsteps = 4\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\n"


def simulate(gmx: Path, forces_on: str, sandbox: Sandbox) -> float:
    """Returns the potential energy of the first step."""
    if not (sandbox.home / "topol.tpr").exists():
        (sandbox.home / "topol.top").write_text(TOPOLOGY)
        (sandbox.home / "grompp.mdp").write_text(PARAMETERS)
        sandbox.run(gmx, "solvate", "-cs", "-box", "2.6", "-o", "conf.gro", "-p", "topol.top", timed=False)
        sandbox.run(gmx, "grompp", timed=False)
    # Over OpenCL it refuses NVIDIA's GPUs from Volta on, and any of Intel's unless it was built for them.
    command = ["mdrun", "-nt", "1", "-nb", forces_on, "-pme", "cpu", "-g", f"{forces_on}.log"]
    sandbox.run(gmx, *command, timed=forces_on == "gpu", GMX_GPU_DISABLE_COMPATIBILITY_CHECK="1")
    energies = (sandbox.home / f"{forces_on}.log").read_text().partition("Energies (kJ/mol)")[2]
    table = re.search(r"(.*Potential).*\n(.*)", energies)
    if not table:
        raise Failure("it printed no energy")
    return float(table[2][: len(table[1])].split()[-1])


def run(gmx: Path, sandbox: Sandbox) -> Report:
    """Its kernels count on a vendor's number of lanes in step, so that they build is a part of its own."""
    expected = simulate(gmx, "cpu", sandbox)
    try:
        found = simulate(gmx, "gpu", sandbox)
    except Failure:
        found = math.nan
    is_right = math.isclose(found, expected, rel_tol=1e-4)
    return Report(
        f"energy {found:g} for {expected:g}",
        parts={"kernels": "pass" if sandbox.kernels() else "fail", "energy": "pass" if is_right else "fail"},
    )


def load(tools: Path) -> Application:
    gmx = tools / "gromacs/bin/gmx"
    version = ask(r"GROMACS version: +([\d.]+)", gmx, "--version")
    return Application(version, [Case("water", partial(run, gmx))], falls_back=True)
