"""The text of polar files: XFoil's, which XFLR5 and flow5 import, and AeroDyn's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from airfoilgen.files.safe_text import name_line

# Near the start of both kinds, by which they are told from a user's own.
MARK = rb"written by AirfoilGen"

# Other programs find these figures by their columns.
_XFOIL_HEADER = """\
  
       XFOIL         Version 6.99  format, written by AirfoilGen from {evaluator}; CDp and Itr are not computed
  
 Calculated polar for: {name:<48}
  
 1 1 Reynolds number fixed          Mach number fixed         
  
 xtrf = {xtr_upper:7.3f} (top)    {xtr_lower:9.3f} (bottom)  
 Mach = {mach:7.3f}     Re = {millions:9.3f} e 6     Ncrit = {n_crit:7.3f}{n_crit:7.3f}
  
   alpha    CL        CD       CDp       CM     Top_Xtr  Bot_Xtr  Top_Itr  Bot_Itr
  ------ -------- --------- --------- -------- -------- -------- -------- --------
"""  # noqa: W291, W293
_XFOIL_ROW = "{:z8.3f}{:z9.4f}{:10.5f}   0.00000{:z9.4f}{:9.4f}{:9.4f}   0.0000   0.0000\n"

_AERODYN_HEADER = """\
! ------------ AirfoilInfo v1.01.x Input File ----------------------------------
! {name}: written by AirfoilGen from {evaluator}, at {flow}
! Two-dimensional, with no correction for rotation. Each table says which of its angles are an extrapolation.
! ------------------------------------------------------------------------------
"DEFAULT"   InterpOrd   ! Interpolation order for the table lookup
1           NonDimArea  ! Not used
0           NumCoords   ! No coordinates are included
"unused"    BL_file     ! No boundary layer file is included
{count:<11} NumTabs     ! One table for each Reynolds number; AFTabMod = 2 interpolates between them
"""
_AERODYN_TABLE = """\
! ------------------------------------------------------------------------------
! Computed from {low:g} to {high:g} degrees. The rest is an extrapolation: {method}.
! ------------------------------------------------------------------------------
{millions:<11.6g} Re          ! Reynolds number in millions
0           UserProp    ! User property (control) setting
False       InclUAdata  ! No unsteady aerodynamics data are included
{count:<11} NumAlf      ! Number of data lines in the following table
!   Alpha        Cl        Cd        Cm
!   (deg)       (-)       (-)       (-)
"""
_AERODYN_ROW = "{:z9.2f}{:z10.4f}{:10.5f}{:z10.4f}\n"


class AeroDynTable(NamedTuple):
    re: float
    # (angles, 4): alpha, CL, CD and CM.
    rows: np.ndarray
    # The least and the greatest alpha that are no extrapolation.
    computed: tuple[float, float]


def xfoil_polar(name: str, flow: Mapping[str, float], rows: np.ndarray, evaluator: str) -> str:
    """`rows` (angles, 6) hold alpha, CL, CD, CM and where the upper and the lower layer turn turbulent."""
    header = _XFOIL_HEADER.format(name=name_line(name), evaluator=evaluator, millions=flow["re"] / 1e6, **flow)
    return header + _lines(_XFOIL_ROW, rows)


def aerodyn_tables(name: str, flow: str, tables: Sequence[AeroDynTable], evaluator: str, method: str) -> str:
    """`flow` and `method` say in words what the tables share, and how they were extrapolated."""
    text = _AERODYN_HEADER.format(name=name_line(name), flow=flow, evaluator=evaluator, count=len(tables))
    for re, rows, (low, high) in sorted(tables, key=lambda table: table.re):
        text += _AERODYN_TABLE.format(low=low, high=high, method=method, millions=re / 1e6, count=len(rows))
        text += _lines(_AERODYN_ROW, rows)
    return text


def _lines(row: str, rows: np.ndarray) -> str:
    return (row * len(rows)).format(*rows.ravel().tolist())
