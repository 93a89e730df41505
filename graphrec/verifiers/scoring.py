"""From a matched graph's evidence to a score."""

import json
import math
import os

import numpy as np

from ..tables import Array

NM='tex slope cslope rim energy light chroma rigid wtex raw rel narrow dl move best part nearest wrel satm sat hue leak part2 wdl sL su sv eratio vis count tness phase cgain lgain E cspread stness side size aniso clash clash2 colour persp'.split()

def terms(e):
    d={n:e[:,i] for i,n in enumerate(NM)}
    d['sL']=abs(d['sL']); u,v=d['su'],d['sv']; d['su']=abs(.7*u-.7*v); d['sv']=abs(.7*u+.7*v)
    for n in 'eratio cgain lgain'.split(): d[n]=abs(d[n])
    d['side']=np.log(d['side']); d['E']=np.log(d['E']+.01); del d['count'],d['phase']
    d['chromas']=d['chroma']*np.minimum(d['cspread'],.3)*3
    d['small']=np.log(np.clip(d['size'],10,56)); d['size']=np.log(np.clip(d['size'],10,160))
    d['vis']=np.minimum(d['vis'],.7)
    return d

W = json.load(open(os.path.dirname(__file__) + "/weights.json"))

def coarse(evidence: Array) -> Array:
    d = terms(evidence)
    return sum(w * d[n[2:]] for n, w in W["coarse"].items() if n != "b") + W["coarse"]["b"]


def fine(evidence: Array) -> Array:
    d = {"c": terms(evidence[:, 0]), "f": terms(evidence[:, 1])}
    return sum(w * d[n[0]][n[2:]] for n, w in W["fine"].items() if n != "b") + W["fine"]["b"]


def score(odds: float) -> float:
    return 1 / (1 + math.exp(-max(-200, odds) / 3)) if math.isfinite(odds) else 0.0


def odds(score: float) -> float:
    return 3 * math.log((score + 1e-9) / (1 - score + 1e-9))
