"""Rebuilds every model: python -m training --data DIR [--corpora DIR]"""

import argparse
import sys

from training.injection.__main__ import main as train_injection
from training.pii.__main__ import main as train_pii

parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
parser.add_argument("--data", required=True, help="the tuning sets")
parser.add_argument("--corpora", help="where training/pii/fetch.sh put its text")
parser.parse_args()

train_pii(sys.argv[1:])
train_injection(sys.argv[1:])
