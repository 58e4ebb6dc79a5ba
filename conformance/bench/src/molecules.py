"""Steps a box of water with OpenMM. It answers rounds as the benchmarks' own workers do."""

import os
import sys
import time

import openmm
from openmm import app, unit

# For each benchmark, the box's side in nanometres and the steps in a sample.
SIZES = {"openmm-next": (3, 10), "openmm-large": (6, 100)}


def context(system: openmm.System, box: app.Modeller, platform: str) -> openmm.Context:
    made = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName(platform))
    made.setPositions(box.positions)
    return made


def energy(of: openmm.Context) -> float:
    return float(of.getState(getEnergy=True).getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole))


def main() -> None:
    # OpenMM prints its warnings on standard output.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    side, steps = SIZES[sys.argv[1]]
    field, box = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=openmm.Vec3(side, side, side))
    system = field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9, constraints=app.HBonds)
    timed = context(system, box, "OpenCL")
    print("ready", file=answers)
    for _ in sys.stdin:
        start = time.perf_counter()
        timed.getIntegrator().step(steps)
        timed.getState(getPositions=True)
        print((time.perf_counter() - start) / steps, file=answers)
    box.positions = timed.getState(getPositions=True).getPositions()
    found, right = energy(timed), energy(context(system, box, "Reference"))
    if not abs(found - right) < 1e-3 * abs(right):
        sys.exit(f"the energy is {found}, not {right}")


main()
