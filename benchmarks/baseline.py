"""The peers: what a designer would write with AeroSandbox's optimiser (IPOPT over Kulfan weights and NeuralFoil)."""

import aerosandbox as asb
import aerosandbox.numpy as anp
import neuralfoil
import numpy as np

STATIONS = np.linspace(0.02, 0.98, 49)


class _Study:
    """A variable section that is kept round-nosed and smooth, without which the optimum games the surrogate."""

    def __init__(self, lift, thickness, gap):
        self.camber = min(max(int(4 * lift), 0), 4)
        seed = asb.KulfanAirfoil(f"naca{self.camber}{4 * bool(self.camber)}{round(100 * max(thickness, 0.08)):02}")
        self.opti = asb.Opti()
        upper = self.opti.variable(seed.upper_weights, lower_bound=-0.25, upper_bound=0.8)
        lower = self.opti.variable(seed.lower_weights, lower_bound=-0.8, upper_bound=0.5)
        nose = self.opti.variable(seed.leading_edge_weight, lower_bound=-1, upper_bound=1)
        self.foil = asb.KulfanAirfoil(
            upper_weights=upper, lower_weights=lower, leading_edge_weight=nose, TE_thickness=gap
        )
        self.depth = self.foil.local_thickness(STATIONS)
        self.zigzag = anp.sum(anp.diff(anp.diff(upper)) ** 2) + anp.sum(anp.diff(anp.diff(lower)) ** 2)
        self.opti.subject_to([self.depth >= 0, upper[0] > 0.05, lower[0] < -0.05, self.zigzag < 0.1])

    def hold(self, value, limit):
        self.opti.subject_to([value >= limit["min"]] if "min" in limit else [])
        self.opti.subject_to([value <= limit["max"]] if "max" in limit else [])

    def least(self, cost):
        self.opti.minimize(cost)
        solution = self.opti.solve(max_iter=300, max_runtime=30, verbose=False, behavior_on_failure="return_last")
        return solution(self.foil).to_airfoil(n_coordinates_per_side=100).coordinates


def solve_brief(brief):
    """The least-drag coordinates for a brief whose points are given by lift."""
    shape, points = brief["geometry"], brief["point"]
    defaults = {"cl": None, "re": None, "weight": 1, "n_crit": 9, "xtr": 1}
    lift, re, weight, n_crit, xtr = (
        np.array([p.get(key, value) for p in points], float) for key, value in defaults.items()
    )
    stations, gap = shape.get("thickness_at", []), shape.get("te_gap", 0)
    study = _Study(lift.mean(), max(limit.get("min", 0) for limit in [shape.get("thickness", {}), *stations]), gap)
    alpha = study.opti.variable(9 * lift - study.camber, lower_bound=-8, upper_bound=18)

    def flow(angles):
        return study.foil.get_aero_from_neuralfoil(
            angles, re, n_crit=n_crit, xtr_upper=xtr, xtr_lower=xtr, model_size="xlarge"
        )

    aero = flow(alpha)
    study.opti.subject_to([aero["CL"] == lift, aero["analysis_confidence"] > 0.9])
    for i, point in enumerate(points):
        study.hold(aero["CM"][i], point.get("cm", {}))
        for name in (name for name in aero if "ue/vinf" in name and "cp_min" in point):
            study.hold(1 - aero[name][i] ** 2, point["cp_min"])
        if margin := point.get("stall_margin", {}).get("min"):
            study.hold(flow(alpha + margin + 0.25)["CL"][i] - flow(alpha + margin - 0.25)["CL"][i], {"min": 0})
    study.hold(study.depth, {key: value for key, value in shape.get("thickness", {}).items() if key == "max"})
    for station in stations:
        study.hold(study.foil.local_thickness(station["x"]), station)
    study.hold(anp.degrees(anp.arctan(50 * (study.depth[-1] - gap))), shape.get("te_angle", {}))
    study.hold(0.02 * anp.sum(study.depth), shape.get("area", {}))
    return study.least(100 * anp.sum(weight * aero["CD"]) / weight.sum())


def solve_target(wanted, point):
    """The smoothest coordinates with a given CL, CD, CM and thickness."""
    study = _Study(wanted["cl"] - 0.11 * point["alpha"], wanted["thickness"], 0)
    aero = study.foil.get_aero_from_neuralfoil(point["alpha"], point["re"], model_size="xlarge")
    # A maximum is not smooth, so the peak is held at 30% of the chord.
    study.hold(study.depth, {"max": wanted["thickness"] + 9e-4})
    study.hold(study.foil.local_thickness(0.3), {"min": wanted["thickness"] - 9e-4})
    study.opti.subject_to([aero["CL"] == wanted["cl"], aero["CD"] / wanted["cd"] == 1, aero["CM"] == wanted["cm"]])
    return study.least(study.zigzag)


def analyse_files(paths):
    """AeroSandbox's reader and one NeuralFoil call for each file."""
    return [neuralfoil.get_aero_from_dat_file(path, 0, 2e6, model_size="xlarge") for path in paths]
