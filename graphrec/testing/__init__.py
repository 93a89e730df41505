"""Contract checks for plugin authors. Call them from a test:

    def test_contract():
        graphrec.testing.check_calculator(MyCalculator())

A breach raises AssertionError with the rule that was broken. The part that is given is never changed.
"""

from graphrec.testing.channels import check_calculator, check_memory
from graphrec.testing.stages import check_readout, check_verifier, check_view_maker

__all__ = ["check_calculator", "check_memory", "check_readout", "check_verifier", "check_view_maker"]
