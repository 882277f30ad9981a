"""Sections for CAD programs, and their names."""

import io

import ezdxf
import numpy as np
import pytest
import shapely
from scipy.interpolate import BSpline

import airfoilgen
from airfoilgen.files.library import database_paths
from airfoilgen.files.reader import read_section
from airfoilgen.files.spline import surface_splines
from airfoilgen.files.writers import render
from airfoilgen.geometry.flap import deflected
from airfoilgen.geometry.measures import FLAT_CURVATURE

CHORD = 240


def reversals(curve):
    step = np.diff(curve @ [1, 1j])
    curvature = 2 * np.angle(step[1:] / step[:-1]) / (np.abs(step[1:]) + np.abs(step[:-1]))
    return np.count_nonzero(np.diff(np.sign(curvature[np.abs(curvature) > FLAT_CURVATURE])))


def test_a_spline_is_close_adds_no_reversal_and_closes(model):
    sharp_and_blunt = airfoilgen.fit(database_paths()[::300]).coordinates
    for points in [*model.generate(n=16, raw=True).coordinates, *sharp_and_blunt]:
        drawing = ezdxf.read(io.StringIO(render("spline", "wing", points, CHORD)))
        assert drawing.units == ezdxf.units.MM and not drawing.audit().has_errors
        surfaces = []
        for entity, own in zip(drawing.query("SPLINE"), (points[:101], points[100:]), strict=True):
            curve = BSpline(np.array(entity.knots), np.array(entity.control_points)[:, :2] / CHORD, entity.dxf.degree)
            surfaces.append(curve(np.linspace(0, entity.knots[-1], 1500)))
            assert shapely.distance(shapely.LineString(surfaces[-1]), shapely.points(own)).max() < 2e-5
            assert reversals(surfaces[-1]) <= reversals(own) and len(entity.control_points) < 80
        upper, lower = surfaces
        base = [np.array([line.dxf.start, line.dxf.end])[:, :2] / CHORD for line in drawing.query("LINE")]
        edges = [shapely.LineString(edge.round(12)) for edge in (upper, lower, *base)]
        (face,) = shapely.polygonize(edges).geoms
        assert face.area == pytest.approx(shapely.Polygon(points).area, rel=1e-3)


@pytest.mark.parametrize("flap", [-25, -3, 8, 25])
def test_a_spline_follows_a_flaps_hinge(flap):
    points = deflected(airfoilgen.fit("naca2412").ordinates[0], flap, 0.75, 0.5)
    curves = [BSpline(knots, control, 3)(np.linspace(0, knots[-1], 5000)) for control, knots in surface_splines(points)]
    assert shapely.distance(shapely.MultiLineString(curves), shapely.points(points)).max() < 2e-5


def test_xyz_has_no_heading_and_a_chord_of_1_mm_is_told(cli, tmp_path):
    assert "chord of 1 mm" in cli("fit", "naca2412", "--format", "spline", "--out", tmp_path / "unit")[2]
    assert "1 mm" not in cli("fit", "naca2412", "--format", "xyz", "--chord", CHORD, "--out", tmp_path)[2]
    listed = np.loadtxt(tmp_path / "naca2412.xyz.txt")
    np.testing.assert_allclose(listed[:, :2] / CHORD, read_section(tmp_path / "naca2412.dat").points, atol=1e-8)
    assert not listed[:, 2].any()


def test_two_results_do_not_share_a_name_line(cli, model, tmp_path):
    def name_line(designs):
        return designs.files()["design-01.dat"].partition("\n")[0]

    assert name_line(model.generate(cl=0.5, n=1)) != name_line(model.generate(cl=0.6, n=1))
    assert name_line(model.design({"name": "Tip", "point": [{"cl": 0.5, "re": 1e6}]})) == "Tip design-01"
    assert cli("generate", "-n", 2, "--name", "Root\n1 0", "--out", tmp_path)[0] == 0
    assert read_section(tmp_path / "design-02.dat").name == "Root 1 0 design-02"
